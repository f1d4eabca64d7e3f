"""Changing an index: one writer at a time, and all of the change or none of it.

New files get names that nothing refers to yet, and count only once the manifest is replaced. A new index is made in
a hidden folder beside its place and renamed into it. The lock is the kernel's, so it dies with its holder, and each
writer removes what dead ones left.
"""

import errno
import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from testbed.errors import UserError
from testbed.formats.outputs.drafts import sync_folder, write_whole
from testbed.machine.world import world
from testbed.storage.manifest import NAME, Manifest, is_index, read_manifest

_LOCK = "writer.lock"
_OURS = re.compile(r"part-[0-9a-f]{24}\.(h5|deleted)|\.manifest\.json\.[0-9a-f]{16}\.draft")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Transaction:
    def __init__(self, index: Path, folder: Path) -> None:
        self.index = index
        self.folder = folder  # where the files go

    def new_file(self, suffix: str) -> Path:
        return self.folder / f"part-{os.urandom(12).hex()}{suffix}"

    def commit(self, manifest: Manifest) -> None:
        def publish() -> None:
            sync_folder(self.folder)
            with write_whole(self.folder / NAME) as file:
                file.write(manifest.encode())
            sync_folder(self.folder)
            if self.folder != self.index:
                _remove_unused(self.folder)
                self.folder.rename(self.index)
                sync_folder(self.index.parent)

        world().once(publish)


def _remove_unused(folder: Path) -> None:
    try:
        partitions = read_manifest(folder).partitions if (folder / NAME).exists() else []
    except UserError:
        return  # with the manifest unreadable, any file may be in use
    used = {name for partition in partitions for name in partition.files()}
    for path in folder.iterdir():
        if _OURS.fullmatch(path.name) and path.name not in used:
            path.unlink()


def _discard(staging: Path) -> None:
    (staging / NAME).unlink(missing_ok=True)
    _remove_unused(staging)


def _folder_for(index: Path) -> Path:
    return index if index.exists() else index.with_name(f".{index.name}.unfinished")


def _take(path: Path, index: Path, held: ExitStack) -> bool:
    """A writer removes its lock as it leaves, so the file that we lock may no longer be the one at the path."""
    try:
        index.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.parent.mkdir()
        lock = held.enter_context(path.open("a"))
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename == str(path):  # the folder went with its writer
            return False
        raise UserError(f"cannot write to {index}: {error.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(lock.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError as error:
        raise UserError(f"cannot lock {path}: {error.strerror}. On Lustre, mount with -o flock.") from None


def _lock(index: Path, held: ExitStack) -> Path:
    if index.exists() and not index.is_dir():
        raise UserError(f"{index} is a file; an index is a folder. Give the index first and its sources after it.")
    busy = UserError(f"another job is writing to {index}. Try again when it has finished.")
    folder = _folder_for(index)
    if not _take(folder / _LOCK, index, held):
        raise busy
    held.callback(_unlock, index, folder, (folder / _LOCK).stat())
    if folder != _folder_for(index):  # the other job made the index just now
        raise busy
    if folder != index:
        _discard(folder)
    elif (index / NAME).exists():
        _remove_unused(index)
    held.callback(_tidy, index, folder, set(folder.iterdir()), (folder / _LOCK).stat())
    return folder


def _holds(folder: Path, lock: os.stat_result) -> bool:
    """Whether our lock is in this folder: publishing a new index moves it."""
    try:
        return os.path.samestat(lock, (folder / _LOCK).stat())
    except FileNotFoundError:
        return False


def _unlock(index: Path, folder: Path, lock: os.stat_result) -> None:
    """A lock file left behind would be shared with any copy of the index made by hard links."""
    for place in (index, folder):
        if _holds(place, lock):
            (place / _LOCK).unlink()
    if folder != index:
        with suppress(OSError):
            folder.rmdir()


def _tidy(index: Path, folder: Path, found: set[Path], lock: os.stat_result) -> None:
    """After success or failure. Where no manifest says what is in use, only this writer's own files go."""
    if not _holds(folder, lock):
        return
    if folder == index and (index / NAME).exists():
        _remove_unused(index)
        return
    for path in set(folder.iterdir()) - found:
        if _OURS.fullmatch(path.name) or path.name == NAME:
            path.unlink()


def check_vacant(index: Path, overwrite: bool) -> None:
    """An index may be built where nothing would be lost by it."""
    if is_index(index):
        if not overwrite:
            raise UserError(f"{index} is already an index. Replace it with --overwrite, or extend it with `add`.")
    elif index.is_dir():
        for path in index.iterdir():
            if not (_OURS.fullmatch(path.name) or path.name == _LOCK or path.name.startswith(".")):
                raise UserError(
                    f"{index} is not an index and holds other files, such as {path.name}. Name a new folder."
                )


@contextmanager
def transaction(index: Path) -> Iterator[Transaction]:
    """Entered by all ranks; the first holds the lock."""
    try:
        with ExitStack() as held:
            yield Transaction(index, world().once(lambda: _lock(index, held)))
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise UserError(f"cannot write to {index}: {error.strerror}. Make room, and try again.") from None
        raise
