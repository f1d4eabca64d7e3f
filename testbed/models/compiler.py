"""Each part of a model becomes one small loop over columns of numbers, which kernels call by address.

    loop(count, columns, out, term, constants) -> FINITE, NOT_FINITE or, if the function raised, 0

`columns` holds an address for each of COLUMNS; only those that the function mentions are read. `term` is a Term and
`constants` a Collection, a field's weight and mean length, and the parameters, all as float64. Parameters are thus
data: trying another value compiles nothing.
"""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic

from testbed.errors import UserError
from testbed.methods import in_users_terms
from testbed.models.interface import ARGUMENTS, Function, Weighting
from testbed.models.statistics import Collection, Doc, Field, Term
from testbed.models.translation import Survey, survey, translate
from testbed.native.jit import callback, inline, kernel
from testbed.native.memory import Pointer, address_of, call_back, f32_at, f64_at, i32_at, i64_at

COLUMNS = {
    "tf": np.float32,
    "length": np.int32,
    "distinct": np.int32,
    "max_tf": np.int32,
    "vector_length": np.float64,
    "field_length": np.int32,
}
FINITE, NOT_FINITE = 1, 2
_FIRST_PARAMETER = len(Collection._fields) + 2
_INFINITY: Any = np.float32(math.inf)
_NO_TERM = Term(math.nan, math.nan, math.nan)


def _by_name_only(sample: Any) -> Any:
    """The engine supplies only the statistics that a function names, so it must not take them by place."""

    def refuse(*_: Any) -> None:
        raise UserError(f"take a statistic by its name ({', '.join(sample._fields)}), not by unpacking or an index")

    return type(type(sample).__name__, (type(sample),), {"__getitem__": refuse, "__iter__": refuse})(*sample)


_SAMPLE = {
    "tf": 2.0,
    "doc": _by_name_only(Doc(90.0, 60.0, 5.0, 9.0)),
    "term": _by_name_only(Term(70.0, 40.0, 6.0)),
    "collection": _by_name_only(Collection(1000.0, 1e5, 100.0, 65.0, 10.0)),
    "field": _by_name_only(Field(1.0, 50.0, 40.0)),
}

# Replaced in each copy of _loop.
formula: Any = None
arguments: Any = None
parameters_at: Any = None


def _loop(count: int, columns: int, out: int, term_at: int, constants_at: int) -> int:
    column, constants, counts = i64_at(columns), f64_at(constants_at), f64_at(term_at)
    tf, length, distinct, max_tf = f32_at(column[0]), i32_at(column[1]), i32_at(column[2]), i32_at(column[3])
    vector_length, field_length = f64_at(column[4]), i32_at(column[5])
    term = Term(counts[0], counts[1], counts[2])
    collection = Collection(constants[0], constants[1], constants[2], constants[3], constants[4])
    field_weight, field_mean, parameters = constants[5], constants[6], parameters_at(constants)
    finite = 1
    for row in range(count):
        doc = Doc(float(length[row]), float(distinct[row]), float(max_tf[row]), vector_length[row])
        field = Field(field_weight, field_mean, float(field_length[row]))
        result = np.float32(formula(*(arguments(np.float64(tf[row]), doc, term, field, collection) + parameters)))
        f32_at(out)[row] = result + np.float32(0)  # never minus zero
        finite &= abs(result) < _INFINITY
    return FINITE if finite else NOT_FINITE


_PICK_ARGUMENTS = {
    "weight": inline(lambda tf, doc, term, field, collection: (tf, doc, term, collection)),
    "field_frequency": inline(lambda tf, doc, term, field, collection: (tf, field, doc, collection)),
    "addend": inline(lambda tf, doc, term, field, collection: (doc, collection)),
}
_PICK_ARGUMENTS["norm"] = _PICK_ARGUMENTS["addend"]


def _parameter_reader(count: int) -> Any:
    kind = types.Tuple([types.float64] * count)

    def generate(context: Any, builder: Any, signature: Any, values: list[Pointer]) -> Any:
        places = (context.get_constant(types.int64, _FIRST_PARAMETER + index) for index in range(count))
        return context.make_tuple(builder, kind, [builder.load(builder.gep(values[0], [place])) for place in places])

    return intrinsic(lambda context, constants: (kind(constants), generate))


def _try_in_python(model: Weighting, part: str) -> None:
    """Python's own message for a slip is far clearer than the compiler's."""
    function = model.parts[part]
    try:
        result = model.call(part, *(_SAMPLE[name] for name in ARGUMENTS[part]))
    except (ArithmeticError, ValueError):
        return  # the sample may lie outside the function's domain
    except Exception as error:
        explained = in_users_terms(error, function.__code__.co_filename)
        if isinstance(error, AttributeError) and hasattr(error.obj, "_fields"):
            explained = UserError(f"{explained}\nIt has {', '.join(error.obj._fields)}.")
        raise explained from None
    if not isinstance(result, int | float | complex | np.number):
        raise UserError(f"{_place(function)}: {function.__name__} must return a number, not {result!r}")


def _place(function: Function) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"


def _explained(error: Exception, function: Function) -> UserError:
    lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
    reason = next(line for line in lines if line and not line.startswith("Failed in"))
    if re.search(r"none|Optional|float32\W+ found for", reason):
        reason = "it does not return a number on every path"
    name = re.escape(function.__code__.co_filename.rsplit("/", 1)[-1])
    found = re.search(rf'{name}(?:", line | \()(\d+)', str(error))
    place = f"{function.__code__.co_filename}:{found[1]}" if found else _place(function)
    return UserError(
        f"{place}: {function.__name__} cannot be compiled: {reason.rstrip(':.')}. A model may use arithmetic, "
        "if and for, `math`, numbers and NumPy arrays defined outside it, and other functions of that kind."
    )


class Loop(NamedTuple):
    address: int
    names: frozenset[str]  # all that the function mentions
    owner: object


_loops: dict[str, Loop] = {}
_survey_once = lru_cache(maxsize=256)(survey)


def survey_part(model: Weighting, part: str) -> Survey:
    return (_survey_once if model.fixed else survey)(model.parts[part])


def compile_part(model: Weighting, part: str) -> Loop:
    function, found = model.parts[part], survey_part(model, part)
    name = f"{part}_{found.digest}"
    if name not in _loops:
        _try_in_python(model, part)
        namespace = globals() | {
            "formula": translate(function, {}),
            "arguments": _PICK_ARGUMENTS[part],
            "parameters_at": _parameter_reader(len(model.parameter_names[part])),
        }
        loop = FunctionType(_loop.__code__, namespace, name)
        loop.__qualname__ = name  # the name of its file in the cache
        try:
            address, owner = callback(loop)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise _explained(error, function) from None
        _loops[name] = Loop(address, found.names, owner)
    return _loops[name]


def constants_for(
    model: Weighting, part: str, collection: Collection, field: tuple[float, float] = (1, 1)
) -> np.ndarray:
    return np.array([*collection, *field, *model.values_for(part).values()], np.float64)


@kernel
def _call(loop: int, columns: np.ndarray, out: np.ndarray, term: np.ndarray, constants: np.ndarray) -> int:
    return call_back(loop, len(out), address_of(columns), address_of(out), address_of(term), address_of(constants))


def evaluate(loop: Loop, constants: np.ndarray, columns: Mapping[str, np.ndarray], term: Term = _NO_TERM) -> np.ndarray:
    """A part's results for whole columns. Columns that are not given are zeros."""
    count = len(next(iter(columns.values())))
    arrays = [
        np.ascontiguousarray(columns[name], kind) if name in columns else np.zeros(count, kind)
        for name, kind in COLUMNS.items()
    ]
    out = np.full(count, np.nan, np.float32)
    _call(loop.address, np.array([array.ctypes.data for array in arrays]), out, np.array(term, np.float64), constants)
    return out
