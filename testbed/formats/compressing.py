"""An output is compressed if its name says so."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from testbed.formats.files import PathLike, write_whole


def compression_of(path: PathLike) -> str | None:
    suffix = Path(path).suffix.lower()[1:]
    return suffix if suffix in ("gz", "bz2", "xz", "zst") else None


@contextmanager
def write_as_named(path: PathLike, level: int | None = None) -> Iterator[IO[Any]]:
    with write_whole(path) as file:
        if compression := compression_of(path):
            import xopen

            with xopen.xopen(file, "wb", compresslevel=level, threads=0, format=compression) as stream:
                yield stream
        else:
            yield file
