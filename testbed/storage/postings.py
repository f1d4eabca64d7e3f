"""A term's documents and frequencies are stored in blocks of 128. This module reads them.

    last document of each block but the final one      uint32 each
    for each block: its documents' form, a tf's bits   uint8 each
    each block: its documents, then frequencies - 1    as below, bit-packed

A form below 128 is the bit width of the packed gaps - 1. From 128 up, the documents are a bitmap of (form - 128) × 2
bytes, whose first bit stands for the document after the previous block's last. The final block is never a bitmap.

A side list (`side_lists.py`) may follow. Format 1 has no bitmaps, and ends a long list with bytes that
are no longer read. So this module reads both formats.
"""

from testbed.native.bit_operations import count_ones, shift_right
from testbed.native.buffers import Bytes, Ints, as_ints, as_longs, fetch_ahead
from testbed.native.jit import helper, inline
from testbed.native.lanes import count_below
from testbed.native.structs import Int32, Struct, room
from testbed.native.unpacking import WIDEST, expand_bytes, places_of_ones, unpack_bytes, unpack_counts, unpack_sums
from testbed.storage.bits import packed_bytes, unpack_one

BLOCK = 128
BITMAP = 128
LONGEST_BITMAP = 16 * 127  # This counts documents.
NO_DOCUMENT = (1 << 31) - 1
SLACK = 2 * BLOCK + 96  # A buffer needs this many places beyond its postings, as whole blocks are unpacked.
LARGE_COUNT = 255  # As a byte, this stands for any frequency from here up.
_MANY, _TABLE = 16, 1 << 12


class PostingCursor(Struct):
    """It reads one term in one segment. The rank's number for a document is the stored one plus `base`."""

    postings: Bytes
    positions: Bytes
    cf: int  # This is in units if the partition has fractions.
    postings_bytes: Int32
    positions_bytes: Int32
    df: Int32
    max_tf: Int32  # This is a code, as each frequency is (`weights.py`).
    segment: Int32
    stored: Int32  # The partition has this many documents.
    base: Int32
    low: Int32  # Documents outside low:high belong to other ranks.
    high: Int32
    block: Int32
    offset: Int32  # The block starts here in `postings`.


class BlockSpace(Struct):
    """This is scratch space to unpack and search one block."""

    documents: Ints = room(BLOCK + 96)
    counts: Bytes = room(BLOCK + 64)
    places: Bytes = room(_TABLE)


@inline
def block_count(df: int) -> int:
    return (df + BLOCK - 1) >> 7


@inline
def rewind(cursor: PostingCursor) -> None:
    cursor.block, cursor.offset = 0, 6 * block_count(cursor.df) - 4


@inline
def _header(cursor: PostingCursor) -> Bytes:
    return cursor.postings + (4 * (block_count(cursor.df) - 1) + 2 * cursor.block)


@inline
def is_bitmap(cursor: PostingCursor) -> bool:
    return _header(cursor)[0] >= BITMAP


@inline
def block_size(cursor: PostingCursor) -> int:
    return min(BLOCK, cursor.df - cursor.block * BLOCK)


@inline
def block_start(cursor: PostingCursor) -> int:
    """Return the least document that the cursor's block could hold."""
    return cursor.base + (as_ints(cursor.postings)[cursor.block - 1] + 1 if cursor.block else 0)


@inline
def last_document(cursor: PostingCursor) -> int:
    """Return the last document of the cursor's block. The final block is endless, so no seek runs past it."""
    if cursor.block + 1 >= block_count(cursor.df):
        return NO_DOCUMENT
    return cursor.base + as_ints(cursor.postings)[cursor.block]


@inline
def _document_bytes(form: int, count: int) -> int:
    return 2 * (form - BITMAP) if form >= BITMAP else packed_bytes(count, form)


@inline
def advance(cursor: PostingCursor) -> None:
    header = _header(cursor)
    cursor.offset += _document_bytes(header[0], BLOCK) + packed_bytes(BLOCK, header[1])
    cursor.block += 1


@inline
def seek(cursor: PostingCursor, document: int) -> None:
    """Move on to the one block that could hold the document."""
    lasts, final, block, offset = as_ints(cursor.postings), block_count(cursor.df) - 1, cursor.block, cursor.offset
    headers, stored = cursor.postings + 4 * final, document - cursor.base
    while block < final and lasts[block] < stored:
        offset += _document_bytes(headers[2 * block], BLOCK) + packed_bytes(BLOCK, headers[2 * block + 1])
        block += 1
    cursor.block, cursor.offset = block, offset


@inline
def prefetch_block(cursor: PostingCursor) -> None:
    fetch_ahead(cursor.postings + 4 * cursor.block)
    fetch_ahead(_header(cursor))
    for line in range(4):
        fetch_ahead(cursor.postings + (cursor.offset + 64 * line))


@inline
def _prefetch_later_blocks(cursor: PostingCursor) -> None:
    for line in range(3):
        fetch_ahead(cursor.postings + (cursor.offset + 512 + 64 * line))


@helper
def unpack_running_sum(source: Bytes, width: int, count: int, target: Ints, start: int) -> None:
    """Write the running sum, from `start`, of packed values that are each one less than they stand for."""
    if width <= WIDEST:
        unpack_sums(source, width, count, target, start)
        return
    for index in range(count):
        start += unpack_one(source, index, width) + 1
        target[index] = start


@helper
def unpack_documents(cursor: PostingCursor, target: Ints) -> int:
    """Unpack the documents of the cursor's block, fill it up with NO_DOCUMENT, and return their number."""
    source, form, count = cursor.postings + cursor.offset, _header(cursor)[0], block_size(cursor)
    _prefetch_later_blocks(cursor)
    if form >= BITMAP:
        found, start = 0, block_start(cursor)
        for word in range(form - BITMAP + 3 >> 2):
            found += places_of_ones(as_longs(source)[word], start + 64 * word, target + found)
    else:
        unpack_running_sum(source, form, count, target, block_start(cursor) - 1)
    for index in range(count, BLOCK):
        target[index] = NO_DOCUMENT
    return count


@inline
def _frequencies(cursor: PostingCursor) -> tuple[Bytes, int]:
    header = _header(cursor)
    return cursor.postings + (cursor.offset + _document_bytes(header[0], block_size(cursor))), header[1]


@inline
def list_bytes(cursor: PostingCursor) -> int:
    """Return the size of the whole list, and leave the cursor at its final block."""
    rewind(cursor)
    seek(cursor, NO_DOCUMENT + cursor.base)
    header, count = _header(cursor), block_size(cursor)
    return cursor.offset + packed_bytes(count, header[0]) + packed_bytes(count, header[1])


@helper
def unpack_frequencies(cursor: PostingCursor, target: Ints) -> None:
    source, width = _frequencies(cursor)
    if width <= WIDEST:
        unpack_counts(source, width, block_size(cursor), target)
        return
    for index in range(block_size(cursor)):
        target[index] = unpack_one(source, index, width) + 1


@inline
def unpack_running_frequencies(cursor: PostingCursor, target: Ints) -> None:
    source, width = _frequencies(cursor)
    unpack_running_sum(source, width, block_size(cursor), target, 0)


@helper
def unpack_small_counts(cursor: PostingCursor, target: Bytes) -> None:
    """Unpack the block's frequencies as bytes, with LARGE_COUNT for any that is too large."""
    source, width = _frequencies(cursor)
    if width < 8:
        unpack_bytes(source, width, block_size(cursor), target)
        return
    for index in range(block_size(cursor)):
        target[index] = min(unpack_one(source, index, width) + 1, LARGE_COUNT)


@inline
def expand_bitmap(cursor: PostingCursor, counts: Bytes, target: Bytes) -> None:
    """Write a byte for each document of a bitmap block, from `block_start`: its count, or zero if it is absent."""
    bits = cursor.postings + cursor.offset
    _prefetch_later_blocks(cursor)
    for pair in range(_header(cursor)[0] - BITMAP):
        counts += expand_bytes(bits[2 * pair], counts, target + 16 * pair)
        counts += expand_bytes(bits[2 * pair + 1], counts, target + (16 * pair + 8))


@inline
def place_in_block(documents: Ints, document: int) -> int:
    """Count the documents of an unpacked block that come before this one."""
    quarter = 32 * (int(documents[31] < document) + int(documents[63] < document) + int(documents[95] < document))
    return quarter + count_below(documents + quarter, document)


@helper
def read_range(cursor: PostingCursor, low: int, high: int, documents: Ints, frequencies: Ints) -> tuple[int, int]:
    """Unpack the blocks that cover documents low:high, and return the part of the buffers that holds those."""
    seek(cursor, low)
    done = 0
    while True:
        unpack_documents(cursor, documents + done)
        unpack_frequencies(cursor, frequencies + done)
        if last_document(cursor) >= high - 1:
            return place_in_block(documents, low), done + place_in_block(documents + done, high)
        advance(cursor)
        done += BLOCK


@inline
def _probe_bitmap(
    cursor: PostingCursor, wanted: Ints, at: int, end: int, hits: Ints, places: Ints, before: Ints
) -> tuple[int, int]:
    words, start, last = as_longs(cursor.postings + cursor.offset), block_start(cursor), last_document(cursor)
    found = ones = 0
    for word in range((last - start >> 6) + 1):
        before[word] = ones
        ones += count_ones(words[word])
    while at < end and wanted[at] <= last:
        bit = wanted[at] - start
        up_to_here = words[bit >> 6] << 63 - (bit & 63)
        hits[found], places[found] = at, before[bit >> 6] + count_ones(up_to_here) - 1
        found += shift_right(up_to_here, 63)
        at += 1
    return at, found


@helper
def probe_block(
    cursor: PostingCursor, wanted: Ints, at: int, end: int, hits: Ints, places: Ints, space: BlockSpace
) -> tuple[int, int]:
    """Look for wanted[at] and its successors in the one block that could hold it.

    Write each hit's index in `wanted` and its place in the block. Return the next index and the number of hits.
    """
    seek(cursor, wanted[at])
    if is_bitmap(cursor):
        return _probe_bitmap(cursor, wanted, at, end, hits, places, space.documents)
    documents, table, last, found = space.documents, space.places, last_document(cursor), 0
    unpack_documents(cursor, documents)
    documents[BLOCK] = NO_DOCUMENT  # A search ends here for a document beyond a final block that is full.
    # For many at once, a table of places is quicker than searching. What it holds from before does no harm.
    tabled = at + _MANY < end and wanted[at + _MANY] <= last and documents[BLOCK - 1] - documents[0] < _TABLE
    if tabled:
        for place in range(BLOCK):
            table[documents[place] & _TABLE - 1] = place
    while at < end and wanted[at] <= last:
        place = table[wanted[at] & _TABLE - 1] & BLOCK - 1 if tabled else place_in_block(documents, wanted[at])
        hits[found], places[found] = at, place
        found += documents[place] == wanted[at]
        at += 1
    return at, found


@helper
def probe(cursor: PostingCursor, wanted: Ints, count: int, hits: Ints, frequencies: Ints, space: BlockSpace) -> int:
    """Find which of the ascending documents hold the term. Write their indexes and frequencies; return their number."""
    at = total = 0
    while at < count:
        places = frequencies + total
        at, found = probe_block(cursor, wanted, at, count, hits + total, places, space)
        source, width = _frequencies(cursor)
        for hit in range(found):
            places[hit] = unpack_one(source, places[hit], width) + 1
        total += found
    return total
