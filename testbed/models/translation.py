"""Preparing a user's function for Numba, together with everything that it refers to."""

import hashlib
import inspect
import math
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from testbed.models.interface import Function
from testbed.native.jit import inline_allocating
from testbed.native.logarithms import log, log1p, log2, log10

_LOGARITHMS = {"log": log, "log1p": log1p, "log2": log2, "log10": log10}
_MATH = ModuleType("math_with_vector_logarithms")
vars(_MATH).update({name: value for name, value in vars(math).items() if not name.startswith("_")} | _LOGARITHMS)
_STAND_INS = {id(math): _MATH} | {id(getattr(math, name)): ours for name, ours in _LOGARITHMS.items()}


class Survey(NamedTuple):
    digest: str  # changes whenever the function's behaviour may have
    names: frozenset[str]  # every global and attribute that it or its helpers mention


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _names(function: Function) -> list[str]:
    return [name for code in _codes(function.__code__) for name in code.co_names]


def survey(function: Function) -> Survey:
    facts: list[Any] = []
    names: set[str] = set()
    seen: list[Function] = []

    def visit(value: Any, mentioned: list[str]) -> None:
        value = getattr(value, "py_func", value)
        if isinstance(value, np.ndarray):
            facts.append((value.dtype, value.shape, value.tobytes()))
        elif isinstance(value, tuple):
            facts.append((type(value), getattr(value, "_fields", len(value))))
            for item in value:
                visit(item, mentioned)
        elif isinstance(value, type):
            facts.append((value, getattr(value, "_fields", None), getattr(value, "__members__", None)))
        elif not isinstance(value, FunctionType | ModuleType):
            facts.append(value)
        elif isinstance(value, ModuleType):
            for name in mentioned:
                if name in vars(value):
                    visit(vars(value)[name], [other for other in mentioned if other != name])
        elif value in seen:
            facts.append(("again", seen.index(value)))
        else:
            seen.append(value)
            visit(tuple((value.__kwdefaults__ or {}).items()), [])
            mentioned = _names(value)
            names.update(mentioned)
            for code in _codes(value.__code__):
                constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
                facts.append((code.co_code, constants, code.co_names, code.co_varnames, code.co_argcount))
            referred = [value.__globals__[name] for name in mentioned if name in value.__globals__]
            visit((*referred, *(cell.cell_contents for cell in value.__closure__ or ()), value.__defaults__), mentioned)

    visit(function, [])
    return Survey(hashlib.sha256(repr(facts).encode()).hexdigest()[:24], frozenset(names))


def translate(value: Any, done: dict[int, Any]) -> Any:
    """A compiled copy of a function, which calls compiled copies of its helpers and our own logarithms."""
    if not inspect.isfunction(value) or (value.__module__ or "").startswith("numpy"):
        return _STAND_INS.get(id(value), value)
    if id(value) not in done:
        namespace = dict(value.__globals__)
        cells = tuple(CellType() for _ in value.__closure__ or ())
        # Keyword-only parameters become ordinary ones, which is how they are passed.
        code = value.__code__
        code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        copy = FunctionType(code, namespace, value.__name__, defaults, cells)
        copy.__module__ = __name__
        done[id(value)] = inline_allocating(copy)
        for name in namespace.keys() & _names(value):
            namespace[name] = translate(namespace[name], done)
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = translate(original.cell_contents, done)
    return done[id(value)]
