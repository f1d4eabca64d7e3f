"""These operations on unpacked postings and other ascending arrays are those that NumPy lacks or is slow at."""

from typing import NamedTuple

import numpy as np

from testbed.native.bit_operations import shift_right
from testbed.native.buffers import Buffer, Ints, Longs, copy, ints_of, longs_of
from testbed.native.jit import helper, inline, kernel
from testbed.storage.weights import sum_runs
from testbed.strings import offsets_of

NO_DOCUMENTS = np.zeros(0, np.int32)
NO_OCCURRENCES = np.zeros(0, np.int64)


class Postings(NamedTuple):
    documents: np.ndarray  # int32, ascending
    frequencies: np.ndarray

    def where(self, keep: np.ndarray) -> "Postings":
        return Postings(self.documents[keep], self.frequencies[keep])

    def between(self, low: int, high: int) -> "Postings":
        start, end = self.documents.searchsorted(np.array([low, high], np.int32)).tolist()
        return Postings(self.documents[start:end], self.frequencies[start:end])


@helper
def lower_bound(values: Buffer[int], low: int, high: int, limit: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < limit:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def sort_by_key(keys: Longs, values: Longs, count: int) -> None:
    """Sort pairs by key and then by value. This is Shell's sort, which is quickest for a few and will do for many."""
    gap = count
    while gap > 1:
        gap = gap // 3 + 1 if gap > 12 else 1
        for index in range(gap, count):
            key, value, at = keys[index], values[index], index
            while at >= gap and (keys[at - gap] > key or (keys[at - gap] == key and values[at - gap] > value)):
                keys[at], values[at] = keys[at - gap], values[at - gap]
                at -= gap
            keys[at], values[at] = key, value


@helper
def count_runs(occurrences: Longs, count: int, documents: Ints, counts: Ints) -> int:
    """Write each document of some ascending occurrences and how many it has. Return the number of documents."""
    place = previous = -1
    for index in range(count):
        document = occurrences[index] >> 32
        place += document != previous
        documents[place], counts[place], previous = document, index + 1, document
    for index in range(place, 0, -1):
        counts[index] -= counts[index - 1]
    return place + 1


@kernel
def _count_runs(occurrences: np.ndarray, documents: np.ndarray, counts: np.ndarray) -> int:
    return count_runs(longs_of(occurrences), len(occurrences), ints_of(documents), ints_of(counts))


def by_document(occurrences: np.ndarray) -> Postings:
    """Count the occurrences in each document."""
    documents, counts = np.empty(len(occurrences), np.int32), np.empty(len(occurrences), np.int32)
    count = _count_runs(occurrences, documents, counts)
    return Postings(documents[:count], counts[:count])


def union_postings(postings: Postings) -> Postings:
    """Sort postings by document, and add up the frequencies of each document."""
    keys = postings.documents.astype(np.int64) << 32 | postings.frequencies.astype(np.int64)
    keys.sort()
    documents, variants = by_document(keys)
    return Postings(documents, sum_runs(keys.astype(np.int32), offsets_of(variants)))


@inline
def _step(values: Longs, limits: Longs, offset: int, places: Longs, cursor: tuple[int, int]) -> tuple[int, int]:
    at, index = cursor
    places[index] = at
    below = shift_right(values[at] - limits[index] - offset, 63)
    return at + below, index + 1 - below


@helper
def merge_places(values: Longs, size: int, limits: Longs, count: int, offset: int, places: Longs) -> None:
    """Write, for each of the ascending limits plus the offset, how many of the ascending values are below it.

    Each step of a merge waits for the one before, so three parts of it take their steps in turn.
    """
    end = lower_bound(limits, 0, count, values[size - 1] + 1 - offset) if size else 0
    for beyond in range(end, count):
        places[beyond] = size
    if not end:
        return
    cuts = end // 3, 2 * end // 3, end
    first = 0, 0
    second = lower_bound(values, 0, size, limits[cuts[0]] + offset), cuts[0]
    third = lower_bound(values, 0, size, limits[cuts[1]] + offset), cuts[1]
    while first[1] < cuts[0] and second[1] < cuts[1] and third[1] < end:
        first, second = _step(values, limits, offset, places, first), _step(values, limits, offset, places, second)
        third = _step(values, limits, offset, places, third)
    for part, cursor in enumerate((first, second, third)):
        while cursor[1] < cuts[part]:
            cursor = _step(values, limits, offset, places, cursor)


@kernel
def _merge_places(values: np.ndarray, limits: np.ndarray, places: np.ndarray) -> None:
    merge_places(longs_of(values), len(values), longs_of(limits), len(limits), 0, longs_of(places))


def places_of(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Do what np.searchsorted does, for limits that ascend too."""
    if len(values) > 16 * len(limits):
        return np.searchsorted(values, limits)
    places = np.empty(len(limits), np.int64)
    _merge_places(np.ascontiguousarray(values, np.int64), np.ascontiguousarray(limits, np.int64), places)
    return places


def among(items: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Do what np.isin does, for two ascending arrays."""
    if not len(others):
        return np.zeros(len(items), bool)
    return others.take(places_of(others, items), mode="clip") == items


@kernel
def _copy_without(documents: np.ndarray, removed: np.ndarray, out: np.ndarray) -> int:
    source, target, size, at, kept = ints_of(documents), ints_of(out), len(documents), 0, 0
    for document in removed:
        while at < size and source[at] < document:
            target[kept] = source[at]
            at, kept = at + 1, kept + 1
        at += at < size and source[at] == document
    copy(target + kept, source + at, size - at)
    return kept + size - at


def without(documents: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Do what np.setdiff1d does, for two ascending arrays of documents."""
    out = np.empty(len(documents), np.int32)
    return out[: _copy_without(documents, removed, out)]


def first_of_each(values: np.ndarray) -> np.ndarray:
    """Mark the values of a sorted array that differ from the one before."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def in_at_least(count: int, lists: list[np.ndarray]) -> np.ndarray:
    """Return the documents that are in at least that many of the lists."""
    documents = np.concatenate([NO_DOCUMENTS, *lists])
    documents.sort()
    if count > 1:
        documents = documents[count - 1 :][documents[count - 1 :] == documents[: 1 - count]]
    return documents[first_of_each(documents)]
