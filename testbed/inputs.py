"""Every file that this process reads is noted, so that no output replaces it.

Nobody declares an input: opening a user's file notes it here. A job is one command, or one call such as `Index.run`.

- An output never replaces an input of its own job.
- It replaces an input of an earlier job only if both are of one kind. So a notebook may write a new run over one that
  it has evaluated, but not over its topics.
- A job may reserve its outputs before it starts. It then fails as soon as it opens one of them for reading.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, wraps
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from types import CodeType
from typing import Any, TypeGuard, TypeVar, cast

from testbed.errors import UserError

PathLike = str | os.PathLike[str]
Decorated = TypeVar("Decorated", bound=Callable[..., Any])
FileId = tuple[int, int]  # The device and the inode are the same through every link.


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def file_id(path: PathLike) -> FileId | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


class FileSet:
    """A file is a member under any of its names, and stays one if an editor saves a new version at its path."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._by_id: dict[FileId, str] = {}

    def add(self, path: str, identity: FileId) -> None:
        self._paths.add(path)
        self._by_id[identity] = path

    def __contains__(self, path: PathLike) -> bool:
        if (identity := file_id(path)) is None:
            return False
        if not self._paths.isdisjoint([str(Path(path).absolute()), os.path.realpath(path)]):
            return True
        # A deleted file's inode is given to other files, so the name that we know must still lead to it.
        return identity in self._by_id and file_id(self._by_id[identity]) == identity


class Job:
    def __init__(self) -> None:
        self.inputs = FileSet()
        self.outputs: set[str] = set()  # These are the real paths of the reserved outputs.
        self.to_replace: dict[FileId, str] = {}  # These are the ones that exist already.

    def reserve(self, path: PathLike) -> None:
        if os.path.realpath(path) in self.outputs:
            raise UserError(f"two outputs would be the same file, {path}; choose another name for one")
        self.outputs.add(os.path.realpath(path))
        if identity := file_id(path):
            self.to_replace[identity] = os.fspath(path)


_job: ContextVar[Job | None] = ContextVar("job", default=None)
_watched: set[CodeType] = set()
_ever_read = FileSet()
_kinds: dict[str, tuple[str, tuple[FileId | None, int]]] = {}  # For a real path: its kind, and its version then.


class job:
    """Start a job, or join the one in progress. `@job()` makes each call of a function a job."""

    def __enter__(self) -> Job:
        self._token = _job.set(current := _job.get() or Job())
        return current

    def __exit__(self, *exception: object) -> None:
        _job.reset(self._token)

    def __call__(self, function: Decorated) -> Decorated:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            with job():
                return function(*arguments, **keywords)

        return cast(Decorated, call)


def job_inputs() -> FileSet:
    """Return the inputs of the job in progress. A result keeps them, since it may be written after the job's end."""
    return (_job.get() or Job()).inputs


def note_input(path: PathLike) -> None:
    """Protect a file from outputs. `open_bytes` calls this; so must code that hands a path to a library."""
    if (identity := file_id(path)) is None:
        return
    absolute = str(Path(path).absolute())
    _ever_read.add(absolute, identity)
    if _kinds and (known := _kinds.get(real := os.path.realpath(path))) and known[1] != _version(path):
        _kinds.pop(real, None)  # The file has changed, and may now hold something else.
    if current := _job.get():
        current.inputs.add(absolute, identity)
        output = current.to_replace.get(identity)
        if output is not None and file_id(output) == identity:
            raise _refusal(output)


def note_reads_of(code: CodeType) -> None:
    """Make an input of each file that is read while this code runs, such as a module or a table of weights."""
    _watch_opening()
    _watched.add(code)
    for inner in code.co_consts:  # A generator expression may run after the function that made it has returned.
        if isinstance(inner, CodeType):
            note_reads_of(inner)


@cache
def _watch_opening() -> None:
    """An audit hook can never be removed, so only a process that runs a user's code gets this one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open":
            return
        path, _, flags = arguments
        is_read = not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT)
        if is_read and any(frame.f_code in _watched for frame, _ in walk_stack(sys._getframe())):
            note_input(path := os.fsdecode(path))
            with suppress(ValueError):  # Python does not open a module whose bytecode it has kept.
                note_input(source_from_cache(path))

    sys.addaudithook(hook)


def note_kind(path: PathLike, kind: str) -> None:
    """Record that a file holds a "run", "profiles", "clusters" or "queries", which a later job may make anew."""
    _kinds[os.path.realpath(path)] = kind, _version(path)


def _version(path: PathLike) -> tuple[FileId | None, int]:
    identity = file_id(path)
    return identity, Path(path).stat().st_mtime_ns if identity else 0


def check_not_input(path: PathLike, kind: str | None, inputs: FileSet | None = None) -> None:
    is_new_version = (known := _kinds.get(os.path.realpath(path))) is not None and known[0] == kind
    if path in job_inputs() or path in (inputs or ()) or (path in _ever_read and not is_new_version):
        raise _refusal(path)
    if _is_imported(path):
        raise _refusal(path)


def _is_imported(path: PathLike) -> bool:
    """A model may be given as a function, from the running script or from one of its modules."""
    if not os.path.realpath(path).endswith(".py"):
        return False
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return file_id(path) in (file_id(file) for file in files if isinstance(file, str))


def _refusal(path: PathLike) -> UserError:
    return UserError(f"{path} is one of the inputs, and will not be overwritten; write to another file")
