"""A compressed file is recognised by its first bytes, whatever its name."""

import io
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, BinaryIO

from testbed.errors import UserError

_SIGNATURE = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<compress>\x1f\x9d)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<lz4>\x04\x22\x4d\x18)"
)


class _Decompressed(io.RawIOBase):
    """Each library has its own exceptions for a damaged archive; this gives them all one."""

    def __init__(self, file: BinaryIO, read_into: Callable[[Any], int]) -> None:
        self._file, self._read_into = file, read_into

    def fileno(self) -> int:
        return self._file.fileno()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._read_into(buffer)
        except MemoryError:
            raise
        except Exception as error:
            raise UserError(
                f"{self._file.name}: the archive is damaged or cut short ({error}). Fetch it again."
            ) from None


def _uncompress(file: BinaryIO, cleanup: ExitStack) -> Callable[[Any], int]:
    """ncompress can only push its output, so a thread has it push into a pipe."""
    from concurrent.futures import ThreadPoolExecutor

    import ncompress

    def push() -> None:
        with os.fdopen(write_end, "wb") as sink:
            ncompress.decompress(file, sink)

    def read_into(buffer: Any) -> int:
        count = pipe.readinto(buffer)
        if not count:
            pushing.result()
        return count

    read_end, write_end = os.pipe()
    pushing = cleanup.enter_context(ThreadPoolExecutor(1)).submit(push)
    pipe = cleanup.enter_context(os.fdopen(read_end, "rb"))
    return read_into


def _open_archive(file: BinaryIO, compression: str, cleanup: ExitStack) -> Callable[[Any], int]:
    if compression == "compress":
        return _uncompress(file, cleanup)
    stream: Any
    if compression == "lz4":
        import lz4.frame

        stream = lz4.frame.open(file)
    else:
        import xopen

        stream = xopen.xopen(file, "rb", threads=0, format=compression)
    return cleanup.enter_context(stream).readinto


def decompress(file: io.BufferedReader, cleanup: ExitStack) -> BinaryIO:
    """Return a stream of the file's content, which is the file itself if that is not compressed."""
    found = _SIGNATURE.match(file.peek(10))
    return io.BufferedReader(_Decompressed(file, _open_archive(file, str(found.lastgroup), cleanup))) if found else file
