"""Preparing a user's function for Numba, together with everything that it refers to."""

import hashlib
import inspect
import math
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from testbed.models.guarded_compiler import compile_guarded
from testbed.models.interface import Function
from testbed.native.logarithms import log, log1p, log2, log10

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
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


def _numba_settings(value: Any) -> tuple[dict[str, Any], list[Any]]:
    """Return the options that change a Numba function's results, and the signatures that it was declared with."""
    if not hasattr(value, "targetoptions"):
        return {}, []
    options = {"error_model": value.targetoptions.get("error_model", "python"), "locals": value.locals}
    options["fastmath"] = value.targetoptions.get("fastmath", False)
    return options, [] if value._can_compile else value.nopython_signatures


def survey(function: Function) -> Survey:
    facts: list[Any] = []
    names: set[str] = set()
    seen: list[Function] = []

    def visit(value: Any, mentioned: list[str]) -> None:
        if hasattr(value, "py_func"):
            facts.append(_numba_settings(value))
            value = value.py_func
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

    def translate(self, value: Any, stand_ins: dict[int, Any] = _STAND_INS, names: Iterable[str] = ()) -> Any:
        """`names` are those that the function which refers to the value mentions."""
        if isinstance(value, ModuleType) and value is not math:
            return self._translate_module(value, stand_ins, set(names))
        if type(value) is tuple:
            return tuple(self.translate(item, stand_ins, names) for item in value)
        plain = getattr(value, "py_func", value)
        if not inspect.isfunction(plain) or _is_numbas_business(plain):
            return stand_ins.get(id(value), value)
        if id(value) in self._unfinished:
            self._done[id(value)].py_func.is_recursive = True
        elif id(value) not in self._done:
            self._copy(value, plain)
        return self._done[id(value)]

    def _translate_module(self, module: ModuleType, stand_ins: dict[int, Any], names: set[str]) -> ModuleType:
        if _is_numbas_business(module):
            return module
        copy = ModuleType(module.__name__)
        for name in names & vars(module).keys():
            setattr(copy, name, self.translate(vars(module)[name], stand_ins, names - {name}))
        return copy

    def _copy(self, value: Any, function: FunctionType) -> None:
        """A function that the user has given to Numba keeps its options, its signatures and Numba's logarithms."""
        key, namespace, names = id(value), dict(function.__globals__), _names(function)
        stand_ins, (options, signatures) = _STAND_INS if value is function else {}, _numba_settings(value)
        cells = tuple(CellType() for _ in function.__closure__ or ())
        # Keyword-only parameters become ordinary ones, which is how they are passed.
        code = function.__code__
        code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        copy = FunctionType(code, namespace, function.__name__, self.translate(defaults, stand_ins, names), cells)
        copy.__module__ = __name__
        self._done[key] = compile_guarded(copy, self.reads, **options)
        self._unfinished.add(key)
        for name in namespace.keys() & names:
            namespace[name] = self.translate(namespace[name], stand_ins, names)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.translate(original.cell_contents, stand_ins, names)
        self._unfinished.remove(key)
        for signature in signatures:
            self._done[key].compile(signature)
        if signatures:
            self._done[key].disable_compile()


def _is_numbas_business(value: FunctionType | ModuleType) -> bool:
    """Numba has its own implementations of these libraries' functions."""
    namespace = vars(value) if isinstance(value, ModuleType) else value.__globals__
    name = namespace.get("__name__", "")
    # A user's file may have the name of a library's module without being that module.
    return name.partition(".")[0] in _LIBRARIES and name in sys.modules and vars(sys.modules[name]) is namespace
