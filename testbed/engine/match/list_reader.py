"""A word's packed lists are read into arrays of postings or of occurrences."""

import threading
from typing import NamedTuple

import numpy as np

from testbed.engine.match.arrays import NO_DOCUMENTS, Postings, lower_bound, union_postings
from testbed.native.buffers import copy, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import Instance, structs_of
from testbed.storage.positions import OCCURRENCE_SLACK, PositionSpace, probe_occurrences, read_occurrences
from testbed.storage.postings import SLACK, PostingCursor, probe, read_range, rewind


class DocRange(NamedTuple):
    """These are the documents to look at: all of low:high, or only those that are listed."""

    low: int
    high: int
    only: np.ndarray | None = None


class Word(NamedTuple):
    """These are the lists that make up one query word, with upper bounds on its counts in this shard."""

    cursors: np.ndarray
    df: int
    cf: int
    is_union: bool = False  # A segment has more than one of the lists.


@inline
def _clip(cursor: PostingCursor, low: int, high: int, only: np.ndarray) -> tuple[int, int]:
    """Return the list's part of the range, as document numbers or, if `only` has any, as indexes into that."""
    if not cursor.df:
        return 0, 0
    rewind(cursor)
    low, high = max(low, cursor.low), min(high, cursor.high)
    if not len(only):
        return low, high
    wanted = ints_of(only)
    return lower_bound(wanted, 0, len(only), low), lower_bound(wanted, 0, len(only), high)


@kernel
def _postings(
    cursors: np.ndarray, scope: tuple[int, int, np.ndarray], out: np.ndarray, ends: np.ndarray, space: np.ndarray
) -> None:
    (low, high, only), count = scope, 0
    for index in range(len(cursors)):
        cursor = structs_of(cursors)[index]
        start, stop = _clip(cursor, low, high, only)
        documents, frequencies = ints_of(out[0]) + count, ints_of(out[1]) + count
        if start < stop and len(only):
            wanted = ints_of(only) + start
            found = probe(cursor, wanted, stop - start, documents, frequencies, structs_of(space)[0].block)
            for hit in range(found):
                documents[hit] = wanted[documents[hit]]
            count += found
        elif start < stop:
            first, end = read_range(cursor, start, stop, documents, frequencies)
            if first:
                copy(documents, documents + first, end - first)
                copy(frequencies, frequencies + first, end - first)
            count += end - first
        ends[index + 1] = count


@kernel
def _occurrences(cursors: np.ndarray, scope: tuple[int, int, np.ndarray], out: np.ndarray, space: np.ndarray) -> int:
    (low, high, only), count = scope, 0
    for index in range(len(cursors)):
        cursor, free = structs_of(cursors)[index], longs_of(out) + count
        start, stop = _clip(cursor, low, high, only)
        if start < stop and len(only):
            count += probe_occurrences(cursor, ints_of(only) + start, stop - start, free, structs_of(space)[0])
        elif start < stop:
            count += read_occurrences(cursor, start, stop, free, structs_of(space)[0])
    return count


def _for_kernel(scope: DocRange) -> tuple[int, int, np.ndarray]:
    if scope.only is None:
        return scope.low, scope.high, NO_DOCUMENTS
    return (scope.low, scope.high, scope.only) if len(scope.only) else (0, 0, NO_DOCUMENTS)


class ListReader(threading.local):
    """Each thread reads into one space of its own. Fresh memory for a common word would cost more than the reading."""

    def __init__(self) -> None:
        self._out = np.empty(0, np.int64)
        self.space = Instance(PositionSpace).array

    def room(self, count: int) -> np.ndarray:
        if len(self._out) < count:
            self._out = np.empty(count + count // 4, np.int64)
        return self._out[:count]

    def each_list(self, cursors: np.ndarray, df: int, scope: DocRange) -> tuple[Postings, np.ndarray]:
        """Return the lists' postings end to end, which last until the next call, and the offsets of each list's."""
        out, offsets = self.room(df + SLACK).view(np.int32).reshape(2, -1), np.zeros(len(cursors) + 1, np.int64)
        _postings(cursors, _for_kernel(scope), out, offsets, self.space)
        return Postings(out[0, : offsets[-1]], out[1, : offsets[-1]]), offsets

    def postings(self, word: Word, scope: DocRange) -> Postings:
        found, _ = self.each_list(word.cursors, word.df, scope)
        return union_postings(found) if word.is_union else Postings(found.documents.copy(), found.frequencies.copy())

    def occurrences(self, word: Word, scope: DocRange) -> np.ndarray:
        out = self.room(word.cf + OCCURRENCE_SLACK)
        found = out[: _occurrences(word.cursors, _for_kernel(scope), out, self.space)]
        return np.sort(found) if word.is_union else found.copy()
