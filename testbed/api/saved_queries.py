"""A run's final queries, as a topic file in the query language."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO

from testbed.formats.files import PathLike
from testbed.formats.outputs import Output
from testbed.machine.world import world
from testbed.query.tree import Query


@contextmanager
def query_writer(path: PathLike) -> Iterator[Callable[[Iterable[tuple[str, Query | str]]], None]]:
    """Give a function that appends (topic, query) pairs. All ranks call both, and the file appears at the end."""
    files: list[IO[bytes]] = []

    def append(queries: Iterable[tuple[str, Query | str]]) -> None:
        world().on_root(lambda: files[0].writelines(f"{topic}\t{query}\n".encode() for topic, query in queries))

    with ExitStack() as stack:
        world().on_root(lambda: files.append(stack.enter_context(Output(path, "queries").open())))
        yield append
        world().on_root(stack.close)


def save_queries(queries: Mapping[str, Query | str], path: PathLike) -> None:
    with query_writer(path) as append:
        append(queries.items())
