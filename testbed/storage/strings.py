"""These kernels copy, sort, search and unite `Strings`."""

from collections.abc import Sequence

import numpy as np

from testbed.native.bit_operations import swap_bytes, trailing_zeros
from testbed.native.buffers import Bytes, as_longs, bytes_of, copy, fetch_ahead, longs_of
from testbed.native.jit import inline, kernel
from testbed.strings import PADDING, Strings, join_strings, offsets_of

_SIGN = -(1 << 63)


@inline
def string_at(strings: Strings, index: int) -> tuple[Bytes, int]:
    """Return a string's bytes and its length."""
    starts = longs_of(strings.starts) + index
    return bytes_of(strings.text) + starts[0], starts[1] - starts[0]


@kernel
def _place(strings: Strings, indexes: np.ndarray, starts: np.ndarray) -> None:
    starts[0] = 0
    for place in range(len(indexes)):
        starts[place + 1] = starts[place] + string_at(strings, indexes[place])[1]


@kernel
def _copy(strings: Strings, indexes: np.ndarray, target: np.ndarray, places: np.ndarray) -> None:
    last = len(indexes) - 1
    for place in range(len(indexes)):
        fetch_ahead(string_at(strings, indexes[min(place + 16, last)])[0])
        text, length = string_at(strings, indexes[place])
        copy(bytes_of(target) + places[place], text, length)


def gather(strings: Strings, indexes: np.ndarray) -> Strings:
    """Do what `Strings.take` does, several times as fast, for the paths that take millions."""
    indexes, starts = np.ascontiguousarray(indexes, np.int64), np.empty(len(indexes) + 1, np.int64)
    _place(strings, indexes, starts)
    text = np.zeros(starts[-1] + PADDING, np.uint8)
    _copy(strings, indexes, text, starts)
    return Strings(text, starts)


@inline
def sort_key(text: Bytes, length: int) -> int:
    """Return an integer that sorts as the string's first eight bytes do."""
    bits = as_longs(text)[0]
    return swap_bytes(bits if length >= 8 else bits & ((1 << 8 * length) - 1)) ^ _SIGN


@inline
def common_prefix(first: Bytes, second: Bytes, most: int) -> int:
    """Return how many of their first `most` bytes two strings share."""
    for at in range(0, most, 8):
        differing = as_longs(first + at)[0] ^ as_longs(second + at)[0]
        if differing:
            return min(at + (trailing_zeros(differing) >> 3), most)
    return most


@inline
def compare(first: tuple[Bytes, int], second: tuple[Bytes, int]) -> int:
    """Return a negative number, zero or a positive one, as the first string is below, equal to or above the second."""
    for at in range(0, min(first[1], second[1]), 8):
        left, right = sort_key(first[0] + at, first[1] - at), sort_key(second[0] + at, second[1] - at)
        if left != right:
            return -1 if left < right else 1
    return first[1] - second[1]


@kernel
def _bisect(strings: Strings, wanted: Strings, places: np.ndarray, equal: np.ndarray) -> None:
    for index in range(len(places)):
        string = string_at(wanted, index)
        low, high = 0, len(strings.starts) - 1
        if high and compare(string_at(strings, high - 1), string) < 0:  # Many may lie outside the whole range.
            low = high
        elif high and compare(string_at(strings, 0), string) > 0:
            high = low
        while low < high:
            middle = (low + high) >> 1
            order = compare(string_at(strings, middle), string)
            equal[index] |= order == 0
            if order < 0:
                low = middle + 1
            else:
                high = middle
        places[index] = low


def bisect(strings: Strings, wanted: Strings) -> tuple[np.ndarray, np.ndarray]:
    """Return how many of the sorted strings are below each wanted one, and whether one equals it."""
    places, equal = np.empty(wanted.size, np.int64), np.zeros(wanted.size, bool)
    _bisect(strings, wanted, places, equal)
    return places, equal


@kernel
def _mark_changes(strings: Strings, order: np.ndarray, changes: np.ndarray) -> None:
    for place in range(1, len(order)):
        changes[place] = compare(string_at(strings, order[place - 1]), string_at(strings, order[place])) != 0


def distinct(strings: Strings, runs: np.ndarray | None = None) -> tuple[Strings, np.ndarray]:
    """Return the different strings, sorted, and each string's number among them."""
    order, changes = merged_order(strings, runs), np.ones(strings.size, bool)
    _mark_changes(strings, order, changes)
    numbers = np.empty(strings.size, np.int32)
    numbers[order] = np.cumsum(changes) - 1
    return gather(strings, order[changes]), numbers


def union_of(lists: Sequence[Strings]) -> tuple[Strings, np.ndarray]:
    """Return what `distinct` does for these sorted lists, laid end to end."""
    return distinct(join_strings(lists), offsets_of(np.array([strings.size for strings in lists], np.int64)))


@kernel
def sort_keys(strings: Strings, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        text, length = string_at(strings, index)
        keys[index] = sort_key(text, length)


@kernel
def _merge_pairs(strings: Strings, runs: np.ndarray, rows: np.ndarray, merged: np.ndarray) -> None:
    """Merge the runs in pairs. The rows are sort keys and indexes, so only a tie between keys visits the strings."""
    keys, order = longs_of(rows[0]), longs_of(rows[1])
    for run in range(0, len(runs) - 1, 2):
        left, middle, end = runs[run], runs[run + 1], runs[min(run + 2, len(runs) - 1)]
        right = middle
        for place in range(runs[run], end):
            if left == middle or right == end:
                from_left = right == end
            elif keys[left] == keys[right]:
                from_left = compare(string_at(strings, order[left]), string_at(strings, order[right])) <= 0
            else:
                from_left = keys[left] < keys[right]
            taken = left if from_left else right
            merged[0, place], merged[1, place] = keys[taken], order[taken]
            left += from_left
            right += not from_left


@kernel
def _join_ordered_runs(strings: Strings, order: np.ndarray, runs: np.ndarray) -> int:
    """Keep only the offsets where the order breaks, and both ends. Return their number."""
    size, kept = len(strings.starts) - 1, 1
    for at in runs[1:]:
        if runs[kept - 1] < at < size and compare(string_at(strings, order[at - 1]), string_at(strings, order[at])) > 0:
            runs[kept] = at
            kept += 1
    runs[kept] = size
    return kept + 1


def merged_order(strings: Strings, runs: np.ndarray | None = None, order: np.ndarray | None = None) -> np.ndarray:
    """Return the stable sort order. The strings, taken in `order`, are sorted already between the offsets `runs`."""
    order = np.arange(strings.size, dtype=np.int32) if order is None else order
    runs = np.append(np.arange(strings.size + 1) if runs is None else runs, strings.size)
    runs = runs[: _join_ordered_runs(strings, order, runs)]
    if len(runs) == 2:
        return order
    rows, merged = np.empty((2, 2, strings.size), np.int64)
    sort_keys(strings, rows[1])
    rows[0], rows[1] = rows[1, order], order
    while len(runs) > 2:
        _merge_pairs(strings, runs, rows, merged)
        rows, merged, runs = merged, rows, np.append(runs[:-1:2], runs[-1])
    return rows[1].astype(np.int32)
