"""These vector instructions compare, look up and add. LLVM would not find them by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from testbed.native.buffers import Bytes, Floats, Ints, Longs, Memory, instruction
from testbed.native.vector_ir import F32, F64, I8, I32, I64, call_llvm, constants, pick, shuffle_bytes, splat

_LINE = ir.VectorType(I8, 64)
TABLE = 16  # A table for `add_looked_up` has this many bytes.


def _count_below(builder: Any, values: Memory, limit: Any) -> Any:
    below = builder.icmp_signed("<", values.load(ir.VectorType(I32, 32)), splat(builder, limit, 32, I32))
    return builder.zext(builder.ctpop(builder.bitcast(below, I32)), I64)


@instruction(_count_below)
def count_below(values: Ints, limit: int) -> int:
    """Count how many of 32 values are less than the limit."""


def _widen_and_add(builder: Any, source: Memory, addend: Any, target: Memory) -> None:
    values = builder.add(source.load(ir.VectorType(I32, 8)), splat(builder, addend, 8, I32))
    high_half = splat(builder, builder.and_(addend, I64(-1 << 32)), 8)
    target.store(builder.or_(builder.zext(values, high_half.type), high_half))


@instruction(_widen_and_add)
def widen_and_add(source: Ints, addend: int, target: Longs) -> None:
    """Write eight values: each of the source's plus the addend's low half, under the addend's high half."""


def _floats_at_least(builder: Any, floats: Memory, limit: Any) -> Any:
    values = floats.load(ir.VectorType(F32, 64))
    no_value = constants(I32, [-(1 << 31)] * 64)
    present = builder.icmp_signed("!=", builder.bitcast(values, no_value.type), no_value)
    return builder.bitcast(builder.and_(builder.fcmp_unordered(">=", values, splat(builder, limit, 64)), present), I64)


@instruction(_floats_at_least)
def floats_at_least(floats: Floats, limit: float) -> int:
    """Return a bit for each of 64 values that reaches the limit. Minus zero stands for no value, and never does."""


def _bytes_at_least(builder: Any, values: Memory, limit: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned(">=", values.load(_LINE), splat(builder, limit, 64, I8)), I64)


@instruction(_bytes_at_least)
def bytes_at_least(values: Bytes, limit: int) -> int:
    """Return a bit for each of 64 bytes that reaches the limit, which is at most 255."""


def _any_at_least(builder: Any, values: Memory, limit: Any) -> Any:
    largest = values.load(_LINE)
    for line in range(1, 4):
        largest = call_llvm(builder, "llvm.umax.v64i8", _LINE, largest, values.advance(64 * line).load(_LINE))
    return builder.bitcast(builder.icmp_unsigned(">=", largest, splat(builder, limit, 64, I8)), I64)


@instruction(_any_at_least)
def any_at_least(values: Bytes, limit: int) -> int:
    """Return zero unless one of 256 bytes reaches the limit."""


@instruction(lambda builder, values: values.store(_LINE(None)))
def clear_line(values: Bytes) -> None:
    """Write 64 zeros."""


def _sums(builder: Any, sums: Memory, indexes: Memory, table: Memory) -> list[Any]:
    kind, halves = ir.VectorType(I8, 32), []
    twice = pick(builder, table.load(ir.VectorType(I8, TABLE)), [*range(TABLE)] * 2)
    for half in (0, 32):
        places = call_llvm(builder, "llvm.umin.v32i8", kind, indexes.advance(half).load(kind), kind([TABLE - 1] * 32))
        addends = shuffle_bytes(builder, twice, places)
        halves.append(call_llvm(builder, "llvm.uadd.sat.v32i8", kind, sums.advance(half).load(kind), addends))
    return halves


def _add_looked_up(builder: Any, sums: Memory, indexes: Memory, table: Memory) -> None:
    for half, values in enumerate(_sums(builder, sums, indexes, table)):
        sums.advance(32 * half).store(values)


@instruction(_add_looked_up)
def add_looked_up(sums: Bytes, indexes: Bytes, table: Bytes) -> None:
    """Add table[min(index, 15)] to each of 64 sums, which stop at 255."""


def _sums_at_least(builder: Any, sums: Memory, indexes: Memory, table: Memory, limit: Any) -> Any:
    low, high = _sums(builder, sums, indexes, table)
    values = pick(builder, low, range(64), high)
    return builder.bitcast(builder.icmp_unsigned(">=", values, splat(builder, limit, 64, I8)), I64)


@instruction(_sums_at_least)
def sums_at_least(sums: Bytes, indexes: Bytes, table: Bytes, limit: int) -> int:
    """Return a bit for each sum that would reach the limit after `add_looked_up`. Nothing is written."""


def _look_up(builder: Any, indexes: Memory, table: Memory, out: Memory) -> None:
    kind = ir.VectorType(I8, TABLE)
    places = call_llvm(builder, "llvm.umin.v16i8", kind, indexes.load(kind), kind([TABLE - 1] * TABLE))
    out.store(shuffle_bytes(builder, table.load(kind), places))


@instruction(_look_up)
def look_up_sixteen(indexes: Bytes, table: Bytes, out: Bytes) -> None:
    """Write table[min(index, 15)] for each of 16 indexes."""


def _scale_row(builder: Any, weights: Memory, factor: Any, below: Memory, row: Memory) -> None:
    floats, kind = ir.VectorType(F32, TABLE), ir.VectorType(I8, TABLE)
    scaled, most = builder.fmul(weights.load(floats), splat(builder, factor, TABLE)), floats([254.0] * TABLE)
    scaled = builder.select(builder.fcmp_ordered("<", scaled, most), scaled, most)
    values = builder.trunc(builder.fptosi(scaled, ir.VectorType(I32, TABLE)), kind)
    values = builder.and_(builder.add(values, kind([1] * TABLE)), kind([0] + [255] * (TABLE - 1)))
    row.store(call_llvm(builder, "llvm.umax.v16i8", kind, values, below.load(kind)))


@instruction(_scale_row)
def scale_row(weights: Floats, factor: float, at_least: Bytes, row: Bytes) -> None:
    """Make a table of 16 weights, none negative, times the factor. Entries are rounded up, to at most 255.

    The first entry is zero. No entry is less than that of the table `at_least`. A product that is not a number is 255.
    """


@intrinsic
def multiply_add(context: Any, first: Any, second: Any, addend: Any) -> Any:
    """Return first × second + addend. Processors differ in whether they round the product, so it must be exact."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _, builder, __, values: call_llvm(builder, "llvm.fmuladd.f64", F64, *values)
