"""A change to an index happens whole or not at all, even if two writers both believe that they hold the lock.

New files get names that nothing refers to yet. A writer starts by making a ticket, and publishes by renaming it:

- For an index that exists, the ticket is a hidden file, which becomes the manifest.
- For a new index, the ticket is a folder within `.NAME.unfinished`, which becomes the index.

Before it reads or removes anything, a writer takes away every other ticket. Renaming is atomic, so an earlier writer
has either published by then or never can. Only files that nobody can publish any more are ever removed.
"""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from testbed.errors import UserError
from testbed.formats.outputs.drafts import sync_folder
from testbed.formats.outputs.index_files import LOCK, MANIFEST, PARTITION_FILE, is_index
from testbed.formats.outputs.permissions import Permissions
from testbed.machine.world import world
from testbed.storage.checkpoints import discard_checkpoints
from testbed.storage.lock import busy, writer_lock
from testbed.storage.manifest import Manifest, read_manifest

_TICKET = re.compile(r"\.manifest\.json\.[0-9a-f]{16}\.draft")
_TICKET_FOLDER = re.compile(r"[0-9a-f]{16}(\.cancelled)?")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass
class Transaction:
    index: Path
    folder: Path  # The new files go here.
    ticket: Path
    permissions: Permissions | None  # These are for new partition files, if the index had files before.
    earlier_files: frozenset[str]
    is_published: bool = False

    def new_file(self, suffix: str) -> Path:
        """Make an empty file. In an index that exists, it is private until it is published."""
        path = self.folder / f"part-{os.urandom(12).hex()}{suffix}"
        path.touch(0o600 if self.permissions else 0o666, exist_ok=False)
        return path

    def commit(self, manifest: Manifest) -> None:
        world().on_root(lambda: self._publish(manifest))

    def _publish(self, manifest: Manifest) -> None:
        is_new = self.ticket == self.folder
        if self.permissions:
            for name in _files_of(manifest) - self.earlier_files:
                self.permissions.apply(self.folder / name)
        # Opening a ticket must not make it again, if another writer has taken it away.
        with (self.folder / MANIFEST).open("xb") if is_new else self.ticket.open("r+b") as file:
            file.write(manifest.encode())
            file.flush()
            if permissions := Permissions.of(self.index / MANIFEST) or self.permissions:
                permissions.apply(file.fileno())
            os.fsync(file.fileno())
        if is_new:
            _remove_unused(self.folder)
        sync_folder(self.folder)
        target = self.index if is_new else self.index / MANIFEST
        self.ticket.replace(target)
        self.is_published = True
        sync_folder(target.parent)

    def has_lost(self) -> bool:
        """Return whether another writer has made it impossible to publish."""
        is_overtaken = self.ticket == self.folder and self.index.exists()
        return not self.is_published and (is_overtaken or not self.ticket.exists())


def _files_of(manifest: Manifest) -> set[str]:
    return {name for partition in manifest.partitions for name in partition.files()}


def _names_matching(folder: Path, pattern: re.Pattern[str]) -> set[str]:
    try:
        return {path.name for path in folder.iterdir() if pattern.fullmatch(path.name)}
    except (FileNotFoundError, NotADirectoryError):
        return set()


def _remove_unused(folder: Path, own_ticket: str = "", doubtful: frozenset[str] = frozenset()) -> None:
    """Remove the files that the manifest does not name, and their checkpoints. With none, keep the `doubtful` ones.

    The order matters. A file that was listed before its writer's ticket was seen to be gone is either in the manifest
    that is read after that, or can never be in one.
    """
    found = _names_matching(folder, PARTITION_FILE)
    if _names_matching(folder, _TICKET) - {own_ticket}:
        return
    try:
        used = _files_of(read_manifest(folder)) if (folder / MANIFEST).exists() else doubtful
    except UserError:
        return  # With the manifest unreadable, any file may be in use.
    for name in found - used:
        (folder / name).unlink(missing_ok=True)
    discard_checkpoints(folder, used)


def _discard(folder: Path) -> None:
    """Remove an unpublished index. Files that the test-bed did not write are left."""
    for name in (MANIFEST, *_names_matching(folder, PARTITION_FILE), *_names_matching(folder, _TICKET)):
        (folder / name).unlink(missing_ok=True)
    _remove_if_empty(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _cancel_builds(staging: Path) -> None:
    for name in _names_matching(staging, _TICKET_FOLDER):
        cancelled = (staging / name).with_suffix(".cancelled")
        with suppress(FileNotFoundError):
            (staging / name).rename(cancelled)  # Its writer must not publish it half removed.
            _discard(cancelled)


def _begin_building(index: Path, staging: Path, held: ExitStack) -> Transaction:
    index.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        staging.mkdir()
    held.callback(_remove_if_empty, staging)
    held.enter_context(writer_lock(staging / LOCK, index))
    if index.exists():  # Another job has made the index just now.
        raise busy(index)
    _cancel_builds(staging)
    _discard(staging)  # Release 0.1.0 left its files here.
    ticket = staging / os.urandom(8).hex()
    ticket.mkdir()
    held.callback(_discard, ticket)
    return Transaction(index, ticket, ticket, None, frozenset())


def _begin_changing(index: Path, staging: Path, held: ExitStack) -> Transaction:
    held.enter_context(writer_lock(index / LOCK, index))
    if staging.is_dir():  # The job that made the index was killed before it could tidy up.
        _cancel_builds(staging)
        (staging / LOCK).unlink(missing_ok=True)
        _discard(staging)
    ticket = index / f".{MANIFEST}.{os.urandom(8).hex()}.draft"
    earlier = frozenset(_names_matching(index, PARTITION_FILE))
    held.callback(_remove_unused, index, doubtful=earlier)
    held.callback(ticket.unlink, missing_ok=True)
    ticket.touch(0o600 if earlier or (index / MANIFEST).exists() else 0o666, exist_ok=False)
    tickets = _names_matching(index, _TICKET)
    if ticket.name not in tickets:  # This writer has lost already, and must not take the winner's ticket too.
        raise busy(index)
    for name in tickets - {ticket.name}:
        (index / name).unlink(missing_ok=True)
    _remove_unused(index, ticket.name, earlier)
    published = frozenset(_names_matching(index, PARTITION_FILE))
    # A new partition may take text from any of the old ones.
    permissions = Permissions.narrowest(index / name for name in (MANIFEST, *published))
    return Transaction(index, index, ticket, permissions, published)


def _begin(index: Path, held: ExitStack) -> Transaction:
    if index.exists() and not index.is_dir():
        raise UserError(f"{index} is a file; an index is a folder. Give the index first and its sources after it.")
    staging = index.parent / f".{index.name}.unfinished"
    try:
        return (_begin_changing if index.exists() else _begin_building)(index, staging, held)
    except FileNotFoundError:  # Another writer has removed the folder.
        raise busy(index) from None
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise
        raise UserError(f"cannot write to {index}: {error.strerror}") from None


def check_vacant(index: Path, overwrite: bool) -> None:
    """Raise a UserError unless an index can be built here with nothing lost by it."""
    if is_index(index):
        if not overwrite:
            raise UserError(f"{index} is already an index. Replace it with --overwrite, or extend it with `add`.")
    elif index.is_dir():
        for path in index.iterdir():
            if not (PARTITION_FILE.fullmatch(path.name) or path.name == LOCK or path.name.startswith(".")):
                raise UserError(
                    f"{index} is not an index and holds other files, such as {path.name}. Name a new folder."
                )


@contextmanager
def transaction(index: Path) -> Iterator[Transaction]:
    """All ranks enter this, and the first holds the lock and the ticket."""
    try:
        with ExitStack() as held:
            change = world().on_root(lambda: _begin(index, held))
            try:
                yield change
            except (UserError, OSError):
                # A writer that has lost meets missing files, which are no damage to the index.
                if world().rank == 0 and change.has_lost():
                    raise UserError(
                        f"another job is writing to {index}, or has just done so, and this one has changed nothing. "
                        "Try again when it has finished."
                    ) from None
                raise
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise UserError(f"cannot write to {index}: {error.strerror}. Make room, and try again.") from None
        raise
