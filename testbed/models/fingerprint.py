"""A digest of a function, and of everything that it refers to, names its compiled code in the cache."""

import dis
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from testbed.models.interface import Function
from testbed.models.numba_helpers import unwrap


class Fingerprint(NamedTuple):
    digest: str  # It changes whenever the function's behaviour may have changed.
    names: frozenset[str]  # These are the globals and attributes that the function or its helpers mention.
    attributes: frozenset[str]  # These are the attributes that they take straight from a variable.


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of each lambda, comprehension and function inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


def names_in(function: Function) -> list[str]:
    return [name for code in nested_codes(function.__code__) for name in code.co_names]


@lru_cache(maxsize=256)
def _attributes_of_variables(code: CodeType) -> list[str]:
    steps = (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    return [
        step.argval
        for before, step in pairwise(steps)
        if step.opname == "LOAD_ATTR" and before.opname not in ("LOAD_GLOBAL", "LOAD_ATTR")
    ]


def fingerprint(function: Function) -> Fingerprint:
    facts: list[Any] = []
    names: set[str] = set()
    attributes: set[str] = set()
    seen: list[Function] = []

    def visit(value: Any, mentioned: list[str]) -> None:
        if helper := unwrap(value):
            facts.append(helper[1:])
            value = helper.source
        if isinstance(value, np.ndarray):
            facts.append((value.dtype, value.shape, value.tobytes()))
        elif isinstance(value, tuple):
            facts.append((type(value), getattr(value, "_fields", len(value))))
            for item in value:
                visit(item, mentioned)
        elif isinstance(value, type):
            facts.append((value, getattr(value, "_fields", None), getattr(value, "__members__", None)))
        elif isinstance(value, type(np.sum)):  # Its repr has an address, which differs in each process.
            facts.append((value.__module__, value.__name__))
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
            mentioned = names_in(value)
            names.update(mentioned)
            for code in nested_codes(value.__code__):
                constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
                attributes.update(_attributes_of_variables(code))
                facts.append((code.co_code, constants, code.co_names, code.co_varnames, code.co_argcount))
            referred = [value.__globals__[name] for name in mentioned if name in value.__globals__]
            visit((*referred, *(cell.cell_contents for cell in value.__closure__ or ()), value.__defaults__), mentioned)

    visit(function, [])
    return Fingerprint(hashlib.sha256(repr(facts).encode()).hexdigest()[:24], frozenset(names), frozenset(attributes))
