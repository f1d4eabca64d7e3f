"""A user's own files are run here, and what their code raises becomes a message that names their line."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from testbed.errors import UserError
from testbed.inputs import FileSet, job_inputs, note_input, note_reads_of

_loaded = WeakKeyDictionary[FileSet, dict[str, Any]]()  # A job is known by its inputs.


def in_users_terms(error: BaseException, file: str) -> UserError:
    """Turn an exception from a user's code into a message that names their line."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if isinstance(error, SyntaxError):
        return UserError(f"{error.filename}:{error.lineno}: {error.msg}\n    {(error.text or '').strip()}")
    kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
    place, line = (f"{file}:{frames[-1].lineno}", frames[-1].line) if frames else (file, "")
    return UserError(f"{place}: {kind}{error}" + (f"\n    {line}" if line else ""))


@contextmanager
def explain_errors(file: str) -> Iterator[None]:
    """Enclose a call of the user's code in this file. `sys.exit` is an error too, as it would end only one rank."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise in_users_terms(error, file) from error


def _run_file(file: str) -> dict[str, Any]:
    if not Path(file).is_file():
        raise UserError(f"there is no file {file}")
    note_input(file)
    module = ModuleType(f"<{Path(file).stem}>")  # No import can find this name.
    module.__file__ = file
    sys.modules[module.__name__] = module  # A dataclass looks for its module while it is being defined.
    try:
        with explain_errors(file):
            note_reads_of(code := compile(Path(file).read_bytes(), file, "exec"))
            exec(code, vars(module))
    finally:
        sys.modules.pop(module.__name__, None)
    return vars(module)


def _find_in(namespace: dict[str, Any], name: str) -> Any:
    if not callable(namespace.get(name)):
        found = [key for key, value in namespace.items() if callable(value) and not key.startswith("_")]
        raise UserError(f"{namespace['__file__']} has no function {name!r}; it has {', '.join(found) or 'none'}")
    return namespace[name]


def load_function(file: str, name: str) -> Any:
    """Return a function of a user's file. The file is run afresh each time, so an edit takes effect at once."""
    return _find_in(_run_file(file), name)


def load_once(file: str, name: str) -> Any:
    """Return a function or class of a file that is run once for the whole job, as it may take long to load a model."""
    loaded = _loaded.setdefault(job_inputs(), {})
    if file not in loaded:
        loaded[file] = _run_file(file)
    return _find_in(loaded[file], name)


def call_users(function: Callable[..., Any], *arguments: Any, **values: Any) -> Any:
    """Call a user's function, and use up any iterator that it returns. An error names the user's line."""
    with explain_errors(file_of(function)):
        answer = function(*arguments, **values)
        return list(answer) if isinstance(answer, Iterator) else answer


def file_of(function: Any) -> str:
    """Return the file in which a function was written, or else its name."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    return code.co_filename if code else getattr(function, "__name__", type(function).__name__)
