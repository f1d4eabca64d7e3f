"""The user's paths stand for files, which are listed in one order and then shared among the ranks."""

import os
import re
import stat
from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.formats.files import unreadable
from testbed.inputs import PathLike, note_input

_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zst|lz4|[012]?z)$", re.IGNORECASE)
_GOLDEN_RATIO = 0.6180339887498949


class SourceFile(NamedTuple):
    path: str
    name: str  # This is the path within the folder given, without a suffix such as .gz.
    size: int
    folder: str | None  # This is None if the user named the file itself.
    is_pipe: bool = False

    @property
    def base(self) -> str:
        return self.name.rpartition("/")[2]


def _walk(folder: str, prefix: str, above: tuple[tuple[int, int], ...]) -> Iterator[tuple[str, str, int]]:
    status = Path(folder).stat()
    if (identity := (status.st_dev, status.st_ino)) in above:  # A link has led back up.
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: os.fsencode(entry.name))
    for entry in entries:
        if entry.name.startswith("."):  # It is listed unopened, so that the report can name it.
            yield entry.path, prefix + entry.name, 0
        elif entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, identity))
        elif stat.S_ISREG((status := entry.stat()).st_mode):
            yield entry.path, prefix + entry.name, status.st_size


def list_files(paths: Iterable[PathLike]) -> list[SourceFile]:
    files: list[SourceFile] = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise UserError(f"give either paths or documents, not both: {given!r:.60} is not a path")
        path = os.fspath(given)
        try:
            status = os.stat(path)  # noqa: PTH116 (Path would take "" for the current folder)
            if stat.S_ISDIR(status.st_mode):
                found = _walk(path, "", ())
                files += (SourceFile(inner, _COMPRESSED.sub("", name), size, path) for inner, name, size in found)
            else:
                name = _COMPRESSED.sub("", Path(path).name)
                files.append(SourceFile(path, name, status.st_size, None, not stat.S_ISREG(status.st_mode)))
        except OSError as error:
            raise unreadable(error.filename or path, error) from None
    if len(files) > limits.MOST_FILES:
        raise UserError(f"there are more than {limits.MOST_FILES:,} files; index some, and add the rest")
    for file in files:  # The rank that writes an output may not be the one that reads this file.
        note_input(file.path)
    return files


class Share(NamedTuple):
    """The files are laid end to end, and each rank has an equal stretch. This is where a stretch meets one file."""

    number: int  # The files are numbered in input order.
    start: int
    stop: int
    length: int  # This is the file's size plus one.
    is_large: bool  # A large file is too much for one rank.
    crew: range = range(0)  # If the file can only be read from its start, these ranks may deal it out.

    def takes(self, turn: int) -> bool:
        """Tell whether this rank takes that chunk of a file which can only be read from its start.

        Multiples of the golden ratio spread evenly, so each rank's turns are in proportion to its stretch.
        """
        fraction = (0.5 + turn * self.is_large * _GOLDEN_RATIO) % 1
        return self.start <= int(fraction * self.length) < self.stop


def shares_of(files: list[SourceFile], rank: int, size: int) -> list[Share]:
    return next(shares_by_rank(files, [rank], size))


def shares_by_rank(files: list[SourceFile], ranks: Iterable[int], size: int) -> Iterator[list[Share]]:
    starts = list(accumulate((file.size + 1 for file in files), initial=0))  # An empty file needs an owner too.
    total = starts[-1]
    for rank in ranks:
        low, high, shares = total * rank // size, total * (rank + 1) // size, []
        for number in range(bisect(starts, low) - 1, bisect_left(starts, high) if low < high else 0):
            at, length = starts[number], starts[number + 1] - starts[number]
            shares.append(
                Share(number, max(low - at, 0), min(high - at, length), length, 2 * length * size > 3 * total)
            )
        yield shares


def refuse_pipes(files: list[SourceFile]) -> None:
    if pipe := next((file for file in files if file.is_pipe), None):
        raise UserError(f"{pipe.path} is a pipe, which ranks cannot share. Save it to a file, or use one rank.")
