"""A run's final queries, as a topic file in the query language."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from testbed.api.settings import Settings
from testbed.errors import UserError
from testbed.formats.files import write_whole
from testbed.machine.world import world
from testbed.query.tree import AtLeast, Listed, Query


def as_typed(query: Query) -> Query:
    """Without the lists of documents that --rerank or clusters confine it to, which the language cannot spell."""
    select = query.select
    while isinstance(select, AtLeast) and isinstance(select.parts[-1], Listed):
        select = select.parts[0]
    return query._replace(select=None if isinstance(select, Listed) else select)


def input_files(settings: Settings, topics: Any) -> list[str]:
    """What the settings name that may be a file, with and without parameters."""
    named = (topics, settings.judgments, settings.rerank, settings.stop, settings.thesaurus, settings.clusters)
    paths = [os.fspath(path) for path in named if isinstance(path, str | os.PathLike)]
    return [*paths, *(path.rpartition(":")[0] or path for path in paths)]


def refuse_to_overwrite(option: str, output: Any, inputs: Iterable[str]) -> None:
    if Path(output).is_file() and any(Path(path).is_file() and Path(path).samefile(output) for path in inputs):
        raise UserError(f"{option} {output} would overwrite an input; choose another name")


def save_queries(queries: dict[str, Query], settings: Settings, topics: Any) -> None:
    def write() -> None:
        refuse_to_overwrite("--save-queries", settings.save_queries, input_files(settings, topics))
        with write_whole(settings.save_queries) as file:
            file.write("".join(f"{topic}\t{as_typed(query)}\n" for topic, query in queries.items()).encode())

    world().once(write)
