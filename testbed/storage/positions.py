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
from testbed.native.lanes import places_of_ones, unpack_sums, widen_and_add
from testbed.native.memory import (
    Pointer,
    bit_length,
    count_ones,
    i32_at,
    i64_at,
    load32,
    load64,
    prefetch,
    shift_right,
    store32,
    store64,
    trailing_zeros,
    u8_at,
)
from testbed.storage.bits import pack, packed_bytes, unpack_one
from testbed.storage.postings import (
    BLOCK,
    PROBE_INTS,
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
_GAPS_A_JUMP = 64  # that can be decoded in bulk for the cost of jumping to one document
_ENDS, _HITS, _PLACES, _SUMS = (4 * (PROBE_INTS + 16 + part * (BLOCK + 32)) for part in range(4))  # in the scratch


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
    for line in range(6):
        prefetch(at + 256 + 64 * line)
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
def _read_one(block: Any, first: int, end: int, bit: int, total: int, out: Pointer) -> int:
    """One document's positions, which are the block's gaps first:end, from their unary parts at `bit`."""
    width, low_bits, unary = block
    for index in range(first, end):
        one = bit
        while not load64(unary + (one >> 3)) >> (one & 7):
            one = (one | 7) + 57
        one += trailing_zeros(load64(unary + (one >> 3)) >> (one & 7))
        total += ((one - bit) << width | unpack_one(low_bits, index, width)) + 1
        out[index - first], bit = total, one + 1
    return bit


@helper
def _sum_gaps(block: Any, count: int, sums: int) -> None:
    """The running sum of the block's first gaps, with a zero before it. It needs twice that room.

    The place of the i-th one, less i, is the sum of the unary parts so far: no step waits for the one before.
    """
    width, low_bits, unary = block
    ones = sums + 4 * (count + 16)
    unpack_sums(low_bits, width, count, sums, 0)
    found = bit = 0
    while found < count:
        word = load64(unary + (bit >> 3))
        places_of_ones(word, bit, ones + 4 * found)
        found += count_ones(word)
        bit += 64
    for index in range(count):
        i32_at(sums)[index] += i32_at(ones)[index] - index << width
    i32_at(sums)[-1] = 0


@inline
def _emit(sums: int, first: int, end: int, document: int, out: int) -> None:
    """Writing eight at a time, wanted or not, spares most documents a loop of unpredictable length."""
    addend = np.int64(document) << 32 | -np.int64(i32_at(sums)[first - 1]) & POSITION_MASK
    widen_and_add(sums + 4 * first, addend, out)
    done = 8
    while done < end - first:
        widen_and_add(sums + 4 * (first + done), addend, out + 8 * done)
        done += 8


def scratch_ints(cf: int) -> int:
    """The most that the readers need for a term; they touch only the start. Their output needs 8 places of slack."""
    return _SUMS // 4 + 2 * cf + 128


@helper
def read_occurrences(entry: Entry, low: int, high: int, out: int, scratch: int) -> int:
    """All occurrences in documents low:high, ascending; returns their number."""
    documents, ends = i32_at(scratch), i32_at(scratch + _ENDS)
    seek(entry, low)
    written = 0
    while True:
        unpack_documents(entry, scratch)
        block = _open_block(entry, scratch + _ENDS)
        first, end = place_in_block(scratch, low), place_in_block(scratch, high)
        _sum_gaps(block, ends[end - 1], scratch + _SUMS)
        for place in range(first, end):
            _emit(scratch + _SUMS, ends[place - 1], ends[place], documents[place], out + 8 * written)
            written += ends[place] - ends[place - 1]
        if last_document(entry) >= high - 1:
            return written
        advance(entry)


@helper
def probe_occurrences(entry: Entry, wanted: Pointer, at: int, end: int, out: int, scratch: int) -> int:
    """The occurrences in the ascending documents wanted[at:end]; returns their number."""
    ends, hits, places = i32_at(scratch + _ENDS), i32_at(scratch + _HITS), i32_at(scratch + _PLACES)
    written = 0
    while at < end:
        at, found = probe_block(entry, wanted, at, end, hits, places, scratch)
        if not found:
            continue
        block = _open_block(entry, scratch + _ENDS)
        gaps = ends[places[found - 1]]
        in_bulk = gaps < _GAPS_A_JUMP * found
        if in_bulk:
            _sum_gaps(block, gaps, scratch + _SUMS)
        bit = passed = 0
        for hit in range(found):
            document, first, after = np.int64(wanted[hits[hit]]), ends[places[hit] - 1], ends[places[hit]]
            if in_bulk:
                _emit(scratch + _SUMS, first, after, document, out + 8 * written)
            else:
                bit = _skip_ones(block[2], bit, first - passed)
                bit, passed = _read_one(block, first, after, bit, document << 32, i64_at(out + 8 * written)), after
            written += after - first
    return written
