"""A run's final queries, as a topic file in the query language."""

from typing import Any

from testbed.api.overwriting import refuse_to_overwrite
from testbed.formats.files import PathLike, write_whole
from testbed.machine.world import world
from testbed.query.tree import AtLeast, Listed, Query


def as_typed(query: Query) -> Query:
    """Without the lists of documents that --rerank or clusters confine it to, which the language cannot spell."""
    select = query.select
    while isinstance(select, AtLeast) and isinstance(select.parts[-1], Listed):
        select = select.parts[0]
    return query._replace(select=None if isinstance(select, Listed) else select)


def save_queries(queries: dict[str, Query], path: PathLike, inputs: list[Any]) -> None:
    def write() -> None:
        refuse_to_overwrite("--save-queries", path, inputs)
        with write_whole(path) as file:
            file.write("".join(f"{topic}\t{as_typed(query)}\n" for topic, query in queries.items()).encode())

    world().once(write)
