"""Preparing a user's function for Numba, together with everything that it refers to."""

import hashlib
import inspect
import math
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from testbed.models.guards import CONVERSIONS, compile_guarded
from testbed.models.interface import Function
from testbed.native.logarithms import log, log1p, log2, log10

_LOGARITHMS = {math.log: log, math.log1p: log1p, math.log2: log2, math.log10: log10}


def _stand_ins(functions: dict[Any, Any]) -> dict[int, Any]:
    """Map the id of each of these functions to its replacement, and that of `math` to a module that has them."""
    by_id, module = {id(theirs): ours for theirs, ours in functions.items()}, ModuleType("math_with_stand_ins")
    vars(module).update({name: by_id.get(id(value), value) for name, value in vars(math).items() if name[0] != "_"})
    return by_id | {id(math): module}


_FOR_PLAIN_FUNCTIONS = _stand_ins(CONVERSIONS | _LOGARITHMS)
_FOR_NUMBA_FUNCTIONS = _stand_ins(CONVERSIONS)  # Their authors expect Numba's logarithms, to the last bit.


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


class Translator:
    """Makes guarded, compiled copies of a function and of all the helpers that it calls."""

    def __init__(self) -> None:
        self.reads: set[str] = set()  # Compiling the copies fills this in.
        self._done: dict[int, Any] = {}
        self._unfinished: set[int] = set()

    def translate(self, value: Any, stand_ins: dict[int, Any] = _FOR_PLAIN_FUNCTIONS, names: Iterable[str] = ()) -> Any:
        """`names` are those that the function which refers to the value mentions."""
        if isinstance(value, ModuleType) and value is not math:
            return self._translate_module(value, stand_ins, set(names))
        plain = getattr(value, "py_func", value)
        if not inspect.isfunction(plain) or _is_numbas_business(plain):
            return stand_ins.get(id(value), value)
        if id(value) in self._unfinished:
            self._done[id(value)].py_func.is_recursive = True
        elif id(value) not in self._done:
            self._copy(id(value), plain, _FOR_PLAIN_FUNCTIONS if plain is value else _FOR_NUMBA_FUNCTIONS)
        return self._done[id(value)]

    def _translate_module(self, module: ModuleType, stand_ins: dict[int, Any], names: set[str]) -> ModuleType:
        if _is_numbas_business(module):
            return module
        copy = ModuleType(module.__name__)
        for name in names & vars(module).keys():
            setattr(copy, name, self.translate(vars(module)[name], stand_ins, names - {name}))
        return copy

    def _copy(self, key: int, function: FunctionType, stand_ins: dict[int, Any]) -> None:
        namespace, names = {"int": int} | function.__globals__, _names(function)
        cells = tuple(CellType() for _ in function.__closure__ or ())
        # Keyword-only parameters become ordinary ones, which is how they are passed.
        code = function.__code__
        code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        copy = FunctionType(code, namespace, function.__name__, defaults, cells)
        copy.__module__ = __name__
        self._done[key] = compile_guarded(copy, self.reads)
        self._unfinished.add(key)
        for name in namespace.keys() & names:
            namespace[name] = self.translate(namespace[name], stand_ins, names)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.translate(original.cell_contents, stand_ins, names)
        self._unfinished.remove(key)


def _is_numbas_business(value: FunctionType | ModuleType) -> bool:
    """Numba has its own implementations of these libraries' functions."""
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    return module.partition(".")[0] in {"numpy", "numba", "scipy", *sys.stdlib_module_names}
