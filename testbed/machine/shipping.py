"""Pickling a call for our own worker processes, together with the user's code that it needs."""

import os
import sys
import sysconfig
import threading
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

is_shipping: ContextVar[bool] = ContextVar("is_shipping", default=False)  # An object may then pickle itself otherwise.
_registry_lock = threading.Lock()


@cache
def _is_users(name: str, file: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    is_standard = file.startswith(sysconfig.get_path("stdlib") + os.sep)
    return file.endswith(".py") and not is_installed and not is_standard and name.partition(".")[0] != "testbed"


def dumps(value: Any) -> bytes:
    """Pickle the user's own modules by value. A worker could not import them, or would not see later changes."""
    import cloudpickle  # A program that starts no workers does not wait for this.

    files = ((module, getattr(module, "__dict__", {})) for module in list(sys.modules.values()))
    with _registry_lock:
        registered = cloudpickle.list_registry_pickle_by_value()
        added = {
            name: module
            for module, namespace in files
            if isinstance(file := namespace.get("__file__"), str)
            and _is_users(name := str(namespace.get("__name__")), file)
            and name not in registered
            and type(module) is type(sys)
            and sys.modules.get(name) is module
        }
        token = is_shipping.set(True)
        try:
            for module in added.values():
                cloudpickle.register_pickle_by_value(module)
            return cloudpickle.dumps(value)
        finally:
            is_shipping.reset(token)
            for name in cloudpickle.list_registry_pickle_by_value() & added.keys():
                cloudpickle.unregister_pickle_by_value(added[name])


def import_path() -> list[str]:
    """Return the folders from which a worker may import: the caller's, but never the current one."""
    here = Path.cwd()
    return [entry for entry in sys.path if isinstance(entry, str) and Path(entry).is_absolute() and Path(entry) != here]
