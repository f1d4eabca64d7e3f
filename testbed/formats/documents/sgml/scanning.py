"""These helpers step over raw bytes and look names up. Positions are offsets in the padded source."""

import numpy as np

from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Bytes, as_longs
from testbed.native.byte_vectors import bytes_between
from testbed.native.casts import int64
from testbed.native.jit import helper, inline

NEWLINE, SPACE, LESS, GREATER, SLASH, EQUALS, QUOTE, APOSTROPHE = b"\n <>/=\"'"
LOWER_CASE = 0x20  # Setting this bit makes an ASCII letter small.
_EACH_BYTE = 0x0101010101010101


@inline
def is_letter(byte: int) -> bool:
    return ord("a") <= byte | LOWER_CASE <= ord("z")


@inline
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@helper
def skip_space(source: Bytes, at: int, end: int) -> int:
    while at < end and source[at] <= SPACE:
        at += 1
    return at


@helper
def find_byte(source: Bytes, at: int, end: int, byte: int) -> int:
    """Return the offset of the next such byte, or `end`."""
    while at < end:
        found = bytes_between(source + at, byte, byte)
        if found:
            return min(at + trailing_zeros(found), end)
        at += 64
    return end


def pattern(text: bytes) -> int:
    """Pack up to seven bytes, which start with punctuation, and their count. A plain int would recompile `find`."""
    return int64(int.from_bytes(text[:7], "little") | len(text[:7]) << 56)


@inline
def matches(source: Bytes, at: int, wanted: int) -> bool:
    """Tell whether a pattern starts here, in either case."""
    capitals = (wanted >> 6 & _EACH_BYTE) * LOWER_CASE
    return (as_longs(source + at)[0] ^ wanted) & ~capitals & (1 << 8 * (wanted >> 56)) - 1 == 0


@helper
def find(source: Bytes, at: int, end: int, wanted: int) -> int:
    """Return the next whole occurrence of a pattern, or `end`."""
    while at < end:
        found = bytes_between(source + at, wanted & 0xFF, wanted & 0xFF)
        while found:
            start = at + trailing_zeros(found)
            if start + (wanted >> 56) > end:
                return end
            if matches(source, start, wanted):
                return start
            found &= found - 1
        at += 64
    return end


@inline
def extend_key(key: int, byte: int) -> int:
    """A name's key stands for the name. It is short enough not to overflow, so Python computes the same one."""
    return (key * 251 + byte) & (1 << 55) - 1


def key_of(name: str) -> int:
    key = 0
    for byte in name.encode():
        key = extend_key.in_python(key, byte)  # type: ignore[attr-defined]
    return key


@helper
def read_name(source: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the key of the name here, in lower case, and its end."""
    key = 0
    while at < end:
        byte = source[at]
        if is_letter(byte):
            byte |= LOWER_CASE
        elif not (is_digit(byte) or byte == ord("_") or byte == ord("-") or byte == ord(":") or byte == ord(".")):
            break
        key = extend_key(key, byte)
        at += 1
    return key, at


@helper
def slot_of(table: np.ndarray, size: int, key: int) -> int:
    """Return the row of an open hash table whose first column holds this key, or else the free row for it."""
    slot = (key * 0x9E3779B97F4A7C1 >> 32) & size - 1
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & size - 1
    return slot


def name_table(values: dict[str, int], size: int, columns: int = 2) -> np.ndarray:
    """Return rows of (key, value, zeros...). The size is a power of two."""
    table = np.zeros((size, columns), np.int64)
    for name, value in values.items():
        key = key_of(name)
        table[slot_of.in_python(table, size, key), :2] = key, value  # type: ignore[attr-defined]
    return table
