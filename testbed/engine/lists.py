"""Traversals that turn packed lists into arrays, and the few operations on those arrays that NumPy lacks."""

from typing import NamedTuple

import numpy as np

from testbed.native.jit import helper, inline, kernel
from testbed.native.memory import Pointer, address_of, copy_bytes, i32_at
from testbed.storage.positions import POSITION_MASK, SCRATCH_INTS, probe_occurrences, read_occurrences
from testbed.storage.postings import SLACK, Entry, probe, read_range, rewind

NO_DOCUMENTS = np.zeros(0, np.int32)
_NO_WEIGHTS = np.zeros(0, np.float64)


class Postings(NamedTuple):
    documents: np.ndarray  # int32, ascending
    frequencies: np.ndarray

    def where(self, keep: np.ndarray) -> "Postings":
        return Postings(self.documents[keep], self.frequencies[keep])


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


@helper
def lower_bound(values: Pointer, low: int, high: int, limit: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < limit:
            low = middle + 1
        else:
            high = middle
    return low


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
            wanted, block = i32_at(address_of(only)), address_of(out[1]) + 4 * (out.shape[1] - SLACK)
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
def _occurrences(entries: np.ndarray, low: int, high: int, only: np.ndarray, space: np.ndarray) -> int:
    """The first SCRATCH_INTS of the space are scratch."""
    scratch, count = address_of(space), SCRATCH_INTS
    for index in range(len(entries)):
        start, stop = _clip(entries[index], low, high, only)
        out = scratch + 8 * count
        if start < stop and len(only):
            count += probe_occurrences(entries[index], i32_at(address_of(only)), start, stop, out, scratch)
        elif start < stop:
            count += read_occurrences(entries[index], start, stop, out, scratch)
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
        out, offsets = self._room(df + 2 * SLACK).view(np.int32).reshape(2, -1), np.zeros(len(entries) + 1, np.int64)
        if scope.only is None or len(scope.only):
            _postings(entries, scope.low, scope.high, NO_DOCUMENTS if scope.only is None else scope.only, out, offsets)
        return Postings(out[0, : offsets[-1]], out[1, : offsets[-1]]), offsets

    def postings(self, word: Word, scope: Scope) -> Postings:
        found, _ = self.each_entry(word.entries, word.df, scope)
        return united(found) if word.united else Postings(found.documents.copy(), found.frequencies.copy())

    def occurrences(self, word: Word, scope: Scope) -> np.ndarray:
        space, end = self._room(word.cf + SCRATCH_INTS), 0
        if scope.only is None or len(scope.only):
            only = NO_DOCUMENTS if scope.only is None else scope.only
            end = _occurrences(word.entries, scope.low, scope.high, only, space)
        return np.sort(space[SCRATCH_INTS:end]) if word.united else space[SCRATCH_INTS:end].copy()


@kernel
def _sum_runs(occurrences: np.ndarray, weights: np.ndarray, documents: np.ndarray, sums: np.ndarray) -> int:
    place, previous, total = -1, -1, 0.0
    for index in range(len(occurrences)):
        document = occurrences[index] >> 32
        total = total * (document == previous) + (weights[index] if len(weights) else 1.0)
        place += document != previous
        documents[np.uint64(place)], sums[np.uint64(place)], previous = document, total, document
    return place + 1


def by_document(occurrences: np.ndarray, weights: np.ndarray = _NO_WEIGHTS) -> Postings:
    """Each document's number of occurrences or, with float64 weights, their sum from first to last."""
    documents, sums = np.empty(len(occurrences), np.int32), np.empty(len(occurrences), np.float64)
    count = _sum_runs(occurrences, weights, documents, sums)
    return Postings(documents[:count], sums[:count])


def united(postings: Postings) -> Postings:
    """Whole-number postings in any order, with those of one document added up."""
    keys = postings.documents.astype(np.int64) << 32 | postings.frequencies.astype(np.int64)
    keys.sort()
    return by_document(keys, (keys & POSITION_MASK).astype(np.float64))


@kernel
def _merge_places(values: np.ndarray, limits: np.ndarray, places: np.ndarray) -> None:
    at = index = 0
    while index < len(limits) and at < len(values):
        places[np.uint64(index)] = at
        below = values[np.uint64(at)] < limits[np.uint64(index)]
        at += below
        index += not below
    for rest in range(index, len(limits)):
        places[rest] = len(values)


def places_of(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """np.searchsorted for limits that ascend too."""
    if len(values) > 16 * len(limits):
        return np.searchsorted(values, limits)
    places = np.empty(len(limits), np.int64)
    _merge_places(values.astype(np.int64, copy=False), limits.astype(np.int64, copy=False), places)
    return places


def among(items: np.ndarray, others: np.ndarray) -> np.ndarray:
    """np.isin for two ascending arrays."""
    if not len(others):
        return np.zeros(len(items), bool)
    return others.take(places_of(others, items), mode="clip") == items


def first_of_each(values: np.ndarray) -> np.ndarray:
    """Which values of a sorted array differ from the one before."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def in_at_least(count: int, lists: list[np.ndarray]) -> np.ndarray:
    """The documents that are in that many of the lists."""
    documents = np.concatenate([NO_DOCUMENTS, *lists])
    documents.sort()
    if count > 1:
        documents = documents[count - 1 :][documents[count - 1 :] == documents[: 1 - count]]
    return documents[first_of_each(documents)]
