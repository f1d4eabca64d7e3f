"""Each part of a model is compiled into one small loop over `Rows`, which kernels call by address.

Parameters are data, so trying another value compiles nothing.
"""

import math
from collections.abc import Container, Iterable
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic
from xxhash import xxh3_64_hexdigest

from testbed.errors import UserError
from testbed.models.calling import FINITE, MOST_VALUES, NOT_FINITE, ROWS, STATISTICS, ModelPart, Rows, run_loop
from testbed.models.fingerprint import Fingerprint, fingerprint
from testbed.models.guarded_compiler import Compilation
from testbed.models.interface import ARGUMENTS, COMPILED_PARTS, Weighting
from testbed.models.mistakes import explain_compile_error, try_in_python
from testbed.models.statistics import Collection, Doc, Field, Matches, Place, Term, doc_type
from testbed.models.translation import Translator
from testbed.native.buffers import Memory, as_array, as_writable_array, doubles_of
from testbed.native.casts import float32
from testbed.native.jit import compile_for_address, inline, kernel
from testbed.native.structs import Instance, StructType, structs_of
from testbed.native.vector_ir import F64
from testbed.storage.weights import weight_of

_INFINITY = float32(math.inf)

# Each copy of _loop has its own values for these.
formula: Any = None
open_sources: Any = None
arguments: Any = None
accept: Any = None
DocWithValues: Any = None
values_in: Any = None
parameters_in: Any = None
statistics_read: Any = None


def _loop(rows: Rows) -> int:
    tf, out, constants, sources = rows.tf, rows.out, rows.constants, open_sources(rows)
    term = Term(rows.term[0], rows.term[1], rows.term[2])
    collection = Collection(constants[0], constants[1], constants[2], constants[3], constants[4])
    parameters, finite = parameters_in(constants + 5), 1
    for row in range(rows.count):
        counts: Any = np.int32(rows.length[row]), np.int32(rows.distinct[row]), np.int32(rows.max_tf[row])
        own = weight_of(counts[0]), float(counts[1]), weight_of(counts[2]), rows.vector_length[row]
        doc = DocWithValues(*(own + values_in(rows.values + row)))
        given = arguments(np.float64(tf[row]), doc, term, collection, sources, row)
        result = accept(float32(formula(*(given + parameters))))
        out[row] = result + float32(0)  # This turns minus zero into zero.
        finite &= abs(result) < _INFINITY
    rows.reads = statistics_read()
    return FINITE if finite else NOT_FINITE


@inline
def _field_arguments(tf: float, doc: Doc, term: Term, collection: Collection, fields: Any, row: int) -> Any:
    return tf, Field(fields[row].weight, fields[row].mean_length, fields[row].length), doc, collection


@inline
def _place_arguments(tf: float, doc: Doc, term: Term, collection: Collection, sources: Any, row: int) -> Any:
    own, step = sources[0] + row, sources[1]
    return Place(own[0], own[step], own[2 * step], own[3 * step], own[4 * step], own[5 * step]), doc


@inline
def _matches_arguments(tf: float, doc: Doc, term: Term, collection: Collection, rows: Rows, row: int) -> Any:
    starts, step, terms, size = rows.match_starts + (rows.first + row), rows.stride, rows.query_terms, rows.query_size
    own, count = rows.coordinates + starts[0], starts[1] - starts[0]
    for at in range(4 * size, 5 * size):
        terms[at] = 0
    matches = Matches(
        as_array(own, count),
        as_array(own + step, count),
        as_array(own + 2 * step, count),
        as_array(own + 3 * step, count),
        as_array(own + 4 * step, count),
        as_array(terms, size),
        as_array(terms + size, size),
        as_array(terms + 2 * size, size),
        as_array(terms + 3 * size, size),
        as_writable_array(terms + 4 * size, size),
    )
    return matches, doc, collection


_UNCHANGED = inline(lambda value: value)
_NOT_NEGATIVE = inline(lambda value: value if value >= 0 else _INFINITY)
# For each list of arguments, these open the rows' sources once, and then make the arguments of a row.
_READERS = {
    ARGUMENTS["weight"]: (_UNCHANGED, inline(lambda tf, doc, term, collection, rows, row: (tf, doc, term, collection))),
    ARGUMENTS["prior"]: (_UNCHANGED, inline(lambda tf, doc, term, collection, rows, row: (doc, collection))),
    ARGUMENTS["field_frequency"]: (inline(lambda rows: rows.fields + rows.first), _field_arguments),
    ARGUMENTS["occurrence"]: (inline(lambda rows: (rows.coordinates + rows.first, rows.stride)), _place_arguments),
    ARGUMENTS["positions_bound"]: (
        inline(lambda rows: rows.query_weight),
        inline(lambda tf, doc, term, collection, weight, row: (tf, weight, doc, term, collection)),
    ),
    ARGUMENTS["positions"]: (_UNCHANGED, _matches_arguments),
}


def _tuple_reader(count: int, stride: int) -> Any:
    kind = types.Tuple([types.float64] * count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        constants = Memory(context, builder, values[0])
        return context.make_tuple(
            builder, kind, [constants.advance(8 * stride * index).load(F64) for index in range(count)]
        )

    return intrinsic(lambda context, constants: (kind(constants), generate))


def _reads_reporter(reads: set[str], names: tuple[str, ...]) -> Any:
    """The formula has been compiled by the time the loop's code is written. The answer is cached with that code."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_constant(types.int64, sum(1 << bit for bit, name in enumerate(names) if name in reads))

    return intrinsic(lambda context: (types.int64(), generate))


class Loop(NamedTuple):
    address: int
    bits: int
    reads: frozenset[str]  # These are the STATISTICS that it reads.
    values: tuple[str, ...]  # Its documents have these values.
    owner: object


_loops: dict[tuple[str, tuple[str, ...]], Loop] = {}
_fingerprint_once = lru_cache(maxsize=256)(fingerprint)


def fingerprint_part(model: Weighting, part: str) -> Fingerprint:
    return (_fingerprint_once if model.fixed else fingerprint)(model.parts[part])


@kernel
def _ask_what_it_reads(part: np.ndarray, rows: np.ndarray, zeros: np.ndarray) -> int:
    model, arguments = structs_of(part)[0], structs_of(rows)[0]
    model.constants = arguments.term = doubles_of(zeros)
    run_loop(model, arguments, arguments.tf, 0, arguments.out)
    return arguments.reads


def value_names(model: Weighting, known: Container[str] | None) -> tuple[str, ...]:
    """Return the known document values that the model mentions. With None, any name may be one."""
    parts = () if model.fixed or known == frozenset() else model.parts.keys() & COMPILED_PARTS
    mentioned = set().union(*(fingerprint_part(model, part).attributes for part in parts)).difference(Doc._fields)
    names = sorted(name for name in mentioned if not name.startswith("_") and (known is None or name in known))
    if len(names) > MOST_VALUES:
        raise UserError(f"{model.name} mentions {len(names)} document values, and a model may have {MOST_VALUES}")
    return tuple(names)


def _compile(
    model: Weighting, part: str, digest: str, values: tuple[str, ...], known: Iterable[str], whole_powers: bool = False
) -> Loop:
    function, compilation = model.parts[part], Compilation(whole_powers)
    readable = (*STATISTICS, *(f"doc.{name}" for name in values))
    namespace = globals() | dict(zip(("open_sources", "arguments"), _READERS[ARGUMENTS[part]], strict=True))
    namespace |= {
        "accept": _NOT_NEGATIVE if part == "occurrence" else _UNCHANGED,
        "DocWithValues": doc_type(values),
        "values_in": _tuple_reader(len(values), ROWS),
        "parameters_in": _tuple_reader(len(model.parameter_names[part]), 1),
        "statistics_read": _reads_reporter(compilation.reads, readable),
    }
    loop = FunctionType(_loop.__code__, namespace, f"{digest}_{xxh3_64_hexdigest(repr(values).encode())}")
    loop.__qualname__ = loop.__name__  # This names its file in the cache.
    try:
        namespace["formula"] = Translator(compilation).translate(function)
        address, owner = compile_for_address(loop, StructType(Rows))
    except (NumbaError, UnsupportedBytecodeError) as error:
        if compilation.has_powers and not whole_powers:
            return _compile(model, part, digest, values, known, whole_powers=True)
        raise explain_compile_error(error, function, known) from None
    constants = constants_for(model, part, Collection(0, 0, 0))
    bits = _ask_what_it_reads(Instance(ModelPart, loop=address).array, Instance(Rows).array, constants)
    return Loop(address, bits, frozenset(name for bit, name in enumerate(readable) if bits >> bit & 1), values, owner)


def compile_part(model: Weighting, part: str, values: tuple[str, ...], known: Iterable[str] = ()) -> Loop:
    """Compile a part whose `doc` has these values. A message for a mistyped name lists all the `known` ones."""
    key = f"{part}_{fingerprint_part(model, part).digest}", values
    if key not in _loops:
        try_in_python(model, part, values, known)
        _loops.setdefault(key, _compile(model, part, *key, known))
    return _loops[key]


def constants_for(model: Weighting, part: str, collection: Collection) -> np.ndarray:
    return np.array([*collection, *model.values_for(part).values()], np.float64)
