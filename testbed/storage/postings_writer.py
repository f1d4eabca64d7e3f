"""This module writes a term's postings and positions. `postings.py` and `positions.py` give the layouts."""

from testbed.native.bit_operations import bit_length
from testbed.native.buffers import Bytes, Ints, as_ints, as_longs
from testbed.native.jit import helper, inline
from testbed.storage.bits import pack, packed_bytes, width_of
from testbed.storage.postings import BITMAP, BLOCK, LONGEST_BITMAP, block_count

_BITMAP_PREMIUM = 1.2  # A bitmap is quicker to read than packed gaps, so it may be this much larger.


@inline
def _differences(sums: Ints, count: int, out: Ints) -> int:
    """Write each step of a running sum, less one, and return the bits that they need."""
    for index in range(count):
        out[index] = sums[index] - sums[index - 1] - 1
    return width_of(out, count)


@inline
def _write_bitmap(out: Bytes, documents: Ints, size: int) -> None:
    for at in range(size):
        out[at] = 0
    start = documents[-1] + 1
    for index in range(BLOCK):
        out[documents[index] - start >> 3] |= 1 << (documents[index] - start & 7)


@helper
def write_postings(out: Bytes, documents: Ints, ends: Ints, df: int, scratch: Ints) -> int:
    """Return the bytes written. `ends` is the running sum of the frequencies; -1 and 0 stand before the two lists."""
    blocks = block_count(df)
    headers, at = out + 4 * (blocks - 1), 6 * blocks - 4
    for block in range(blocks):
        count, these = min(BLOCK, df - block * BLOCK), documents + block * BLOCK
        width, span = _differences(these, count, scratch), these[count - 1] - these[-1]
        pairs = span + 15 >> 4
        if block < blocks - 1:
            as_ints(out)[block] = these[BLOCK - 1]
        if block < blocks - 1 and span <= LONGEST_BITMAP and 2 * pairs <= _BITMAP_PREMIUM * packed_bytes(BLOCK, width):
            headers[2 * block] = BITMAP + pairs
            _write_bitmap(out + at, these, 2 * pairs)
            at += 2 * pairs
        else:
            headers[2 * block] = width
            at += pack(out + at, scratch, count, width)
        width = _differences(ends + block * BLOCK, count, scratch)
        headers[2 * block + 1] = width
        at += pack(out + at, scratch, count, width)
    return at


@inline
def _rice_parameter(gaps: Ints, count: int) -> int:
    total = 0
    for index in range(count):
        total += gaps[index]
    low = max(bit_length(total // count) - 2, 0)
    # One more low bit pays if it saves more than one unary bit a gap.
    saved = saved_again = 0
    for index in range(count):
        saved += (gaps[index] >> low) + 1 >> 1
        saved_again += (gaps[index] >> low + 1) + 1 >> 1
    return low + (saved > count) + (saved_again > count)


@inline
def _write_unary(out: Bytes, gaps: Ints, count: int, shift: int) -> int:
    at = pending = filled = 0
    for index in range(count):
        filled += gaps[index] >> shift
        while filled > 54:
            as_longs(out + at)[0] = pending
            at, pending, filled = at + 6, 0, filled - 48
        pending |= 1 << filled
        filled += 1
        as_longs(out + at)[0] = pending
        at += filled >> 3
        pending >>= filled & 56
        filled &= 7
    return at + (filled > 0)


@helper
def write_positions(out: Bytes, gaps: Ints, ends: Ints, df: int) -> int:
    """Return the bytes written."""
    blocks = block_count(df)
    at = first = 4 * (blocks - 1)
    for block in range(blocks):
        if block:
            as_ints(out)[block - 1] = at - first
        start = ends[block * BLOCK - 1]
        values, count = gaps + start, ends[min(block * BLOCK + BLOCK, df) - 1] - start
        width = _rice_parameter(values, count)
        out[at] = width
        at += 1 + pack(out + (at + 1), values, count, width)
        at += _write_unary(out + at, values, count, width)
    return at
