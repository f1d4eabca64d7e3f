"""A term's documents and frequencies, in blocks of 128.

    last document of each block but the final one      uint32 each
    bit widths of each block: documents, frequencies   uint8 each
    each block: document gaps - 1, frequencies - 1     bit-packed
    from 128 postings up, the frontier                 (uint8 tf, uint16 length) each, then their number as uint8

The frontier holds the (tf, length) pairs that no other posting beats on both, so it bounds any monotone model
without knowing it. A tf of 255 stands for the term's maximum, and lengths are capped: both only raise the bound.
"""

from typing import Any

import numpy as np

from testbed.native.jit import helper, inline
from testbed.native.lanes import count_below, unpack_counts, unpack_sums
from testbed.native.memory import Pointer, i32_at, load32, prefetch, store32, u8_at
from testbed.storage.bits import pack, packed_bytes, unpack_one, width_of

BLOCK = 128
NO_DOCUMENT = (1 << 31) - 1
FRONTIER_SIZE = 255
_MANY, _TABLE = 24, 1 << 12
PROBE_INTS = BLOCK + 16 + _TABLE // 4  # the scratch space of a probe
SLACK = PROBE_INTS + BLOCK  # what a buffer needs beyond its postings, for whole blocks or to serve as that scratch

# One term in one rank's stretch of one partition, with a cursor. Documents are numbered as the rank sees them:
# the stored number plus `base`. Those outside low:high belong to other ranks.
ENTRY = np.dtype(
    [(name, np.int64) for name in ("postings", "positions", "cursor")]
    + [(name, np.int32) for name in ("postings_bytes", "positions_bytes", "df", "cf", "max_tf")]
    + [(name, np.int32) for name in ("stretch", "base", "low", "high", "block")]
)
Entry = Any


@inline
def block_count(df: int) -> int:
    return (df + BLOCK - 1) >> 7


@helper
def write_postings(at: int, documents: int, ends: int, df: int, scratch: Pointer) -> int:
    """`documents` and `ends`, the running sums of the frequencies, are int32 arrays with -1 and 0 before them."""
    blocks = block_count(df)
    widths = u8_at(at + 4 * (blocks - 1))
    cursor = at + 6 * blocks - 4
    for block in range(blocks):
        count = min(BLOCK, df - block * BLOCK)
        if block < blocks - 1:
            store32(at + 4 * block, i32_at(documents)[block * BLOCK + BLOCK - 1])
        for stream in range(2):
            sums = i32_at((ends if stream else documents) + 4 * BLOCK * block)
            for index in range(count):
                scratch[index] = sums[index] - sums[index - 1] - 1
            width = width_of(scratch, count)
            widths[2 * block + stream] = width
            cursor = pack(cursor, scratch, count, width)
    return cursor


@helper
def write_frontier(at: int, documents: Pointer, ends: Pointer, df: int, lengths: Pointer, shortest: Pointer) -> int:
    if df < BLOCK:
        return at
    for tf in range(FRONTIER_SIZE + 1):
        shortest[tf] = NO_DOCUMENT
    for index in range(df):
        tf, length = min(ends[index] - ends[index - 1], FRONTIER_SIZE), min(lengths[documents[index]], 0xFFFF)
        if length < shortest[tf]:
            shortest[tf] = length
    pairs, best = 0, NO_DOCUMENT
    for tf in range(FRONTIER_SIZE, 0, -1):
        if shortest[tf] < best:
            best = shortest[tf]
            store32(at + 3 * pairs, tf | best << 8)
            pairs += 1
    u8_at(at)[3 * pairs] = pairs
    return at + 3 * pairs + 1


@inline
def read_frontier(entry: Entry, frequencies: Pointer, lengths: Pointer) -> int:
    if entry.df < BLOCK:
        frequencies[0], lengths[0] = entry.max_tf, 1
        return 1
    end = entry.postings + entry.postings_bytes - 1
    pairs = np.int64(u8_at(end)[0])
    for index in range(pairs):
        pair = load32(end - 3 * (index + 1))
        frequencies[index] = entry.max_tf if pair & 0xFF == FRONTIER_SIZE else pair & 0xFF
        lengths[index] = pair >> 8 & 0xFFFF
    return pairs  # type: ignore[return-value]


@inline
def rewind(entry: Entry) -> None:
    entry.block, entry.cursor = 0, entry.postings + 6 * block_count(entry.df) - 4


@inline
def _widths(entry: Entry) -> Pointer:
    return u8_at(entry.postings + 4 * (block_count(entry.df) - 1) + 2 * entry.block)


@inline
def last_document(entry: Entry) -> int:
    """Of the cursor's block. The final block is endless, so no seek runs past it."""
    if entry.block + 1 >= block_count(entry.df):
        return NO_DOCUMENT
    return entry.base + load32(entry.postings + 4 * entry.block)


@inline
def advance(entry: Entry) -> None:
    widths = _widths(entry)
    entry.cursor += BLOCK // 8 * (np.int64(widths[0]) + widths[1])
    entry.block += 1


@inline
def prefetch_cursor(entry: Entry) -> None:
    prefetch(entry.postings + 4 * entry.block)
    prefetch(entry.postings + 4 * block_count(entry.df) + 2 * entry.block)
    for line in range(4):
        prefetch(entry.cursor + 64 * line)


@inline
def seek(entry: Entry, document: int) -> None:
    while last_document(entry) < document:
        advance(entry)


@inline
def block_size(entry: Entry) -> int:
    return min(BLOCK, entry.df - entry.block * BLOCK)


@helper
def unpack_documents(entry: Entry, target: int) -> int:
    """The cursor's block; returns its size."""
    count = block_size(entry)
    for line in range(3):
        prefetch(entry.cursor + 512 + 64 * line)
    before = load32(entry.postings + 4 * (entry.block - 1)) if entry.block else -1
    unpack_sums(entry.cursor, _widths(entry)[0], count, target, entry.base + before)
    for index in range(count, BLOCK):
        i32_at(target)[index] = NO_DOCUMENT
    return count


@inline
def _frequencies(entry: Entry) -> tuple[int, int]:
    widths = _widths(entry)
    return entry.cursor + packed_bytes(block_size(entry), np.int64(widths[0])), np.int64(widths[1])  # type: ignore[return-value]


@helper
def unpack_frequencies(entry: Entry, target: int) -> None:
    address, width = _frequencies(entry)
    unpack_counts(address, width, block_size(entry), target)


@inline
def unpack_running_frequencies(entry: Entry, target: int) -> None:
    address, width = _frequencies(entry)
    unpack_sums(address, width, block_size(entry), target, 0)


@inline
def place_in_block(documents: int, document: int) -> int:
    block = i32_at(documents)
    quarter = 32 * (np.int64(block[31] < document) + (block[63] < document) + (block[95] < document))
    return quarter + count_below(documents + 4 * quarter, document)


@helper
def read_range(entry: Entry, low: int, high: int, documents: int, frequencies: int) -> tuple[int, int]:
    """Unpack the blocks that cover documents low:high, and return the part of the buffers that holds those.

    The cursor stays on the last block read.
    """
    seek(entry, low)
    done = 0
    while True:
        unpack_documents(entry, documents + 4 * done)
        unpack_frequencies(entry, frequencies + 4 * done)
        if last_document(entry) >= high - 1:
            return place_in_block(documents, low), done + place_in_block(documents + 4 * done, high)
        advance(entry)
        done += BLOCK


@helper
def probe_block(entry: Entry, wanted: Pointer, at: int, end: int, hits: Pointer, places: Pointer, block: int) -> Any:
    """Look for wanted[at] and its successors in the one block that could hold it, unpacked in the scratch at `block`.

    Writes each hit's index in `wanted` and place in the block. Returns the next index to look for and the hit count.
    """
    seek(entry, wanted[at])
    unpack_documents(entry, block)
    i32_at(block)[BLOCK] = NO_DOCUMENT  # where a search ends for a document beyond a final block that is full
    documents, table, last, found = i32_at(block), u8_at(block + 4 * BLOCK + 64), last_document(entry), 0
    # For many at once, a table of places is quicker than searching. What it holds from before does no harm.
    tabled = at + _MANY < end and wanted[at + _MANY] <= last and documents[BLOCK - 1] - documents[0] < _TABLE
    if tabled:
        for place in range(BLOCK):
            table[documents[place] & _TABLE - 1] = place
    while at < end and wanted[at] <= last:
        place = table[wanted[at] & _TABLE - 1] & BLOCK - 1 if tabled else place_in_block(block, wanted[at])
        hits[found], places[found] = at, place
        found += documents[place] == wanted[at]
        at += 1
    return at, found


@helper
def probe(entry: Entry, wanted: Pointer, at: int, end: int, hits: int, frequencies: int, block: int) -> int:
    """Which of the ascending documents wanted[at:end] hold the term, and how often. Returns their number."""
    total = 0
    while at < end:
        places = i32_at(frequencies + 4 * total)
        at, found = probe_block(entry, wanted, at, end, i32_at(hits + 4 * total), places, block)
        address, width = _frequencies(entry)
        for hit in range(found):
            places[hit] = unpack_one(address, places[hit], width) + 1
        total += found
    return total
