"""Opening users' files: decompressed and decoded on the way in, whole or absent on the way out."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from testbed.errors import UserError

PathLike = str | os.PathLike[str]


class Decoding(NamedTuple):
    encoding: str = "utf-8"
    errors: str = "strict"

    def codec(self) -> str:
        try:
            name = codecs.lookup(self.encoding).name
        except LookupError:
            raise UserError(f"unknown encoding {self.encoding!r}; try --encoding latin-1 or utf-16") from None
        return "utf-8-sig" if name == "utf-8" else name

    def failure(self, place: str, error: UnicodeDecodeError) -> UserError:
        return UserError(
            f"{place}: byte 0x{error.object[error.start]:02x} is not {self.encoding}. Name the file's encoding "
            "with --encoding (latin-1, say), or use --encoding-errors replace."
        )


@contextmanager
def open_bytes(path: PathLike) -> Iterator[BinaryIO]:
    """The file's content, decompressed."""
    import xopen

    with xopen.xopen(path, "rb", threads=0) as stream:
        yield stream


def read_text(path: PathLike, decoding: Decoding) -> str:
    """A whole file of modest size, with plain newlines."""
    with open_bytes(path) as stream:
        content = stream.read()
    try:
        return re.sub("\r\n?", "\n", content.decode(decoding.codec(), decoding.errors))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise decoding.failure(f"{path}:{line}", error) from None


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def write_whole(path: PathLike) -> Iterator[io.BufferedWriter]:
    """A file that takes its name only once it is complete."""
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder; name a file to write")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(8).hex()}.draft")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
