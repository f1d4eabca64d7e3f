"""Operations on 32-bit lanes that LLVM would not vectorise by itself, in portable vector IR.

They may read or write up to 64 bytes past the last element, so every buffer has that much slack.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from testbed.native.byte_vectors import splat
from testbed.native.cache import cpu_features
from testbed.native.memory import F32, I1, I32, I64, call_llvm, instruction, read, write

# A shuffle by a run-time pattern is one instruction only if it fits one register. The data's layout is the same.
LANES = 16 if "+avx512f" in cpu_features() else 8
_INTS = ir.VectorType(I32, LANES)
_INT = types.int64


def _spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    return splat(builder, builder.trunc(value, I32), lanes)


def _permute(builder: Any, words: Any, pattern: Any) -> Any:
    """LLVM has no portable shuffle by a run-time pattern, so x86's is named; elsewhere it goes lane by lane."""
    if "+avx2" in cpu_features():
        name = "llvm.x86.avx512.permvar.si.512" if LANES == 16 else "llvm.x86.avx2.permd"
        return call_llvm(builder, name, _INTS, words, pattern)
    result = _INTS(ir.Undefined)
    for lane in map(I32, range(LANES)):
        word = builder.extract_element(words, builder.extract_element(pattern, lane))
        result = builder.insert_element(result, word, lane)
    return result


def _unpack(builder: Any, source: Any, width: Any, count: Any, target: Any, finish: Any) -> None:
    """Each lane takes the two words that hold its bits and shifts them out. LANES values fill whole bytes."""
    first_bits = builder.mul(_spread(builder, width), _INTS(list(range(LANES))))
    low = builder.lshr(first_bits, _INTS([5] * LANES))
    high = builder.and_(builder.add(low, _INTS([1] * LANES)), _INTS([LANES - 1] * LANES))
    mask = _spread(builder, builder.sub(builder.shl(I64(1), width), I64(1)))
    stride = builder.mul(width, I64(LANES // 8))
    with cgutils.for_range(builder, builder.udiv(builder.add(count, I64(LANES - 1)), I64(LANES))) as loop:
        words = read(builder, _INTS, builder.add(source, builder.mul(loop.index, stride)))
        halves = _permute(builder, words, high), _permute(builder, words, low)
        values = builder.and_(call_llvm(builder, f"llvm.fshr.v{LANES}i32", _INTS, *halves, first_bits), mask)
        values = builder.add(values, _INTS([1] * LANES))
        write(builder, finish(values), builder.add(target, builder.mul(loop.index, I64(4 * LANES))))


@instruction(types.none, _INT, _INT, _INT, _INT)
def unpack_counts(builder: Any, source: Any, width: Any, count: Any, target: Any) -> None:
    """Read `count` values of `width` bits, and write each plus one as an int32."""
    _unpack(builder, source, width, count, target, lambda values: values)


@instruction(types.none, _INT, _INT, _INT, _INT, _INT)
def unpack_sums(builder: Any, source: Any, width: Any, count: Any, target: Any, start: Any) -> None:
    """The same, but write the running sum from `start`."""
    carry = cgutils.alloca_once_value(builder, _spread(builder, start))

    def running_sum(values: Any) -> Any:
        for distance in (1 << step for step in range(LANES.bit_length() - 1)):
            moved = _INTS([LANES - distance + lane for lane in range(LANES)])
            values = builder.add(values, builder.shuffle_vector(_INTS(None), values, moved))
        before = builder.load(carry)
        builder.store(builder.add(before, builder.shuffle_vector(values, values, _INTS([LANES - 1] * LANES))), carry)
        return builder.add(values, before)

    _unpack(builder, source, width, count, target, running_sum)


@instruction(_INT, _INT, _INT)
def count_below(builder: Any, address: Any, limit: Any) -> Any:
    """How many of 32 int32 values are less than the limit."""
    below = builder.icmp_signed("<", read(builder, ir.VectorType(I32, 32), address), _spread(builder, limit, 32))
    return builder.zext(builder.ctpop(builder.bitcast(below, I32)), I64)


@instruction(types.none, _INT, _INT, _INT)
def widen_and_add(builder: Any, source: Any, addend: Any, target: Any) -> None:
    """Write eight int64: each of eight int32 values plus the addend's low half, under the addend's high half."""
    values = builder.add(read(builder, ir.VectorType(I32, 8), source), _spread(builder, addend, 8))
    high_half = splat(builder, builder.and_(addend, I64(-1 << 32)), 8)
    write(builder, builder.or_(builder.zext(values, high_half.type), high_half), target)


@instruction(_INT, _INT, types.float32)
def floats_at_least(builder: Any, address: Any, limit: Any) -> Any:
    """Which of 64 float32 values reach the limit, as bits. Minus zero, which stands for no value, never does."""
    values = read(builder, ir.VectorType(F32, 64), address)
    bits = ir.VectorType(I32, 64)
    present = builder.icmp_signed("!=", builder.bitcast(values, bits), bits([-(1 << 31)] * 64))
    return builder.bitcast(builder.and_(builder.fcmp_unordered(">=", values, splat(builder, limit, 64)), present), I64)


def _compress(builder: Any, chosen: Any, target: Any, values_from: Any) -> None:
    """Write, side by side, those of 64 values whose bits are set. `values_from(first, lanes)` gives some of them."""
    if LANES == 16:
        for first in range(0, 64, 16):
            bits = builder.trunc(builder.lshr(chosen, I64(first)), ir.IntType(16))
            values, mask = values_from(I64(first), 16), builder.bitcast(bits, ir.VectorType(I1, 16))
            kept = call_llvm(builder, "llvm.experimental.vector.compress.v16i32", _INTS, values, mask, values)
            write(builder, kept, target)
            target = builder.add(target, builder.shl(builder.zext(builder.ctpop(bits), I64), I64(2)))
        return
    remaining = cgutils.alloca_once_value(builder, chosen)
    with cgutils.for_range(builder, builder.ctpop(chosen)) as loop:
        bits = builder.load(remaining)
        write(builder, values_from(builder.cttz(bits, I1(1)), 1), builder.add(target, builder.shl(loop.index, I64(2))))
        builder.store(builder.and_(bits, builder.sub(bits, I64(1))), remaining)


@instruction(types.none, _INT, _INT, _INT)
def keep_lanes(builder: Any, source: Any, chosen: Any, target: Any) -> None:
    """Copy those of 64 values whose bits are set. The target may be the source, or lie before it."""

    def values_from(first: Any, lanes: int) -> Any:
        return read(builder, ir.VectorType(I32, lanes), builder.add(source, builder.shl(first, I64(2))))

    _compress(builder, chosen, target, values_from)


@instruction(types.none, _INT, _INT, _INT)
def places_of_ones(builder: Any, bits: Any, start: Any, target: Any) -> None:
    """Write the place of each set bit, plus `start`."""

    def values_from(first: Any, lanes: int) -> Any:
        places = ir.VectorType(I32, lanes)(list(range(lanes)))
        return builder.add(_spread(builder, builder.add(start, first), lanes), places)

    _compress(builder, bits, target, values_from)
