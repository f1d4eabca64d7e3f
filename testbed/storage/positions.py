"""A term's word positions are Rice-coded, in one block for each block of its postings. This module reads them.

    where each block but the first starts, after this table     uint32 each
    each block: Rice parameter k                                uint8
                the low k bits of each (gap - 1)                bit-packed
                the rest of each, in unary                      that many zeros, then a one

Gaps start again with each document. Keeping the two parts of the code apart lets a reader jump to any document by
counting ones, and costs about two bits a position less than packing whole gaps.

A position is a slot of the document: each stretch of a field takes one empty slot and then one a word. So no phrase
can cross a field's end, and no word is at 0. An occurrence is `document << 32 | position`.
"""

from testbed.native.bit_operations import count_ones, shift_right, trailing_zeros
from testbed.native.buffers import Buffer, Bytes, Ints, Longs, as_ints, as_longs, fetch_ahead
from testbed.native.jit import helper, inline
from testbed.native.lanes import widen_and_add
from testbed.native.structs import Int32, Struct, room
from testbed.native.unpacking import places_of_ones
from testbed.storage.bits import packed_bytes, unpack_one
from testbed.storage.postings import (
    BLOCK,
    BlockSpace,
    PostingCursor,
    advance,
    block_count,
    block_size,
    last_document,
    place_in_block,
    probe_block,
    seek,
    unpack_documents,
    unpack_running_frequencies,
    unpack_running_sum,
)

POSITION_MASK = (1 << 32) - 1
OCCURRENCE_SLACK = 8  # The readers may write this many places past the last occurrence.
_GAPS_A_JUMP = 48  # This many gaps can be decoded in bulk for the cost of jumping to one document.
_MOST_IN_BULK = 1 << 13  # A block with more gaps than this is read one document at a time.
_PENDING = 32  # The cache misses of at least this many documents overlap.


class _Stop(Struct):
    """It names a document whose positions are to be read. They are the gaps first:end of their block."""

    document: Int32
    first: Int32
    end: Int32
    offset: Int32  # The block starts here in the term's positions.
    gaps: Int32  # This is the number in the whole block.
    stops: Int32  # For the first stop in a block, this is the number of stops there.


class PositionSpace(Struct):
    """This is scratch space for the readers of this module."""

    block: BlockSpace
    holders: int  # This many of the wanted documents had the term that was last probed.
    ends: Ints = room(16 + BLOCK + 32)
    hits: Ints = room(BLOCK + 16)
    places: Ints = room(BLOCK + 16)
    sums: Ints = room(16 + _MOST_IN_BULK + 32)
    ones: Ints = room(_MOST_IN_BULK + 96)
    stops: Buffer[_Stop] = room(_PENDING + BLOCK)


@inline
def _block_offset(cursor: PostingCursor) -> int:
    return 4 * (block_count(cursor.df) - 1) + (as_ints(cursor.positions)[cursor.block - 1] if cursor.block else 0)


@inline
def _parts(block: Bytes, gaps: int) -> tuple[int, Bytes, Bytes]:
    """Return a block's Rice parameter, its low bits and its unary bits."""
    return block[0], block + 1, block + (1 + packed_bytes(gaps, block[0]))


@inline
def _bits_from(unary: Bytes, bit: int) -> int:
    return shift_right(as_longs(unary + (bit >> 3))[0], bit & 7)


@inline
def _skip_ones(unary: Bytes, bit: int, ones: int) -> int:
    """Return the bit after the next `ones` ones."""
    if not ones:
        return bit
    while True:
        word = _bits_from(unary, bit)
        if count_ones(word) >= ones:
            break
        ones -= count_ones(word)
        bit = (bit | 7) + 57
    for span in (32, 16, 8, 4, 2, 1):
        inside = count_ones(word & ((1 << span) - 1))
        passed = (inside - ones) >> 63  # This is all ones if the sought one lies further on.
        ones -= inside & passed
        bit += span & passed
        word = shift_right(word, span & passed)
    return bit + 1


@inline
def _read_one_by_one(block: Bytes, stops: Buffer[_Stop], out: Longs) -> int:
    width, low_bits, unary = _parts(block, stops[0].gaps)
    written = bit = passed = 0
    for number in range(stops[0].stops):
        stop = stops[number]
        bit, passed, occurrence = _skip_ones(unary, bit, stop.first - passed), stop.end, stop.document << 32
        for index in range(stop.first, passed):
            one = bit
            while not _bits_from(unary, one):
                one = (one | 7) + 57
            one += trailing_zeros(_bits_from(unary, one))
            occurrence += ((one - bit) << width | unpack_one(low_bits, index, width)) + 1
            out[written], bit = occurrence, one + 1
            written += 1
    return written


@inline
def _sum_gaps(block: Bytes, gaps: int, count: int, sums: Ints, ones: Ints) -> None:
    """Write the running sum of the block's first `count` gaps, with a zero before it.

    The place of the i-th one, less i, is the sum of the unary parts so far. So no step waits for the one before.
    """
    width, low_bits, unary = _parts(block, gaps)
    unpack_running_sum(low_bits, width, count, sums, 0)
    found = word = 0
    while found < count:
        found += places_of_ones(as_longs(unary)[word], 64 * word, ones + found)
        word += 1
    for index in range(count):
        sums[index] += ones[index] - index << width
    sums[-1] = 0


@inline
def _read_in_bulk(block: Bytes, stops: Buffer[_Stop], out: Longs, space: PositionSpace) -> int:
    sums, written = space.sums + 16, 0
    _sum_gaps(block, stops[0].gaps, stops[stops[0].stops - 1].end, sums, space.ones)
    for number in range(stops[0].stops):
        first, end = stops[number].first, stops[number].end
        addend = stops[number].document << 32 | -sums[first - 1] & POSITION_MASK
        # Writing eight at a time, wanted or not, spares most documents a loop of unpredictable length.
        widen_and_add(sums + first, addend, out + written)
        done = 8
        while done < end - first:
            widen_and_add(sums + (first + done), addend, out + (written + done))
            done += 8
        written += end - first
    return written


@helper
def _read_stops(positions: Bytes, count: int, out: Longs, space: PositionSpace) -> int:
    stops, number, written = space.stops, 0, 0
    while number < count:
        stop = stops[number]
        width, low_bits, unary = _parts(positions + stop.offset, stop.gaps)
        fetch_ahead(low_bits + (stop.first * width >> 3))
        fetch_ahead(unary)
        fetch_ahead(unary + (stop.first >> 2))
        number += stop.stops
    number = 0
    while number < count:
        block, gaps = positions + stops[number].offset, stops[number + stops[number].stops - 1].end
        if gaps < min(_GAPS_A_JUMP * stops[number].stops, _MOST_IN_BULK):
            written += _read_in_bulk(block, stops + number, out + written, space)
        else:
            written += _read_one_by_one(block, stops + number, out + written)
        number += stops[number].stops
    return written


@inline
def _open_block(cursor: PostingCursor, count: int, stop: _Stop, space: PositionSpace) -> Ints:
    """Fill in the first of `count` stops in the cursor's block, and return the running sum of its frequencies."""
    ends = space.ends + 16
    stop.offset, stop.stops = _block_offset(cursor), count
    fetch_ahead(cursor.positions + stop.offset)
    unpack_running_frequencies(cursor, ends)
    ends[-1], stop.gaps = 0, ends[block_size(cursor) - 1]
    return ends


@inline
def _set_stop(stop: _Stop, document: int, ends: Ints, place: int) -> None:
    stop.document, stop.first, stop.end = document, ends[place - 1], ends[place]


@helper
def read_occurrences(cursor: PostingCursor, low: int, high: int, out: Longs, space: PositionSpace) -> int:
    """Write all the occurrences in documents low:high, ascending, and return their number."""
    documents, stops, written = space.block.documents, space.stops, 0
    seek(cursor, low)
    while True:
        unpack_documents(cursor, documents)
        first, end = place_in_block(documents, low), place_in_block(documents, high)
        if first < end:
            ends = _open_block(cursor, end - first, stops[0], space)
            for line in range(6):
                fetch_ahead(cursor.positions + (stops[0].offset + 256 + 64 * line))
            for place in range(first, end):
                _set_stop(stops[place - first], documents[place], ends, place)
            written += _read_stops(cursor.positions, end - first, out + written, space)
        if last_document(cursor) >= high - 1:
            return written
        advance(cursor)


@helper
def probe_occurrences(
    cursor: PostingCursor, wanted: Ints, count: int, out: Longs, space: PositionSpace, holders: Ints | None = None
) -> int:
    """Write the occurrences in the ascending documents `wanted`, and return their number.

    The indexes of the documents that have any are written to `holders`.
    """
    hits, places, stops = space.hits, space.places, space.stops
    at = written = pending = space.holders = 0
    while at < count:
        at, found = probe_block(cursor, wanted, at, count, hits, places, space.block)
        if found:
            ends = _open_block(cursor, found, stops[pending], space)
            for hit in range(found):
                _set_stop(stops[pending + hit], wanted[hits[hit]], ends, places[hit])
                if holders is not None:
                    holders[space.holders + hit] = hits[hit]
            pending, space.holders = pending + found, space.holders + found
        if pending >= _PENDING or at == count:
            written += _read_stops(cursor.positions, pending, out + written, space)
            pending = 0
    return written


@helper
def occurrences_of_postings(
    cursor: PostingCursor, unpacked: tuple[Ints, int], chosen: Ints, count: int, out: Longs, space: PositionSpace
) -> int:
    """Write the occurrences of some of a run of the term's own postings, which need no search. Return their number.

    `unpacked` is that run's documents, and the place of the first in its block.
    """
    (documents, first_place), stops = unpacked, space.stops
    at = written = pending = 0
    while at < count:
        seek(cursor, documents[chosen[at]])
        start, block = pending, first_place + chosen[at] >> 7
        ends = _open_block(cursor, 0, stops[start], space)
        while at < count and first_place + chosen[at] >> 7 == block:
            _set_stop(stops[pending], documents[chosen[at]], ends, first_place + chosen[at] & BLOCK - 1)
            at, pending = at + 1, pending + 1
        stops[start].stops = pending - start
        if pending >= _PENDING or at == count:
            written += _read_stops(cursor.positions, pending, out + written, space)
            pending = 0
    return written
