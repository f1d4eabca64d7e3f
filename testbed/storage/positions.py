"""A term's word positions, Rice-coded, in one block for each block of its postings.

    where each block but the first starts, after this table     uint32 each
    each block: Rice parameter k                                uint8
                the low k bits of each (gap - 1)                bit-packed
                the rest of each, in unary                      that many zeros, then a one

Gaps start again with each document. Keeping the two parts of the code apart lets a reader jump to any document by
counting ones, and costs about two bits a position less than packing whole gaps.

A position is a slot of the document: each stretch of a field takes one empty slot and then one a word. So no phrase
can cross a field's end, and no word is at 0. An occurrence is `document << 32 | position`.
"""

from typing import Any

import numpy as np

from testbed.native.jit import helper, inline
from testbed.native.memory import (
    Pointer,
    bit_length,
    count_ones,
    i32_at,
    i64_at,
    load32,
    load64,
    shift_right,
    store32,
    store64,
    trailing_zeros,
    u8_at,
)
from testbed.storage.bits import pack, packed_bytes, unpack_one
from testbed.storage.postings import (
    BLOCK,
    Entry,
    advance,
    block_count,
    block_size,
    last_document,
    place_in_block,
    probe_block,
    seek,
    unpack_documents,
    unpack_running_frequencies,
)

POSITION_MASK = (1 << 32) - 1
SCRATCH_INTS = 5 * (BLOCK + 16)  # what the readers need


@inline
def _rice_parameter(gaps: Pointer, count: int) -> int:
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
def _write_unary(at: int, gaps: Pointer, count: int, shift: int) -> int:
    pending = filled = 0
    for index in range(count):
        filled += gaps[index] >> shift
        while filled > 54:
            store64(at, pending)
            at, pending, filled = at + 6, 0, filled - 48
        pending |= 1 << filled
        filled += 1
        store64(at, pending)
        at += filled >> 3
        pending >>= filled & 56
        filled &= 7
    return at + (filled > 0)


@helper
def write_positions(at: int, gaps: int, ends: Pointer, df: int) -> int:
    blocks = block_count(df)
    cursor = first = at + 4 * (blocks - 1)
    for block in range(blocks):
        if block:
            store32(at + 4 * (block - 1), cursor - first)
        start = ends[block * BLOCK - 1]
        values, count = i32_at(gaps + 4 * start), ends[min(block * BLOCK + BLOCK, df) - 1] - start
        width = _rice_parameter(values, count)
        u8_at(cursor)[0] = width
        cursor = _write_unary(pack(cursor + 1, values, count, width), values, count, width)
    return cursor


@inline
def _open_block(entry: Entry, ends: int) -> tuple[int, int, int]:
    """Write the running sum of the block's frequencies; return k and the addresses of the low and unary bits."""
    sums = i32_at(ends)
    unpack_running_frequencies(entry, ends)
    sums[-1] = 0
    at = entry.positions + 4 * (block_count(entry.df) - 1)
    if entry.block:
        at += load32(entry.positions + 4 * (entry.block - 1))
    width = np.int64(u8_at(at)[0])
    return width, at + 1, at + 1 + packed_bytes(sums[block_size(entry) - 1], width)  # type: ignore[return-value]


@inline
def _skip_ones(unary: int, bit: int, ones: int) -> int:
    """The bit after the next `ones` ones."""
    if not ones:
        return bit
    while True:
        word = shift_right(load64(unary + (bit >> 3)), bit & 7)
        if count_ones(word) >= ones:
            break
        ones -= count_ones(word)
        bit = (bit | 7) + 57
    for span in (32, 16, 8, 4, 2, 1):
        inside = count_ones(word & ((1 << span) - 1))
        passed = (inside - ones) >> 63  # all ones if the sought one lies further on
        ones -= inside & passed
        bit += span & passed
        word = shift_right(word, span & passed)
    return bit + 1


@inline
def _read_gaps(block: Any, first: int, end: int, bit: int, total: int, out: Pointer) -> int:
    """Write the running sum, from `total`, of the block's gaps first:end, whose unary parts start at `bit`."""
    width, low_bits, unary = block
    origin, index = bit, first
    while index < end:
        word = shift_right(load64(unary + (origin >> 3)), origin & 7)
        for _ in range(min(count_ones(word), end - index)):
            one = origin + trailing_zeros(word)
            word &= word - 1
            total += ((one - bit) << width | unpack_one(low_bits, index, width)) + 1
            out[index - first] = total
            bit = one + 1
            index += 1
        origin = (origin | 7) + 57
    return bit


@helper
def read_occurrences(entry: Entry, low: int, high: int, out: int, scratch: int) -> int:
    """All occurrences in documents low:high, ascending; returns their number."""
    documents, ends = i32_at(scratch), i32_at(scratch + 4 * (BLOCK + 16))
    seek(entry, low)
    written = 0
    while True:
        unpack_documents(entry, scratch)
        block = _open_block(entry, scratch + 4 * (BLOCK + 16))
        first, end = place_in_block(scratch, low), place_in_block(scratch, high)
        start, sums = ends[first - 1], i64_at(out + 8 * written)
        count = ends[end - 1] - start
        _read_gaps(block, start, start + count, _skip_ones(block[2], 0, start), 0, sums)
        # A loop for each document would end at an unpredictable time. So mark where documents start, in the sums'
        # empty upper halves, and let one flat loop restart the positions there.
        for place in range(first, end):
            i32_at(out + 8 * (written + ends[place - 1] - start))[1] = documents[place] + 1
        origin = previous = 0
        for index in range(count):
            document, position = (sums[index] >> 32) - 1, sums[index] & POSITION_MASK
            origin = max(origin, (document << 32) - previous) if index else document << 32
            sums[index], previous = origin + position, position
        written += count
        if last_document(entry) >= high - 1:
            return written
        advance(entry)


@helper
def probe_occurrences(entry: Entry, wanted: Pointer, at: int, end: int, out: int, scratch: int) -> int:
    """The occurrences in the ascending documents wanted[at:end]; returns their number."""
    stride = 4 * (BLOCK + 16)
    ends, hits, places = i32_at(scratch + stride), i32_at(scratch + 2 * stride), i32_at(scratch + 3 * stride)
    written = 0
    while at < end:
        at, found = probe_block(entry, wanted, at, end, hits, places, scratch)
        if not found:
            continue
        block = _open_block(entry, scratch + stride)
        bit = passed = 0
        for hit in range(found):
            first = ends[places[hit] - 1]
            bit = _skip_ones(block[2], bit, first - passed)
            passed = ends[places[hit]]
            bit = _read_gaps(block, first, passed, bit, np.int64(wanted[hits[hit]]) << 32, i64_at(out + 8 * written))
            written += passed - first
    return written
