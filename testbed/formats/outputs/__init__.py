"""Every output of every command and call is written here.

An output appears whole or not at all, and is compressed if its name says so. It never replaces an input or a file of
an index, and it keeps the permissions of the file that it replaces.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from testbed.errors import UserError
from testbed.formats.outputs.drafts import write_whole
from testbed.formats.outputs.index_files import is_index_file
from testbed.inputs import FileSet, PathLike, check_not_input, job, note_kind
from testbed.machine.world import world

Content = str | bytes | Iterable[bytes | memoryview]
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


def compression_of(path: PathLike) -> str | None:
    suffix = Path(path).suffix.lower()[1:]
    return suffix if suffix in ("gz", "bz2", "xz", "zst") else None


@dataclass(frozen=True)
class Output:
    """This is a file to write. `Output(path).write(lambda: text)` is all that most callers need."""

    path: PathLike
    kind: str | None = None  # It may replace a file of this kind that an earlier job has read.
    inputs: FileSet | None = None  # The content was made from these files, by a job that has ended.
    is_ours: Callable[[Path], bool] | None = None  # If the user did not type the name, only such a file is replaced.
    permissions_from: PathLike | None = None  # If the file is new, it is as private as this one.
    compression_level: int | None = None

    @property
    def is_stream(self) -> bool:
        """A pipe, a device or an open descriptor is written in place, since it cannot be replaced."""
        path = Path(self.path)
        return bool(_DESCRIPTOR.fullmatch(str(path))) or (path.exists() and not path.is_file())

    def check(self) -> None:
        """Raise a UserError if the file may not be written. Call this before long work; writing checks again."""
        path = Path(self.path)
        if os.fspath(self.path).endswith(("/", "/.")) or path.is_dir():
            raise UserError(f"{self.path or repr('')} is a folder; name a file to write")
        if is_index_file(path):
            raise UserError(f"writing {path} could replace a file of an index; write to another file")
        if path.is_file():
            check_not_input(self.path, self.kind, self.inputs)
        if self.is_ours and os.path.lexists(path) and not (path.is_file() and self.is_ours(path)):
            raise UserError(
                f"{path} was not written by the test-bed, or has been edited. It may be your own work or one of the "
                "inputs, so it will not be overwritten. Move it, or choose another name for the output."
            )
        if not self.is_stream:
            _check_writable(path)

    def reserve(self) -> None:
        """Check the file now, and make the job in progress fail as soon as it tries to read it."""
        self.check()
        if not self.is_stream:
            with job() as current:
                current.reserve(self.path)

    @contextmanager
    def open(self) -> Iterator[IO[Any]]:
        """Give this process alone a binary file, which takes its name if the block ends with no error."""
        self.check()
        with ExitStack() as stack:
            file: IO[Any]
            if self.is_stream:
                file = stack.enter_context(Path(self.path).open("ab"))
            else:
                file = stack.enter_context(write_whole(self.path, self.permissions_from, before_renaming=self.check))
            if compression := compression_of(self.path):
                import xopen

                level = self.compression_level
                file = stack.enter_context(xopen.xopen(file, "wb", compresslevel=level, threads=0, format=compression))
            yield file
        if self.kind:
            note_kind(self.path, self.kind)

    def write(self, make_content: Callable[[], Content]) -> None:
        """All ranks call this, and the first makes the content. A string is given a final newline."""

        def write() -> None:
            with self.open() as file:
                file.writelines(chunks_of(make_content()))

        world().on_root(write)


def chunks_of(content: Content) -> Iterable[bytes | memoryview]:
    if isinstance(content, str):
        return [f"{content}\n".encode(errors="replace")]
    return [content] if isinstance(content, bytes) else content


def _check_writable(path: Path) -> None:
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not folder.is_dir():
        raise UserError(f"cannot write {path}: {folder} is a file, not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UserError(f"cannot write {path}: Permission denied in the folder {folder}")
