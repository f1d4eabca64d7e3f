"""Each query node's cf, df and maximum tf are counted on each rank, and then all-reduced.

They are counted as integers. If the collection has fractions, cf is in units and the maximum is a float's code.
"""

import threading

import numpy as np

from testbed.engine.match.arrays import Postings
from testbed.machine.world import world
from testbed.native.buffers import Bytes, Ints, bytes_of, ints_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import structs_of
from testbed.storage.postings import SLACK, PostingCursor, read_range, rewind
from testbed.storage.shard import Shard
from testbed.storage.weights import FIRST_FLOAT, UNITS, codes_of, float_code, total_of, units_of, weights_of

CF, DF, MAX_TF = range(3)
_STEP = 1 << 13  # This many documents are traversed at a time.


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.array = np.empty((2, _STEP + SLACK), np.int32)


_scratch = _Scratch()


@inline
def tally(documents: Ints, codes: Ints, count: int, live: Bytes, fractional: bool) -> tuple[int, int, int]:
    """Return the counts of the live documents among some postings."""
    cf = df = max_tf = 0
    for index in range(0 if fractional else count):
        alive = live[documents[index]]
        tf = codes[index] & -alive
        cf, df, max_tf = cf + tf, df + alive, max(max_tf, tf)
    for index in range(count if fractional else 0):
        if live[documents[index]]:
            cf, df, max_tf = cf + units_of(codes[index]), df + 1, max(max_tf, float_code(codes[index]))
    return cf, df, max_tf


@inline
def _traverse(cursor: PostingCursor, live: Bytes, scratch: np.ndarray, fractional: bool) -> tuple[int, int, int]:
    documents, frequencies = ints_of(scratch[0]), ints_of(scratch[1])
    cf = df = max_tf = 0
    step = _STEP if cursor.df > _STEP else cursor.high
    for low in range(cursor.low, cursor.high, step):
        first, end = read_range(cursor, low, min(low + step, cursor.high), documents, frequencies)
        more = tally(documents + first, frequencies + first, end - first, live, fractional)
        cf, df, max_tf = cf + more[CF], df + more[DF], max(max_tf, more[MAX_TF])
    rewind(cursor)
    return cf, df, max_tf


@kernel
def _count_words(
    cursors: np.ndarray, traverse: np.ndarray, live: np.ndarray, scratch: np.ndarray, out: np.ndarray, fractional: bool
) -> None:
    """A partition's stored counts are a short cut, taken by the one rank that has its first document."""
    for word in range(len(cursors)):
        out[word, CF] = out[word, DF] = out[word, MAX_TF] = 0
        for segment in range(len(traverse)):
            cursor = structs_of(cursors)[word * len(traverse) + segment]
            cf = df = max_tf = 0
            if cursor.df and traverse[segment]:
                cf, df, max_tf = _traverse(cursor, bytes_of(live), scratch, fractional)
            elif cursor.df and cursor.low == cursor.base:
                cf, df, max_tf = cursor.cf, cursor.df, cursor.max_tf
                if fractional and max_tf < FIRST_FLOAT:
                    cf, max_tf = cf * UNITS, float_code(max_tf)
            out[word, CF] += cf
            out[word, DF] += df
            out[word, MAX_TF] = max(out[word, MAX_TF], max_tf)


def word_counts(shard: Shard, cursors: np.ndarray) -> np.ndarray:
    """Return this rank's counts for each row of cursors."""
    counts = np.empty((len(cursors), 3), np.int64)
    _count_words(cursors, shard.has_deletions, shard.live, _scratch.array, counts, shard.is_fractional)
    return counts


def counts_of(postings: Postings, shard: Shard) -> tuple[int, int, int]:
    codes = postings.frequencies[shard.live.take(postings.documents)]
    if shard.is_fractional:
        codes = codes_of(weights_of(codes), True)
    return total_of(codes, shard.is_fractional), len(codes), int(codes.max(initial=0))


def decode_counts(counts: np.ndarray, shard: Shard) -> np.ndarray:
    """Return counts that need no more adding as numbers, which are floats if the collection has any fraction."""
    if not shard.is_fractional:
        return counts
    return np.column_stack([counts[:, CF] / UNITS, counts[:, DF], weights_of(counts[:, MAX_TF])])


def seen_once(counts: np.ndarray) -> np.ndarray:
    """A term that training never saw counts as seen once."""
    return np.where(counts > 0, counts, 1)


def all_reduce_counts(counts: np.ndarray, shard: Shard) -> np.ndarray:
    ranks = world()
    if ranks.size > 1:
        sums = ranks.sum(np.ascontiguousarray(counts[:, :MAX_TF]))
        counts = np.column_stack([sums, ranks.maximum(counts[:, MAX_TF])])
    return decode_counts(counts, shard)
