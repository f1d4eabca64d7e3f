"""A model may call helpers that its user has already given to Numba.

Their machine code checks no bounds, so a model never calls it. Either we compile a helper's Python source again with
our guards, or we refuse the helper.
"""

import ctypes
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry
from numba.np.ufunc.dufunc import DUFunc

REMEDY = "Write it as a plain function or with numba.njit, and index arrays as table[i]."
_KINDS = {
    "GUFunc": "a guvectorize function",
    "StencilFunc": "a stencil",
    "JitClassType": "a jitclass",
    "_Intrinsic": "an intrinsic",
    "_ObjModeContextType": "object mode",
}


class NumbaHelper(NamedTuple):
    source: FunctionType
    options: dict[str, Any]  # These are the options that change its results.
    signatures: list[Any]  # A helper that was declared with none takes any types.
    is_ufunc: bool = False


def unwrap(value: Any) -> NumbaHelper | None:
    """Describe a function that `njit`, `vectorize` or `cfunc` has made. Return None for any other value."""
    if isinstance(value, Dispatcher):
        return NumbaHelper(value.py_func, _options(value), [] if value._can_compile else value.nopython_signatures)
    if isinstance(value, CFunc):
        return NumbaHelper(value._pyfunc, _options(value._compiler), [value._sig])
    if isinstance(value, DUFunc):
        scalar = value._dispatcher
        signatures = [compiled.signature for compiled in scalar.overloads.values()] if value._frozen else []
        return NumbaHelper(scalar.py_func, _options(scalar, "numpy"), signatures, True)
    return None


def _options(compiler: Any, error_model: str = "python") -> dict[str, Any]:
    given = {"error_model": error_model, "fastmath": False} | compiler.targetoptions
    return {"error_model": given["error_model"], "fastmath": given["fastmath"], "locals": compiler.locals}


def _implementations(kind: Any) -> Iterator[Any]:
    for template in getattr(kind, "templates", None) or [getattr(kind, "template", None)]:
        yield from (
            getattr(template, name) for name in ("_overload_func", "_definition_func") if hasattr(template, name)
        )


def is_users_extension(kind: Any) -> bool:
    """Return whether the user has implemented a function of this Numba type, by `overload` or as an intrinsic."""
    # Numba generates some of its own, as for `abs` and `len`, and those have no module.
    modules = (function.__module__ or "numba" for function in _implementations(kind))
    return any(not module.startswith(("numba", "testbed.")) for module in modules)


def unchecked_kind(value: Any) -> str | None:
    """If the value is compiled code that we cannot compile again, say what it is."""
    if isinstance(value, FunctionType):
        kinds = (kind for function, kind in builtin_registry.globals if function is value)
        return "a function with an overload" if any(map(is_users_extension, kinds)) else None
    if isinstance(value, np.ufunc):
        homes = (sys.modules.get(name) for name in ("numpy", "scipy.special"))
        return None if any(getattr(home, value.__name__, None) is value for home in homes) else "a compiled ufunc"
    if isinstance(value, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return "a C function"
    if type(value).__module__.startswith("numba."):
        is_instance = isinstance(getattr(value, "_numba_type_", None), numba.types.ClassInstanceType)
        return "a jitclass" if is_instance else _KINDS.get(type(value).__name__)
    return None
