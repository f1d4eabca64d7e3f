"""A writer locks the index, which turns a second writer away before it has done any work.

Some file systems keep `flock` local to a node, and some have none, but all of them share a file's content. So the lock
file names its holder's host and process, and the holder touches it every few seconds. A lock is free if nobody has an
`flock` on it, and its holder has either died on this host or not touched it for two minutes.

No index depends on the lock for its safety: see `transaction`.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from testbed.errors import UserError
from testbed.inputs import file_id

_TOUCH_SECONDS, _EXPIRY_SECONDS = 5.0, 120.0
_SIGNING_SECONDS = 0.2  # A writer has this long between making the file and putting its name in it.
_EXITING = 0x4  # This is Linux's PF_EXITING.


def busy(index: Path) -> UserError:
    return UserError(f"another job is writing to {index}. Try again when it has finished.")


def _is_running(pid: int) -> bool:
    with suppress(OSError):  # A killed process loses its flock before its number, and may keep that as a zombie.
        flags = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[6]
        return not int(flags) & _EXITING
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def _holder(descriptor: int) -> bytes:
    return os.pread(descriptor, 1024, 0)


def _check_abandoned(descriptor: int, path: Path, index: Path) -> None:
    if not _holder(descriptor):
        time.sleep(_SIGNING_SECONDS)
    words = _holder(descriptor).decode(errors="replace").split()
    if len(words) != 3 or not words[1].isdecimal() or time.time() - os.fstat(descriptor).st_mtime > _EXPIRY_SECONDS:
        return
    host, pid = words[0], int(words[1])
    if host != os.uname().nodename or _is_running(pid):
        raise UserError(
            f"{busy(index)} It is process {pid} on {host}; if that has been killed, wait two minutes or remove {path}."
        )


def _open(path: Path) -> tuple[int, bool]:
    """Return the lock file's descriptor, and whether this writer made the file."""
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666), True
    except FileExistsError:
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW), False


@contextmanager
def _keep_touched(descriptor: int) -> Iterator[None]:
    released = threading.Event()

    def touch() -> None:
        while not released.wait(_TOUCH_SECONDS):
            with suppress(OSError):
                os.utime(descriptor)

    thread = threading.Thread(target=touch, name="index lock", daemon=True)
    thread.start()
    try:
        yield
    finally:
        released.set()
        thread.join()


@contextmanager
def writer_lock(path: Path, index: Path) -> Iterator[None]:
    """Hold the lock file at `path`, or raise a UserError at once if another writer does."""
    signature = os.fsencode(f"{os.uname().nodename} {os.getpid()} {os.urandom(8).hex()}\n")
    with ExitStack() as held:
        try:
            descriptor, is_new = _open(path)
        except FileNotFoundError:  # The last writer has just removed the file or its folder.
            raise busy(index) from None
        held.callback(os.close, descriptor)

        def is_in_place() -> bool:
            status = os.fstat(descriptor)
            return file_id(path) == (status.st_dev, status.st_ino)

        def release() -> None:
            # A lock file left behind would be shared with any copy of the index that is made of hard links.
            if is_in_place() and signature.startswith(_holder(descriptor)):
                path.unlink(missing_ok=True)

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy(index) from None
        except OSError:  # This file system has no flock.
            pass
        if not is_new:
            _check_abandoned(descriptor, path, index)
        if not is_in_place():
            raise busy(index)
        held.callback(release)
        os.ftruncate(descriptor, 0)
        os.pwrite(descriptor, signature, 0)
        os.fsync(descriptor)  # Other hosts may not see the name before this.
        held.enter_context(_keep_touched(descriptor))
        yield
