"""A user's function is copied with all the helpers that it calls, either for Numba or for Python."""

import dis
import inspect
import math
import sys
from collections.abc import Iterable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

from testbed.errors import UserError
from testbed.models.fingerprint import names_in, nested_codes
from testbed.models.guarded_compiler import ONLY_NUMBERS, Compilation, compile_guarded
from testbed.models.numba_helpers import REMEDY, NumbaHelper, unchecked_kind, unwrap
from testbed.native.logarithms import log, log1p, log2, log10

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_LOGARITHMS = {"log": log, "log1p": log1p, "log2": log2, "log10": log10}
_MATH = ModuleType("math_with_vector_logarithms")
vars(_MATH).update({name: value for name, value in vars(math).items() if not name.startswith("_")} | _LOGARITHMS)
_STAND_INS = {id(math): _MATH} | {id(getattr(math, name)): ours for name, ours in _LOGARITHMS.items()}


class Translator:
    """It makes compiled copies that have guards or, with no `compilation`, copies that run no compiled code at all."""

    def __init__(self, compilation: Compilation | None = None) -> None:
        self.files: set[str] = set()  # The copied functions come from these files.
        self._compilation, self._in_python = compilation, compilation is None
        self._done: dict[int, Any] = {}
        self._unfinished: set[int] = set()

    def translate(self, function: Any) -> Any:
        return self._translate(function, function.__name__, function, {}, ())

    def _translate(self, value: Any, name: str, user: FunctionType, stand_ins: dict, names: Iterable[str]) -> Any:
        """The function `user` refers to the value by this name. It may take any of `names` from a module."""
        if isinstance(value, ModuleType) and not _belongs_to_library(value):
            copy = ModuleType(value.__name__)
            vars(copy).update(vars(value))
            for inner in vars(value).keys() & names:
                setattr(copy, inner, self._translate(vars(value)[inner], inner, user, stand_ins, {*names} - {inner}))
            return copy
        if isinstance(value, tuple):
            items = [self._translate(item, name, user, stand_ins, names) for item in value]
            is_changed = any(item is not original for item, original in zip(items, value, strict=True))
            return getattr(value, "_make", tuple)(items) if is_changed else value
        if kind := unchecked_kind(value):
            raise UserError(f"{_place(user, name)}: {name} is {kind}, so its array reads cannot be checked. {REMEDY}")
        helper = unwrap(value)
        source = helper.source if helper else value
        if not inspect.isfunction(source) or _belongs_to_library(source):
            return stand_ins.get(id(value), value)
        if id(value) not in self._done:
            self._copy(id(value), source, helper)
        elif id(value) in self._unfinished and not self._in_python:
            self._done[id(value)].py_func.is_recursive = True
        return self._done[id(value)]

    def _copy(self, key: int, function: FunctionType, helper: NumbaHelper | None) -> None:
        """A function that the user has given to Numba keeps its options, its signatures and Numba's logarithms."""
        namespace, names = dict(function.__globals__), names_in(function)
        stand_ins = {} if helper or self._in_python else _STAND_INS

        def translate(value: Any, name: str) -> Any:
            return self._translate(value, name, function, stand_ins, names)

        # Keyword-only parameters become ordinary ones, which is how they are passed.
        code, cells = function.__code__, tuple(CellType() for _ in function.__closure__ or ())
        code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        copy = FunctionType(code, namespace, function.__name__, translate(defaults, "a default"), cells)
        copy.__module__ = __name__
        self.files.add(code.co_filename)
        if self._compilation is None:
            self._done[key] = _with_casts(copy, helper) if helper else copy
        else:
            self._done[key] = compile_guarded(copy, self._compilation, helper)
        self._unfinished.add(key)
        for name in namespace.keys() & {step.argval for step in _steps(function) if step.opname == "LOAD_GLOBAL"}:
            namespace[name] = translate(namespace[name], name)
        for name, cell, original in zip(code.co_freevars, cells, function.__closure__ or (), strict=True):
            cell.cell_contents = translate(original.cell_contents, name)
        self._unfinished.remove(key)
        if helper and helper.signatures and not self._in_python:
            for signature in helper.signatures:
                self._done[key].compile(signature)
            self._done[key].disable_compile()


def _steps(function: FunctionType) -> list[dis.Instruction]:
    return [step for code in nested_codes(function.__code__) for step in dis.get_instructions(code)]


def _place(function: FunctionType, name: str) -> str:
    """Return the file and line at which the function first mentions the name."""
    lines = (step.positions.lineno for step in _steps(function) if step.argval == name and step.positions)
    return f"{function.__code__.co_filename}:{next(filter(None, lines), function.__code__.co_firstlineno)}"


def _with_casts(function: FunctionType, helper: NumbaHelper) -> Any:
    """Python must turn floats into integers wherever the helper's one signature makes Numba do so."""

    def cast(value: Any, kind: Any) -> Any:
        return int(value) if isinstance(kind, types.Integer) else value

    def call(*arguments: Any, **keywords: Any) -> Any:
        if helper.is_ufunc and any(isinstance(argument, np.ndarray) for argument in arguments):
            raise UserError(ONLY_NUMBERS.format(function.__name__))
        if len(helper.signatures) != 1:
            return function(*arguments, **keywords)
        kinds = [*helper.signatures[0].args, *[None] * len(arguments)]
        return cast(function(*map(cast, arguments, kinds), **keywords), helper.signatures[0].return_type)

    return call


def _belongs_to_library(value: FunctionType | ModuleType) -> bool:
    """Numba has its own implementations of these libraries' functions."""
    namespace = vars(value) if isinstance(value, ModuleType) else value.__globals__
    name = namespace.get("__name__", "")
    # A user's file may have the name of a library's module without being that module.
    return name.partition(".")[0] in _LIBRARIES and name in sys.modules and vars(sys.modules[name]) is namespace
