"""An output that is made batch by batch is written by the first rank, and appears when it is whole."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import IO, Any

from xxhash import xxh3_128

from testbed.formats.outputs import Content, Output, chunks_of
from testbed.inputs import PathLike
from testbed.machine.world import world

Append = Callable[[Callable[[], Content]], str]  # It adds what its argument makes, and returns the checksum so far.


@contextmanager
def append_to(opening: AbstractContextManager[IO[Any]], checksum: xxh3_128) -> Iterator[Append]:
    """All ranks call this and its `append`. Only the first opens the file and makes the content."""

    def append(make_content: Callable[[], Content]) -> str:
        for chunk in chunks_of(make_content()):
            files[0].write(chunk)
            checksum.update(chunk)
        return checksum.hexdigest()

    files: list[IO[Any]] = []
    with ExitStack() as stack:
        world().on_root(lambda: files.append(stack.enter_context(opening)))
        yield lambda make_content: world().on_root(lambda: append(make_content))
        world().on_root(stack.close)


def stream_file(path: PathLike, kind: str | None = None) -> AbstractContextManager[Append]:
    return append_to(Output(path, kind).open(), xxh3_128())


def stream_printed(hold_back: bool = False) -> AbstractContextManager[Append]:
    """Append to standard output. What is held back is printed only if the block ends with no error."""
    return append_to(_print_at_end() if hold_back else nullcontext(sys.stdout.buffer), xxh3_128())


@contextmanager
def _print_at_end() -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout.buffer)
