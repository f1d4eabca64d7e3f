"""Each query node's cf, df and maximum tf: counted on each rank, then all-reduced."""

import threading

import numpy as np

from testbed.engine.match.arrays import Postings
from testbed.machine.world import world
from testbed.native.buffers import Bytes, bytes_of, ints_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import structs_of
from testbed.storage.postings import SLACK, PostingCursor, read_range, rewind
from testbed.storage.shard import Shard

CF, DF, MAX_TF = range(3)
_STEP = 1 << 13  # This many documents are traversed at a time.


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.array = np.empty((2, _STEP + SLACK), np.int32)


_scratch = _Scratch()


@inline
def _traverse(cursor: PostingCursor, live: Bytes, scratch: np.ndarray) -> tuple[int, int, int]:
    documents, frequencies = ints_of(scratch[0]), ints_of(scratch[1])
    cf = df = max_tf = 0
    step = _STEP if cursor.df > _STEP else cursor.high
    for low in range(cursor.low, cursor.high, step):
        first, end = read_range(cursor, low, min(low + step, cursor.high), documents, frequencies)
        for index in range(first, end):
            alive = live[documents[index]]
            tf = frequencies[index] & -alive
            cf, df, max_tf = cf + tf, df + alive, max(max_tf, tf)
    rewind(cursor)
    return cf, df, max_tf


@kernel
def _count_words(
    cursors: np.ndarray, traverse: np.ndarray, live: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """A partition's stored counts are a short cut, taken by the one rank that has its first document."""
    for word in range(len(cursors)):
        out[word, CF] = out[word, DF] = out[word, MAX_TF] = 0
        for segment in range(len(traverse)):
            cursor = structs_of(cursors)[word * len(traverse) + segment]
            cf = df = max_tf = 0
            if cursor.df and traverse[segment]:
                cf, df, max_tf = _traverse(cursor, bytes_of(live), scratch)
            elif cursor.df and cursor.low == cursor.base:
                cf, df, max_tf = cursor.cf, cursor.df, cursor.max_tf
            out[word, CF] += cf
            out[word, DF] += df
            out[word, MAX_TF] = max(out[word, MAX_TF], max_tf)


def word_counts(shard: Shard, cursors: np.ndarray) -> np.ndarray:
    """Return this rank's counts for each row of cursors."""
    counts = np.empty((len(cursors), 3), np.int64)
    _count_words(cursors, shard.has_deletions, shard.live, _scratch.array, counts)
    return counts


def counts_of(postings: Postings, live: np.ndarray) -> tuple[int, int, int]:
    frequencies = postings.frequencies[live.take(postings.documents)]
    return int(frequencies.sum()), len(frequencies), int(frequencies.max(initial=0))


def all_reduce_counts(counts: np.ndarray) -> np.ndarray:
    ranks = world()
    if ranks.size == 1:
        return counts
    return np.column_stack([ranks.sum(np.ascontiguousarray(counts[:, :MAX_TF])), ranks.maximum(counts[:, MAX_TF])])
