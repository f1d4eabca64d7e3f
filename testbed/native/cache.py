"""Where compiled kernels are kept, and who may write there."""

import atexit
import fcntl
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import numba

PACKAGE = Path(__file__).resolve().parent.parent
_IMPORT = re.compile(rb"^from testbed\.([\w.]+) import", re.MULTILINE)
_holding_lock = False


@cache
def cpu_features() -> str:
    if numba.config.CPU_FEATURES is not None:
        return str(numba.config.CPU_FEATURES)
    return str(llvm.get_host_cpu_features().flatten())


@cache
def cache_root() -> Path:
    """The user's cache folder or, where that cannot be written and locked, one that lasts for this process."""
    try:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        root = Path(os.environ.get("TESTBED_CACHE") or numba.config.CACHE_DIR or home) / "cm5-testbed"
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=root) as probe:
            fcntl.flock(probe, fcntl.LOCK_EX)
    except (OSError, RuntimeError):
        root = Path(tempfile.mkdtemp(prefix="cm5-testbed-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


@cache
def _source(module: str) -> bytes:
    path = PACKAGE.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def folder_for(module: str) -> Path:
    """Numba misses edits to a callee in another file, so the folder's name covers all that the module imports."""
    sources = [module.removeprefix("testbed.")]
    for name in sources:
        sources += sorted({found.decode() for found in _IMPORT.findall(_source(name))}.difference(sources))
    target = (sys.version, numba.__version__, numba.config.CPU_NAME, cpu_features(), numba.config.BOUNDSCHECK)
    digest = hashlib.sha256(b"".join([repr(target).encode(), *map(_source, sources)]))
    return cache_root() / f"{sources[0]}-{digest.hexdigest()[:16]}"


@contextmanager
def sole_compiler(folder: Path) -> Iterator[None]:
    """Ranks that fill one cache at once can corrupt it: one compiles, the others wait and then load."""
    global _holding_lock
    if _holding_lock:
        yield
        return
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _holding_lock = True
        try:
            yield
        finally:
            _holding_lock = False
