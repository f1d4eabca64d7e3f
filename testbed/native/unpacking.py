"""These vector instructions unpack bit-packed values and bitmaps.

They may read or write up to 64 bytes past the last element, so every buffer has that much slack.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from testbed.native.bit_operations import count_ones, shift_right
from testbed.native.buffers import Bytes, Ints, Memory, bytes_of, instruction
from testbed.native.jit import inline
from testbed.native.target import lanes
from testbed.native.vector_ir import I1, I8, I16, I32, I64, call_llvm, constants, pick, shuffle_bytes, splat

WIDEST = 25  # A wider value might not lie within four bytes.
_HALF = ir.VectorType(I8, 16)
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
# For each byte of a bitmap, these give the places of its ones, and the number of ones before each of them.
_PLACES = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint8).ravel()
_RANKS = np.where(_BITS, _BITS.cumsum(axis=1) - 1, 128).astype(np.uint8).ravel()

_Fetch = Callable[[Memory], Any]


def _fetch_by_words(builder: Any, width: Any) -> _Fetch:
    """With AVX-512, each of 16 lanes takes the two words that hold its bits and shifts them out."""
    kind = ir.VectorType(I32, 16)
    first_bits = builder.mul(splat(builder, width, 16, I32), constants(I32, range(16)))
    low = builder.lshr(first_bits, kind([5] * 16))
    high = builder.and_(builder.add(low, kind([1] * 16)), kind([15] * 16))

    def fetch(source: Memory) -> Any:
        words = source.load(kind)
        halves = (call_llvm(builder, "llvm.x86.avx512.permvar.si.512", kind, words, at) for at in (high, low))
        return call_llvm(builder, "llvm.fshr.v16i32", kind, *halves, first_bits)

    return fetch


def _fetch_by_bytes(builder: Any, width: Any) -> _Fetch:
    """Otherwise each of 8 lanes takes the four bytes that hold its bits, and each half is loaded by itself."""
    kind, middle = ir.VectorType(I32, 8), builder.lshr(width, I64(1))
    first_bits = builder.mul(splat(builder, width, 8, I32), constants(I32, range(8)))
    skipped = builder.mul(splat(builder, middle, 8, I32), constants(I32, [0] * 4 + [1] * 4))
    first_bytes = builder.sub(builder.lshr(first_bits, kind([3] * 8)), skipped)
    pattern = builder.add(builder.mul(first_bytes, kind([0x01010101] * 8)), kind([0x03020100] * 8))
    pattern, shifts = builder.bitcast(pattern, ir.VectorType(I8, 32)), builder.and_(first_bits, kind([7] * 8))

    def fetch(source: Memory) -> Any:
        halves = pick(builder, source.load(_HALF), range(32), source.advance(middle).load(_HALF))
        return builder.lshr(builder.bitcast(shuffle_bytes(builder, halves, pattern), kind), shifts)

    return fetch


def _unpack(builder: Any, source: Memory, width: Any, count: Any, target: Memory, finish: Any = None) -> None:
    size = lanes()
    fetch = (_fetch_by_words if size == 16 else _fetch_by_bytes)(builder, width)
    mask = splat(builder, builder.sub(builder.shl(I64(1), width), I64(1)), size, I32)
    stride = builder.mul(width, I64(size // 8))
    with cgutils.for_range(builder, builder.udiv(builder.add(count, I64(size - 1)), I64(size))) as loop:
        values = builder.and_(fetch(source.advance(builder.mul(loop.index, stride))), mask)
        values = builder.add(values, constants(I32, [1] * size))
        target.advance(builder.mul(loop.index, I64(4 * size))).store(finish(values) if finish else values)


@instruction(_unpack)
def unpack_counts(source: Bytes, width: int, count: int, target: Ints) -> None:
    """Read `count` values of at most WIDEST bits, and write each plus one."""


def _unpack_sums(builder: Any, source: Memory, width: Any, count: Any, target: Memory, start: Any) -> None:
    size = lanes()
    carry = cgutils.alloca_once_value(builder, splat(builder, start, size, I32))
    # Lane `size` is a zero. AVX2 shuffles are cheap only within a half, so there the halves are summed first.
    if size == 16:
        steps = [[lane - by if lane >= by else size for lane in range(size)] for by in (1, 2, 4, 8)]
    else:
        steps = [[lane - by if lane % 4 >= by else size for lane in range(size)] for by in (1, 2)]
        steps.append([size] * 4 + [3] * 4)

    def running_sum(values: Any) -> Any:
        for places in steps:
            values = builder.add(values, pick(builder, values, places, values.type(None)))
        before = builder.load(carry)
        builder.store(builder.add(before, pick(builder, values, [size - 1] * size)), carry)
        return builder.add(values, before)

    _unpack(builder, source, width, count, target, running_sum)


@instruction(_unpack_sums)
def unpack_sums(source: Bytes, width: int, count: int, target: Ints, start: int) -> None:
    """Read values as `unpack_counts` does, and write their running sum from `start`."""


def _unpack_bytes(builder: Any, source: Memory, width: Any, count: Any, target: Memory) -> None:
    """Eight values fill `width` bytes. Each 64-bit lane takes eight, and three steps move them apart."""
    kind, steps = ir.VectorType(I64, 4), []
    for values, places in ((4, 1), (2, 1 + (1 << 32)), (1, 0x0001_0001_0001_0001)):
        bits = builder.mul(width, I64(values))
        mask = builder.mul(builder.sub(builder.shl(I64(1), bits), I64(1)), I64(places))
        gap = builder.sub(I64(8 * values), bits)
        steps.append([splat(builder, part, 4) for part in (mask, gap, builder.shl(mask, I64(8 * values)))])
    with cgutils.for_range(builder, builder.lshr(builder.add(count, I64(31)), I64(5))) as loop:
        words = kind(ir.Undefined)
        for lane in range(4):
            offset = builder.mul(builder.add(builder.shl(loop.index, I64(2)), I64(lane)), width)
            words = builder.insert_element(words, source.advance(offset).load(I64), I32(lane))
        for low, gap, high in steps:
            words = builder.or_(builder.and_(words, low), builder.and_(builder.shl(words, gap), high))
        target.advance(builder.shl(loop.index, I64(5))).store(builder.add(words, kind([0x0101010101010101] * 4)))


@instruction(_unpack_bytes)
def unpack_bytes(source: Bytes, width: int, count: int, target: Bytes) -> None:
    """Read `count` values of at most 7 bits, and write each plus one as a byte."""


def _shuffle_eight(builder: Any, source: Memory, pattern: Memory, target: Memory) -> None:
    table, places = (pick(builder, part.load(ir.VectorType(I8, 8)), range(16)) for part in (source, pattern))
    target.store(pick(builder, shuffle_bytes(builder, table, places), range(8)))


@instruction(_shuffle_eight)
def _shuffle(source: Bytes, pattern: Bytes, target: Bytes) -> None:
    """Write eight of the first eight bytes, as the pattern names them."""


@inline
def expand_bytes(bits: int, source: Bytes, target: Bytes) -> int:
    """Write eight bytes: the source's next one for each set bit, and zero for each other. Return how many it took."""
    _shuffle(source, bytes_of(_RANKS) + 8 * bits, target)
    return count_ones(bits)


def _widen(builder: Any, source: Memory, addend: Any, target: Memory) -> None:
    values = builder.zext(source.load(ir.VectorType(I8, 8)), ir.VectorType(I32, 8))
    target.store(builder.add(values, splat(builder, addend, 8, I32)))


@instruction(_widen)
def _widen_bytes(source: Bytes, addend: int, target: Ints) -> None:
    """Write eight bytes as int32 values, each plus the addend."""


def _compress(builder: Any, bits: Any, start: Any, target: Memory) -> None:
    for first in range(0, 64, 16):
        chosen = builder.trunc(builder.lshr(bits, I64(first)), I16)
        places = builder.add(splat(builder, start, 16, I32), constants(I32, range(first, first + 16)))
        mask = builder.bitcast(chosen, ir.VectorType(I1, 16))
        target.store(call_llvm(builder, "llvm.experimental.vector.compress.v16i32", places.type, places, mask, places))
        target = target.advance(builder.shl(builder.zext(builder.ctpop(chosen), I64), I64(2)))


@instruction(_compress)
def _compress_places(bits: int, start: int, target: Ints) -> None:
    """Do the work of `places_of_ones` with AVX-512."""


@inline
def _look_up_places(bits: int, start: int, target: Ints) -> None:
    for first in range(0, 64, 8):
        byte = shift_right(bits, first) & 255
        _widen_bytes(bytes_of(_PLACES) + 8 * byte, start + first, target)
        target += count_ones(byte)


_places = _compress_places if lanes() == 16 else _look_up_places


@inline
def places_of_ones(bits: int, start: int, target: Ints) -> int:
    """Write the place of each set bit, plus `start`, and return their number. No branch depends on the bits."""
    _places(bits, start, target)
    return count_ones(bits)
