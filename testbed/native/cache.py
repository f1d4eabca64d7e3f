"""Compiled kernels are cached in a folder that only their user can write, and one process compiles at a time."""

import atexit
import fcntl
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numba
from xxhash import xxh3_64_hexdigest

from testbed.errors import UserError
from testbed.native.target import target

PACKAGE = Path(__file__).resolve().parent.parent
_IMPORT = re.compile(rb"^from testbed\.([\w.]+) import", re.MULTILINE)
_holding_lock = False


def _users_folder() -> Path:
    home = os.environ.get("TESTBED_CACHE") or numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME")
    root = Path(home or Path.home() / ".cache") / "cm5-testbed"
    root.mkdir(parents=True, exist_ok=True)
    return root


def _hosts_folder() -> Path:
    """Kernels are code, so a folder that anyone else could have filled will not do."""
    root = Path(tempfile.gettempdir()) / f"cm5-testbed-{os.geteuid()}"
    root.mkdir(0o700, exist_ok=True)
    status = root.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError
    return root


@cache
def cache_root() -> Path:
    """Return the first folder that can be written and locked. The last resort lasts for this process only."""
    for choice in (_users_folder, _hosts_folder):
        with suppress(OSError, RuntimeError), tempfile.TemporaryFile(dir=(root := choice())) as probe:
            fcntl.flock(probe, fcntl.LOCK_EX)
            return root
    root = Path(tempfile.mkdtemp(prefix="cm5-testbed-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


@cache
def _source(module: str) -> bytes:
    path = PACKAGE.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def _imports(module: str) -> list[str]:
    return [found.decode() for found in _IMPORT.findall(_source(module))]


@cache
def sources_of(module: str) -> list[str]:
    """List the module and all that it imports. Call this at its import, before an edit could change the files."""
    sources = [module.removeprefix("testbed.")]
    for name in sources:
        sources += sorted(set(_imports(name)).difference(sources))
    return sources


@cache
def folder_for(module: str) -> Path:
    """Numba misses edits to a callee in another file, so the folder's name covers all that the module imports."""
    sources = sources_of(module)
    compiler = (sys.version, numba.__version__, target(), numba.config.BOUNDSCHECK, int(numba.config.OPT))
    digest = hashlib.sha256(b"".join([repr(compiler).encode(), *map(_source, sources)]))
    folder = cache_root() / f"{sources[0]}-{digest.hexdigest()[:16]}"
    if _find_unmarked(folder):
        _discard_damaged(folder)
    return folder


def _find_unmarked(folder: Path) -> dict[Path, Path]:
    """Map each of Numba's files that lacks a marker to its marker, an empty file named after its checksum."""
    markers = {}
    for path in folder.glob("*/*.nb[ci]"):
        with suppress(FileNotFoundError):
            markers[path] = path.with_name(f"{path.name}.{xxh3_64_hexdigest(path.read_bytes())}")
    return {path: marker for path, marker in markers.items() if not marker.exists()}


def _discard_damaged(folder: Path) -> None:
    """Numba neither syncs nor checks its files, and would run whatever a power cut left in them."""
    with sole_compiler(folder):
        if damaged := _find_unmarked(folder):
            for path in [*folder.glob("*.ready"), *damaged]:
                path.unlink(missing_ok=True)


@contextmanager
def _hold_lock(folder: Path) -> Iterator[None]:
    global _holding_lock
    if _holding_lock:  # One kernel calls another, and a second lock could deadlock.
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _holding_lock = True
        try:
            yield
        finally:
            _holding_lock = False


@contextmanager
def sole_compiler(folder: Path) -> Iterator[None]:
    """Ranks that fill one cache at once can corrupt it: one compiles, the others wait and then load."""
    try:
        with _hold_lock(folder):
            yield
            for marker in _find_unmarked(folder).values():
                marker.touch()
    except OSError as error:
        raise UserError(
            f"cannot keep compiled kernels in {cache_root()}: {error.strerror}. Name another folder in TESTBED_CACHE."
        ) from None
