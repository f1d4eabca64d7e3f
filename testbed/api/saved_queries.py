"""A run's final queries, as a topic file in the query language."""

from collections.abc import Mapping
from typing import Any

from testbed.formats.compressing import write_as_named
from testbed.formats.files import PathLike
from testbed.formats.overwriting import check_not_input
from testbed.machine.world import world
from testbed.query.tree import Query


def save_queries(queries: Mapping[str, Query | str], path: PathLike, inputs: list[Any]) -> None:
    def write() -> None:
        check_not_input([path], inputs)
        with write_as_named(path) as file:
            file.write("".join(f"{topic}\t{query}\n" for topic, query in queries.items()).encode())

    world().once(write)
