"""Traversals that turn packed lists into arrays, and the few operations on those arrays that NumPy lacks."""

from typing import NamedTuple

import numpy as np

from testbed.native.jit import helper, inline, kernel
from testbed.native.memory import Pointer, address_of, bits_double, copy_bytes, double_bits, f32_at, i32_at, i64_at
from testbed.storage.positions import POSITION_MASK, probe_occurrences, read_occurrences, scratch_ints
from testbed.storage.postings import PROBE_INTS, SLACK, Entry, probe, read_range, rewind
from testbed.storage.strings import offsets_of

NO_DOCUMENTS = np.zeros(0, np.int32)


class Postings(NamedTuple):
    documents: np.ndarray  # int32, ascending
    frequencies: np.ndarray

    def where(self, keep: np.ndarray) -> "Postings":
        return Postings(self.documents[keep], self.frequencies[keep])

    def positive(self) -> "Postings":
        """What is not a number stays, to be reported."""
        return self.where(~(self.frequencies <= 0)) if _any_not_positive(self.frequencies) else self


@kernel
def _any_not_positive(values: np.ndarray) -> bool:
    found = False
    for index in range(len(values)):
        found |= values[index] <= 0
    return found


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


@kernel
def _count_runs(occurrences: np.ndarray, documents: np.ndarray, counts: np.ndarray) -> int:
    holders, ends, place, previous = i32_at(address_of(documents)), i32_at(address_of(counts)), -1, -1
    for index in range(len(occurrences)):
        document = occurrences[index] >> 32
        place += document != previous
        holders[place], ends[place], previous = document, index + 1, document
    for index in range(place, 0, -1):
        ends[index] -= ends[index - 1]
    return place + 1


def by_document(occurrences: np.ndarray) -> Postings:
    """Each document's number of occurrences."""
    documents, counts = np.empty(len(occurrences), np.int32), np.empty(len(occurrences), np.int32)
    count = _count_runs(occurrences, documents, counts)
    return Postings(documents[:count], counts[:count])


@kernel
def _sum_runs(occurrences: np.ndarray, weights: np.ndarray, chosen: np.ndarray, size: int, out: Postings) -> int:
    documents, sums = i32_at(address_of(out.documents)), f32_at(address_of(out.frequencies))
    place, previous, total = -1, -1, 0.0
    for index in range(size):
        at = np.uint64(chosen[index] if len(chosen) else index)
        document = occurrences[at] >> 32
        total = bits_double(double_bits(total) & -np.int64(document == previous)) + weights[at]
        place += document != previous
        documents[place], sums[place], previous = document, total, document
    return place + 1


def summed(occurrences: np.ndarray, weights: np.ndarray, chosen: np.ndarray | None = None) -> Postings:
    """Each document's sum, if positive, of the float32 weights of its occurrences, or of the chosen among them."""
    size = len(occurrences if chosen is None else chosen)
    out = Postings(np.empty(size, np.int32), np.empty(size, np.float32))
    count = _sum_runs(occurrences, weights, NO_DOCUMENTS if chosen is None else chosen, size, out)
    return Postings(out.documents[:count], out.frequencies[:count]).positive()


def united(postings: Postings) -> Postings:
    """Whole-number postings in any order, with those of one document added up."""
    keys = postings.documents.astype(np.int64) << 32 | postings.frequencies.astype(np.int64)
    keys.sort()
    documents, variants = by_document(keys)
    return Postings(documents, np.diff(offsets_of(keys & POSITION_MASK)[offsets_of(variants)]).astype(np.int32))


@inline
def _step(values: Pointer, limits: Pointer, places: Pointer, cursor: tuple[int, int]) -> tuple[int, int]:
    at, index = cursor
    places[index] = at
    below = values[at] < limits[index]
    return at + below, index + (not below)


@kernel
def _merge_places(values: np.ndarray, limits: np.ndarray, places: np.ndarray) -> None:
    """Each step of a merge waits for the one before, so three parts of it take their steps in turn."""
    value, limit, place = i64_at(address_of(values)), i64_at(address_of(limits)), i64_at(address_of(places))
    end = lower_bound(limit, 0, len(limits), values[-1] + 1) if len(values) else 0
    for beyond in range(end, len(limits)):
        place[beyond] = len(values)
    if not end:
        return
    cuts = end // 3, 2 * end // 3, end
    first = 0, 0
    second = lower_bound(value, 0, len(values), limit[cuts[0]]), cuts[0]
    third = lower_bound(value, 0, len(values), limit[cuts[1]]), cuts[1]
    while first[1] < cuts[0] and second[1] < cuts[1] and third[1] < end:
        first, second = _step(value, limit, place, first), _step(value, limit, place, second)
        third = _step(value, limit, place, third)
    for part, cursor in enumerate((first, second, third)):
        while cursor[1] < cuts[part]:
            cursor = _step(value, limit, place, cursor)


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
