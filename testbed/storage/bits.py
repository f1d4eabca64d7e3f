"""Integers are stored as varints, or packed to a fixed number of bits.

A varint has seven bits a byte, low bits first, and the top bit set on all bytes but its last.
Packed values follow each other, low bits first, and are padded to a whole byte.
"""

import numpy as np

from testbed.native.bit_operations import bit_length, shift_right
from testbed.native.buffers import Bytes, Ints, address_in, as_longs
from testbed.native.jit import helper, inline


def narrow(counts: np.ndarray) -> np.ndarray:
    """Return the counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


@inline
def distance(start: Bytes, end: Bytes) -> int:
    return address_in(end) - address_in(start)


@inline
def write_varint(out: Bytes, value: int) -> Bytes:
    """Write a value, and return the place after it."""
    while value > 127:
        out[0] = value & 127 | 128
        value >>= 7
        out += 1
    out[0] = value
    return out + 1


@inline
def read_varint(at: Bytes) -> tuple[int, Bytes]:
    """Return the value, and the place after it."""
    value = shift = 0
    while True:
        byte = at[0]
        value |= (byte & 127) << shift
        shift += 7
        at += 1
        if byte < 128:
            return value, at


@inline
def packed_bytes(count: int, width: int) -> int:
    return (count * width + 7) >> 3


@inline
def width_of(values: Ints, count: int) -> int:
    union = 0
    for index in range(count):
        union |= values[index]
    return bit_length(union)


@helper
def pack(out: Bytes, values: Ints, count: int, width: int) -> int:
    """Write the low `width` bits of each value, and return the bytes used. Storing eight at a time needs no branch."""
    mask = (1 << width) - 1
    at = pending = filled = 0
    for index in range(count):
        pending |= (values[index] & mask) << filled
        filled += width
        as_longs(out + at)[0] = pending
        at += filled >> 3
        pending = shift_right(pending, filled & 56)
        filled &= 7
    return at + (filled > 0)


@inline
def unpack_one(source: Bytes, index: int, width: int) -> int:
    bit = index * width
    return shift_right(as_longs(source + (bit >> 3))[0], bit & 7) & ((1 << width) - 1)
