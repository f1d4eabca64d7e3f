"""A draft is a hidden file that takes an output's name once it is complete, or a scratch folder.

A draft is called `.NAME.HOSTRANDOM.draft`, and its writer holds a lock on it. It is removed when its writer fails or
gets SIGTERM or SIGHUP. If the writer is killed outright, the next one to write in that folder removes it.
"""

import fcntl
import io
import os
import re
import shutil
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from testbed.errors import UserError
from testbed.formats.outputs.permissions import Permissions
from testbed.inputs import PathLike

DRAFT = re.compile(r"\.(?P<name>.*)\.(?P<host>[0-9a-f]{8})[0-9a-f]{8}\.draft", re.DOTALL)
_LONGEST_NAME = 50  # With four bytes to a character, the draft's name still fits in 255.
_STALE_SECONDS = 7 * 24 * 3600
_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

_open_drafts: set[Path] = set()
os.register_at_fork(after_in_child=_open_drafts.clear)


def _host() -> str:
    return f"{zlib.crc32(os.fsencode(os.uname().nodename)):08x}"


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


def remove_open_drafts() -> None:
    for draft in list(_open_drafts):
        _remove(draft)


def _remove_and_die(number: int, frame: Any) -> None:
    remove_open_drafts()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def _remove_at_exit(draft: Path) -> Iterator[None]:
    """Remove the draft at the end, or at a fatal signal. A program's own signal handlers are left in place."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    caught = [number for number in _SIGNALS if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    _open_drafts.add(draft)
    for number in caught:
        signal.signal(number, _remove_and_die)
    try:
        yield
    finally:
        _remove(draft)
        _open_drafts.discard(draft)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _remove_if_abandoned(draft: Path, trust_lock: bool) -> None:
    descriptor = os.open(draft, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        is_stale = time.time() - status.st_mtime > _STALE_SECONDS
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        except OSError:
            trust_lock = False
        if status.st_uid == os.geteuid() and (trust_lock or is_stale):
            _remove(draft)
    finally:
        os.close(descriptor)


def _remove_abandoned(folder: Path, name: str | None) -> None:
    """Remove abandoned drafts. Another host's lock may not show, so its go only if stale or for this file."""
    with suppress(OSError):
        for entry in os.listdir(folder):  # noqa: PTH208
            if (found := DRAFT.fullmatch(entry)) and folder / entry not in _open_drafts:
                with suppress(OSError):
                    _remove_if_abandoned(folder / entry, found["host"] == _host() or found["name"] == name)


@contextmanager
def _draft(target: Path, create: Callable[[Path], int]) -> Iterator[tuple[Path, int]]:
    while True:
        draft = target.with_name(f".{target.name[:_LONGEST_NAME]}.{_host()}{os.urandom(4).hex()}.draft")
        with _remove_at_exit(draft):
            descriptor = create(draft)
            try:
                with suppress(OSError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                if draft.exists():  # Before it was locked, another writer may have taken it for abandoned.
                    yield draft, descriptor
                    return
            finally:
                os.close(descriptor)


@contextmanager
def write_whole(
    path: PathLike, permissions_from: PathLike | None = None, before_renaming: Callable[[], None] | None = None
) -> Iterator[io.BufferedWriter]:
    """Write a file that takes its name only once it is complete. `Output` adds the checks that users' paths need."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent, target.name)
        permissions = Permissions.of(target) or Permissions.of(permissions_from or target)
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if permissions else 0o666
        with _draft(target, lambda draft: os.open(draft, flags, mode)) as (draft, descriptor):
            with open(draft, "wb", opener=lambda *_: os.dup(descriptor)) as stream:
                yield stream
            if permissions := Permissions.of(target) or permissions:
                permissions.apply(descriptor)
            os.fsync(descriptor)
            if before_renaming:
                before_renaming()
            draft.replace(target)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(parent: PathLike, name: str) -> Iterator[Path]:
    """Make a private folder, which is removed as a draft is."""

    def create(draft: Path) -> int:
        draft.mkdir(0o700)
        return os.open(draft, os.O_RDONLY)

    folder = Path(parent).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder, None)
    with _draft(folder / name, create) as (draft, _):
        yield draft
