"""An output that is made batch by batch is written by the first rank, and appears when it is whole."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from testbed.formats.outputs import Output
from testbed.inputs import PathLike
from testbed.machine.world import world


@contextmanager
def appending(
    path: PathLike | None, kind: str | None = None
) -> Iterator[Callable[[Callable[[], Iterable[Any]]], None]]:
    """Give `append(make_lines)` for a file, or with None for standard output. All ranks call both."""
    files: list[IO[bytes]] = [sys.stdout.buffer] if path is None else []
    with ExitStack() as stack:
        if path is not None:
            world().on_root(lambda: files.append(stack.enter_context(Output(path, kind).open())))
        yield lambda make_lines: world().on_root(lambda: files[0].writelines(make_lines()))
        world().on_root(stack.close)


def query_lines(topics: Iterable[str], queries: Iterable[object]) -> Iterator[bytes]:
    """Yield queries as a topic file in the query language."""
    return (f"{topic}\t{query}\n".encode() for topic, query in zip(topics, queries, strict=True))
