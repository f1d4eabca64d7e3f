"""Traversals that turn a word's packed lists into arrays."""

from typing import NamedTuple

import numpy as np

from testbed.engine.arrays import NO_DOCUMENTS, Postings, lower_bound, united
from testbed.native.jit import inline, kernel
from testbed.native.memory import address_of, copy_bytes, i32_at
from testbed.storage.positions import probe_occurrences, read_occurrences, scratch_ints
from testbed.storage.postings import PROBE_INTS, SLACK, Entry, probe, read_range, rewind


class Scope(NamedTuple):
    """The documents to look at: all of low:high, or only those listed."""

    low: int
    high: int
    only: np.ndarray | None = None


class Word(NamedTuple):
    """The lexicon entries that make up one query word, with upper bounds on its counts in this shard."""

    entries: np.ndarray
    df: int
    cf: int
    united: bool = False  # more than one entry to a stretch


@inline
def _clip(entry: Entry, low: int, high: int, only: np.ndarray) -> tuple[int, int]:
    """The entry's part of the scope: as document numbers, or as indexes into `only` if that has any."""
    if not entry.df:
        return 0, 0
    rewind(entry)
    low, high = max(low, entry.low), min(high, entry.high)
    if not len(only):
        return low, high
    wanted = i32_at(address_of(only))
    return lower_bound(wanted, 0, len(only), low), lower_bound(wanted, 0, len(only), high)


@kernel
def _postings(entries: np.ndarray, low: int, high: int, only: np.ndarray, out: np.ndarray, ends: np.ndarray) -> None:
    count = 0
    for index in range(len(entries)):
        start, stop = _clip(entries[index], low, high, only)
        documents, frequencies = address_of(out[0]) + 4 * count, address_of(out[1]) + 4 * count
        if start < stop and len(only):
            wanted, block = i32_at(address_of(only)), address_of(out[1]) + 4 * (out.shape[1] - PROBE_INTS)
            found = probe(entries[index], wanted, start, stop, documents, frequencies, block)
            for hit in range(found):
                i32_at(documents)[hit] = wanted[i32_at(documents)[hit]]
            count += found
        elif start < stop:
            first, end = read_range(entries[index], start, stop, documents, frequencies)
            if first:
                copy_bytes(documents, documents + 4 * first, 4 * (end - first))
                copy_bytes(frequencies, frequencies + 4 * first, 4 * (end - first))
            count += end - first
        ends[index + 1] = count


@kernel
def _occurrences(entries: np.ndarray, low: int, high: int, only: np.ndarray, space: np.ndarray, start: int) -> int:
    """Writes from `start`; the space before that is scratch."""
    scratch, count = address_of(space), start
    for index in range(len(entries)):
        first, stop = _clip(entries[index], low, high, only)
        out = scratch + 8 * count
        if first < stop and len(only):
            count += probe_occurrences(entries[index], i32_at(address_of(only)), first, stop, out, scratch)
        elif first < stop:
            count += read_occurrences(entries[index], first, stop, out, scratch)
    return count


class ListReader:
    """Reads into one reusable space: fresh memory for a common word's worst case would cost more than the reading."""

    def __init__(self) -> None:
        self._space = np.empty(0, np.int64)

    def _room(self, count: int) -> np.ndarray:
        if len(self._space) < count:
            self._space = np.empty(2 * count, np.int64)
        return self._space[:count]

    def each_entry(self, entries: np.ndarray, df: int, scope: Scope) -> tuple[Postings, np.ndarray]:
        """The entries' postings end to end, valid until the next call, and the offsets of each entry's."""
        out, offsets = (
            self._room(df + SLACK + PROBE_INTS).view(np.int32).reshape(2, -1),
            np.zeros(len(entries) + 1, np.int64),
        )
        if scope.only is None or len(scope.only):
            _postings(entries, scope.low, scope.high, NO_DOCUMENTS if scope.only is None else scope.only, out, offsets)
        return Postings(out[0, : offsets[-1]], out[1, : offsets[-1]]), offsets

    def postings(self, word: Word, scope: Scope) -> Postings:
        found, _ = self.each_entry(word.entries, word.df, scope)
        return united(found) if word.united else Postings(found.documents.copy(), found.frequencies.copy())

    def occurrences(self, word: Word, scope: Scope) -> np.ndarray:
        start = end = scratch_ints(word.cf) // 2 + 1
        space = self._room(start + word.cf + 8)
        if scope.only is None or len(scope.only):
            only = NO_DOCUMENTS if scope.only is None else scope.only
            end = _occurrences(word.entries, scope.low, scope.high, only, space, start)
        return np.sort(space[start:end]) if word.united else space[start:end].copy()
