"""The lexicon and the docnos are both stored as front-coded sorted strings.

Strings are coded in groups of 16. Each is a header and then the bytes that it adds to the string before it, which is
taken to be empty at the start of a group. The header is one byte: the bytes to drop from the end of that string << 4
| the bytes to add. If either count is 15 or more, the header is FF and then both as varints.
"""

from testbed.native.buffers import Bytes, as_longs, copy
from testbed.native.jit import inline
from testbed.storage.bits import read_varint, write_varint
from testbed.storage.strings import common_prefix, string_at
from testbed.strings import Strings

GROUP = 16
MOST_HEADER_BYTES = 11
_LONG_HEADER = 0xFF


@inline
def write_string(out: Bytes, strings: Strings, index: int) -> Bytes:
    """Code one of the sorted strings, and return the place after it."""
    text, length = string_at(strings, index)
    shared = dropped = 0
    if index % GROUP:
        previous, previous_length = string_at(strings, index - 1)
        shared = common_prefix(previous, text, min(length, previous_length))
        dropped = previous_length - shared
    added = length - shared
    if max(dropped, added) < 15:
        out[0] = dropped << 4 | added
        out += 1
    else:
        out[0] = _LONG_HEADER
        out = write_varint(write_varint(out + 1, dropped), added)
    copy(out, text + shared, added)
    return out + added


@inline
def read_header(at: Bytes, previous_length: int) -> tuple[int, int, Bytes]:
    """Return how many bytes a string shares with the one before it, how many it adds, and where those are."""
    if at[0] != _LONG_HEADER:
        return previous_length - (at[0] >> 4), at[0] & 15, at + 1
    dropped, at = read_varint(at + 1)
    added, at = read_varint(at)
    return previous_length - dropped, added, at


@inline
def _copy_short(target: Bytes, source: Bytes, count: int) -> None:
    """Copy eight bytes at a time, which is quicker than a call. Up to eight more than `count` are written."""
    at = 0
    while True:
        as_longs(target + at)[0] = as_longs(source + at)[0]
        at += 8
        if at >= count:
            return


@inline
def read_string(at: Bytes, out: Bytes, previous_length: int, step: int) -> tuple[int, Bytes]:
    """Decode a string to `out`. The one before it starts `step` bytes earlier. Return its length and its code's end."""
    shared, added, at = read_header(at, previous_length)
    if step:
        _copy_short(out, out + -step, shared)
    _copy_short(out + shared, at, added)
    return shared + added, at + added
