"""Variable-length integers and bit packing, at raw addresses. Writers return the address after what they wrote.

A varint has seven bits a byte, low bits first, and the top bit set on all bytes but its last.
Packed values follow each other, low bits first, and are padded to a whole byte.
"""

from testbed.native.jit import helper, inline
from testbed.native.memory import Pointer, bit_length, load64, shift_right, store64, u8_at


@inline
def write_varint(at: int, value: int) -> int:
    while value > 127:
        u8_at(at)[0] = value & 127 | 128
        value >>= 7
        at += 1
    u8_at(at)[0] = value
    return at + 1


@inline
def read_varint(at: int) -> tuple[int, int]:
    """The value, and the address after it."""
    value = shift = 0
    while True:
        byte = u8_at(at)[0]
        value |= (byte & 127) << shift
        shift += 7
        at += 1
        if byte < 128:
            return value, at


@inline
def packed_bytes(count: int, width: int) -> int:
    return (count * width + 7) >> 3


@inline
def width_of(values: Pointer, count: int) -> int:
    union = 0
    for index in range(count):
        union |= values[index]
    return bit_length(union)


@helper
def pack(at: int, values: Pointer, count: int, width: int) -> int:
    """The low `width` bits of each value. Every step stores eight bytes, so that none needs a branch."""
    mask = (1 << width) - 1
    pending = filled = 0
    for index in range(count):
        pending |= (values[index] & mask) << filled
        filled += width
        store64(at, pending)
        at += filled >> 3
        pending = shift_right(pending, filled & 56)
        filled &= 7
    return at + (filled > 0)


@inline
def unpack_one(at: int, index: int, width: int) -> int:
    bit = index * width
    return shift_right(load64(at + (bit >> 3)), bit & 7) & ((1 << width) - 1)
