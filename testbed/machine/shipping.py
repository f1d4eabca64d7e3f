"""A call is pickled for our own worker processes, together with the user's code that it needs."""

import io
import marshal
import os
import pickle
import sys
import threading
from contextvars import ContextVar
from functools import cache, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from testbed.inputs import file_id

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120
is_shipping: ContextVar[bool] = ContextVar("is_shipping", default=False)  # An object may then pickle itself otherwise.
_registry_lock = threading.Lock()


def _is_users(name: str, module: Any) -> bool:
    """Return whether the module is Python source that was not installed. A lazy module must not be woken."""
    if type(module) is not ModuleType or module.__name__ != name or name.partition(".")[0] == "testbed":
        return False
    file = str(vars(module).get("__file__"))
    is_installed = f"{os.sep}site-packages{os.sep}" in file or f"{os.sep}dist-packages{os.sep}" in file
    return file.endswith(".py") and not is_installed and not file.startswith(_STANDARD_LIBRARY)


@lru_cache(maxsize=1)
def _users_modules(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for name in names if _is_users(name, sys.modules.get(name)))


def pickle_with_code(value: Any) -> bytes:
    """Pickle as cloudpickle does, but keep the names of functions' files, which a message about a fault needs."""
    import cloudpickle  # A program that starts no other process does not wait for this.

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            return (marshal.loads, (marshal.dumps(part),)) if type(part) is CodeType else super().reducer_override(part)

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def dumps(value: Any) -> bytes:
    """Pickle the user's own modules by value. A worker could not import them, or would not see later changes."""
    import cloudpickle

    with _registry_lock:
        added = _users_modules(tuple(sys.modules)) - cloudpickle.list_registry_pickle_by_value()
        token = is_shipping.set(True)
        try:
            for name in added:
                cloudpickle.register_pickle_by_value(sys.modules[name])
            return pickle_with_code(value)
        finally:
            is_shipping.reset(token)
            for name in added & cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(sys.modules[name])


def make_pickler(file: io.BytesIO) -> Any:
    """Return a pickler for many small values. It sends what `dumps` would, but pickles a user's class only once."""
    import cloudpickle

    pickled = cache(dumps)

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, type | FunctionType) and _is_users(part.__module__, sys.modules.get(part.__module__)):
                return unpickle_once, (pickled(part),)
            return super().reducer_override(part)

    return Pickler(file)


@lru_cache(maxsize=64)
def unpickle_once(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def import_path() -> list[str]:
    """Return the folders from which a worker may import: the caller's, but never the current one."""
    here = file_id(os.curdir)
    return [entry for entry in sys.path if str(entry).startswith(os.sep) and file_id(entry) != here]
