"""Every call of a model goes through `weigh`, which runs one of its compiled parts over some documents."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from testbed.models.guarded_compiler import LOOPS
from testbed.models.statistics import Matches, Place
from testbed.native.bit_operations import bit_length
from testbed.native.buffers import Buffer, Bytes, Doubles, Floats, Ints, Longs, copy, doubles_of, floats_of, ints_of
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import Instance, Struct, room, structs_of

ROWS = 512  # A loop takes at most this many rows at a time.
RAISED, FINITE, NOT_FINITE = range(3)
# A part says which of these it reads, a bit for each.
STATISTICS = (
    *(f"doc.{name}" for name in ("length", "distinct", "max_tf", "vector_length")),
    *(f"field.{name}" for name in ("weight", "mean_length", "length")),
    *(f"term.{name}" for name in ("cf", "df", "max_tf")),
    *(f"collection.{name}" for name in ("mean_distinct", "mean_vector_length")),
    *(f"place.{name}" for name in Place._fields),
    *(f"matches.{name}" for name in Matches._fields[:4]),
    LOOPS,
)
MOST_VALUES = 24  # The bits of a model's document values follow those.
_FIRST_VALUE = len(STATISTICS)
_LENGTH, _DISTINCT, _MAX_TF, _VECTOR_LENGTH = (1 << bit for bit in range(4))
_FIELDS = 7 << 4


class FieldRow(Struct):
    weight: float
    mean_length: float
    length: float


class Rows(Struct):
    """These are the arguments of one call of a compiled loop. Every column is safe to read, even if it is unfilled."""

    count: int
    term: Doubles  # These are cf, df and max tf.
    constants: Doubles  # These are a Collection and then the parameters.
    tf: Floats
    first: int  # The loop's first row is this one of the next buffers, each of which is for one kind of hook.
    fields: Buffer[FieldRow]
    coordinates: Longs  # These are the columns of a Place, or the first five of Matches.
    stride: int
    match_starts: Ints  # Row i has the matches match_starts[i]:match_starts[i + 1].
    query_terms: Doubles  # These are the last five arrays of Matches.
    query_size: int
    query_weight: float  # The bound of a `positions` hook is for a word of this weight.
    out: Floats
    reads: int  # The loop leaves its bits of STATISTICS here.
    failed_document: int  # These four are the arguments of the row that failed.
    failed_tf: float
    failed_term: Doubles = room(3)
    failed_field: Buffer[FieldRow] = room(1)
    length: Ints = room(ROWS)
    distinct: Ints = room(ROWS)
    max_tf: Ints = room(ROWS)
    vector_length: Doubles = room(ROWS)
    values: Doubles = room(MOST_VALUES * ROWS)


class ModelPart(Struct):
    """It holds a compiled loop, the values of its parameters, and the statistics of documents that the loop reads."""

    loop: int
    reads: int
    constants: Doubles
    length: Ints
    distinct: Ints
    max_tf: Ints
    vector_length: Doubles
    values: Doubles  # Each value has a row of `size` documents.
    size: int
    counted: Bytes  # The statistics leave the other documents out, so a formula need not hold for them.


@intrinsic
def _call_loop(context: Any, address: Any, rows: Any) -> Any:
    """Calling by address keeps the caller's compiled code the same for every model."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        loop = builder.inttoptr(values[0], convention.get_function_type(types.int64, [rows]).as_pointer())
        status, outcome = convention.call_function(builder, loop, types.int64, [rows], [values[1]])
        with builder.if_then(status.is_python_exc, likely=False):  # A signal's handler has raised, as Ctrl-C's does.
            convention.return_exc(builder)
        return builder.select(status.is_error, outcome.type(RAISED), outcome)

    return types.int64(types.int64, rows), generate


@inline
def run_loop(part: ModelPart, rows: Rows, tf: Floats, count: int, out: Floats) -> int:
    """Run the loop on the term and the columns that `rows` has. Return FINITE, NOT_FINITE or RAISED."""
    rows.count, rows.constants, rows.tf, rows.out = count, part.constants, tf, out
    return _call_loop(part.loop, rows)


@inline
def _gather(column: Buffer, documents: Ints, count: int, out: Buffer) -> None:
    for row in range(count):
        out[row] = column[documents[row]]


@helper
def weigh_rows(part: ModelPart, rows: Rows, documents: Ints, tf: Floats, count: int, out: Floats) -> int:
    """Run the loop on at most ROWS documents."""
    if part.reads & _LENGTH:
        _gather(part.length, documents, count, rows.length)
    if part.reads & _DISTINCT:
        _gather(part.distinct, documents, count, rows.distinct)
    if part.reads & _MAX_TF:
        _gather(part.max_tf, documents, count, rows.max_tf)
    if part.reads & _VECTOR_LENGTH:
        _gather(part.vector_length, documents, count, rows.vector_length)
    for value in range(bit_length(part.reads >> _FIRST_VALUE)):
        if part.reads >> _FIRST_VALUE + value & 1:
            _gather(part.values + value * part.size, documents, count, rows.values + value * ROWS)
    return run_loop(part, rows, tf, count, out)


@inline
def _note_failure(part: ModelPart, rows: Rows, document: int) -> None:
    rows.failed_document, rows.failed_tf = document, rows.tf[0]
    copy(rows.failed_term, rows.term, 3)
    if part.reads & _FIELDS:
        copy(rows.failed_field, rows.fields + rows.first, 1)


@helper
def weigh(part: ModelPart, rows: Rows, documents: Ints, tf: Floats, count: int, out: Floats) -> bool:
    """Write the part's value for each document, for the term that `rows` has, and return whether all are finite.

    If one is not, `rows` keeps its arguments for the error's message. `out` must not overlap `tf`.
    """
    for first in range(0, count, ROWS):
        end, rows.first = min(first + ROWS, count), first
        if weigh_rows(part, rows, documents + first, tf + first, end - first, out + first) != FINITE:
            for row in range(first, end):
                rows.first = row
                if weigh_rows(part, rows, documents + row, tf + row, 1, out + row) != FINITE:
                    if part.counted[documents[row]]:
                        _note_failure(part, rows, documents[row])
                        return False
                    out[row] = np.nan
    return True


class WeightError(Exception):
    """A kernel has met a value of the model that is not finite."""


@kernel
def _weigh_arrays(
    part: np.ndarray, rows: np.ndarray, term: np.ndarray, documents: np.ndarray, tf: np.ndarray, out: np.ndarray
) -> bool:
    arguments = structs_of(rows)[0]
    arguments.term = doubles_of(term)
    return weigh(structs_of(part)[0], arguments, ints_of(documents), floats_of(tf), len(out), floats_of(out))


def weigh_arrays(part: Instance, rows: Instance, documents: np.ndarray, tf: Any, term: Any) -> np.ndarray:
    """Call `weigh` from Python. A document that is not counted may get NaN; another's failure raises WeightError."""
    out = np.empty(len(documents), np.float32)
    documents, tf = np.ascontiguousarray(documents, np.int32), np.broadcast_to(tf, len(out)).astype(np.float32)
    if not _weigh_arrays(part.array, rows.array, np.array(term, np.float64), documents, tf, out):
        raise WeightError
    return out
