"""There is no forward index, so one pass over all the postings finds the terms of some wanted documents."""

from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.arrays import lower_bound
from testbed.native.buffers import Longs, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import structs_of
from testbed.storage.postings import (
    SLACK,
    BlockSpace,
    PostingCursor,
    advance,
    last_document,
    probe,
    rewind,
    seek,
    unpack_documents,
    unpack_frequencies,
)
from testbed.storage.weights import add_codes
from testbed.strings import offsets_of

_PROBE_COST = 24  # Probing for one wanted document costs as much as reading this many postings.


class _Wanted(NamedTuple):
    documents: np.ndarray  # These are ascending, as int32.
    mask: np.ndarray  # Each document of the shard has a bit, so that a segment's fit in the first cache.
    cursors: np.ndarray  # Each document's next cell goes here.
    columns: np.ndarray
    counts: np.ndarray


@inline
def _scan(cursor: PostingCursor, mask: Longs, low: int, high: int, scratch: np.ndarray) -> int:
    """Find the wanted documents in one list. Most blocks hold none, so their frequencies stay packed."""
    documents, counts = ints_of(scratch[0]), ints_of(scratch[1])
    block, found = ints_of(scratch[2]), 0
    seek(cursor, low)
    while True:
        start, end, before = 0, unpack_documents(cursor, block), found
        while start < end and block[start] < low:
            start += 1
        while start < end and block[end - 1] >= high:
            end -= 1
        for place in range(start, end):  # A branch here would be mispredicted at every wanted document.
            counts[found] = place
            found += mask[block[place] >> 6] >> (block[place] & 63) & 1
        if found > before:
            for hit in range(before, found):
                documents[hit] = block[counts[hit]]
            unpack_frequencies(cursor, block)
            for hit in range(before, found):
                counts[hit] = block[counts[hit]]
        if last_document(cursor) >= high - 1:
            return found
        advance(cursor)


@inline
def _wanted_postings(
    cursor: PostingCursor, wanted: _Wanted, first: int, end: int, scratch: np.ndarray, space: BlockSpace
) -> int:
    documents = ints_of(wanted.documents)
    rewind(cursor)
    if cursor.df <= (end - first) * _PROBE_COST:
        return _scan(cursor, longs_of(wanted.mask), documents[first], documents[end - 1] + 1, scratch)
    hits = ints_of(scratch[0])
    found = probe(cursor, documents + first, end - first, hits, ints_of(scratch[1]), space)
    for hit in range(found):
        hits[hit] = documents[first + hits[hit]]
    return found


@kernel
def _sift(
    lists: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    wanted: _Wanted,
    scratch: np.ndarray,
    space: np.ndarray,
) -> None:
    documents, cursors, block = ints_of(wanted.documents), structs_of(lists), structs_of(space)[0].block
    first = lower_bound(documents, 0, len(wanted.documents), cursors[0].low)
    end = lower_bound(documents, first, len(wanted.documents), cursors[0].high)
    for term in range(len(columns) if first < end else 0):
        column = columns[term]
        for index in range(starts[term], starts[term + 1] if column >= 0 else 0):
            for hit in range(_wanted_postings(cursors[index], wanted, first, end, scratch, block)):
                document = np.uint64(scratch[0, hit])
                cell = np.uint64(wanted.cursors[document])
                if index > starts[term] and wanted.columns[cell - np.uint64(1)] == column:
                    # This list is another form of the same term.
                    wanted.counts[cell - np.uint64(1)] = add_codes(wanted.counts[cell - np.uint64(1)], scratch[1, hit])
                else:
                    wanted.columns[cell], wanted.counts[cell] = column, scratch[1, hit]
                    wanted.cursors[document] += 1


@kernel
def _close_gaps(cells: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        for place in range(offsets[row + 1] - offsets[row]):
            cells[np.uint64(offsets[row] + place)] = cells[np.uint64(starts[row] + place)]


def local_cells(
    corpus: Corpus, documents: np.ndarray, columns: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the offsets, columns and counts of this rank's documents, given by their ascending numbers in its shard.

    `columns` numbers the terms of each of the corpus's term lists, as int32; -1 leaves a term out.
    """
    shard = corpus.shard
    # A document has at most as many terms as words. An empty cell before each keeps the rows apart.
    bounds = offsets_of(shard.sizes[documents] + 1)
    starts, cells = bounds[:-1] + 1, (np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.int32))
    mask = np.zeros(shard.size // 64 + 1, np.int64)
    np.bitwise_or.at(mask, documents >> 6, np.int64(1) << (documents & 63))
    wanted = _Wanted(documents.astype(np.int32), mask, np.empty(shard.size, np.int64), *cells)
    wanted.cursors[documents], wanted.columns[starts - 1] = starts, -1
    scratch = np.empty((3, len(documents) + SLACK), np.int32)
    for (terms, cursors, term_starts), numbers in zip(corpus.term_lists, columns, strict=True):
        if terms.size:
            _sift(shard.verify_lists(cursors), term_starts, numbers, wanted, scratch, corpus.reader.space)
    offsets = offsets_of(wanted.cursors[documents] - starts)
    for array in cells:
        _close_gaps(array, starts, offsets)
    return offsets, wanted.columns[: offsets[-1]], shard.decode(wanted.counts[: offsets[-1]])
