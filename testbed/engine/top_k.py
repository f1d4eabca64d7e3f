"""Each query's best documents so far, as 64-bit keys: the score's bits, then the document's place in docno order.

Keys that beat the floor are appended to a buffer. When it fills, selection cuts it back to k and raises the floor:
far less work than a heap's, and with no branch that depends on the data.

The floor rises slowly, yet a tenth of the way through the collection the final k-th score is already plain: it is
near the (k / 10)-th so far. So windows are scored against a cautious guess at it, and the guess used for each is
noted. If one turns out to have been too high, that window is scored again for the keys that it passed over.
"""

import math
from typing import Any

import numpy as np

from testbed.machine.reduction import NO_RESULT
from testbed.native.jit import helper, inline
from testbed.native.memory import Pointer, bits_float, float_bits, i64_at

NO_CEILING = (1 << 63) - 1
TOP = np.dtype([(name, np.int64) for name in ("keys", "count", "floor", "guess", "k", "capacity")])
Top = Any


def capacity_for(k: int) -> int:
    return 2 * k + 64


@inline
def _sortable(bits: int) -> int:
    """A float's bits as an integer in the same order, or back again."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


@inline
def key_of(score: float) -> int:
    return _sortable(float_bits(score)) << 32


@inline
def score_of(key: int) -> float:
    return bits_float(_sortable(key >> 32))


@inline
def threshold(floor: int) -> float:
    """No lower score can beat this key."""
    return np.float32(-np.inf) if floor == NO_RESULT else score_of(floor)  # type: ignore[return-value]


@helper
def select(keys: Pointer, count: int, k: int) -> int:
    """Move the k largest keys to the front, and return the least of them. Quickselect, with Lomuto's partition."""
    low, high = 0, count - 1
    while low < high:
        middle = low + (high - low) * 5 // 11
        if (keys[middle] > keys[low]) == (keys[middle] < keys[high]):
            keys[middle], keys[high] = keys[high], keys[middle]
        elif (keys[low] > keys[middle]) == (keys[low] < keys[high]):
            keys[low], keys[high] = keys[high], keys[low]
        pivot, split = keys[high], low
        for index in range(low, high):
            key = keys[index]
            keys[index], keys[split] = keys[split], key
            split += key > pivot
        keys[high], keys[split] = keys[split], pivot
        if split == k - 1:
            break
        low, high = (split + 1, high) if split < k - 1 else (low, split - 1)
    return keys[k - 1]


@inline
def cut(top: Top) -> None:
    if top.count >= top.k:
        top.floor, top.count = select(i64_at(top.keys), top.count, top.k), top.k


@inline
def guess(top: Top, seen: float) -> None:
    """`seen` is the share of the documents that have been scored. The margin is about three standard deviations."""
    expected = top.k * seen
    place = int(1.1 * expected + 3 * math.sqrt(expected * (1 - seen))) + 3
    if place >= top.k:
        cut(top)
    top.guess = select(i64_at(top.keys), top.count, place) if place < min(top.k, top.count) else NO_RESULT


@helper
def offer(top: Top, documents: Pointer, scores: Pointer, count: int, docno_ranks: Pointer, ceiling: int) -> None:
    keys, kept, floor = i64_at(top.keys), top.count, max(top.floor, top.guess)
    for index in range(count):
        place = docno_ranks[documents[index]]
        key = key_of(scores[index]) | place
        keys[kept] = key
        kept += (key > floor) & (key <= ceiling) & (place >= 0)
        if kept == top.capacity:
            top.count = kept
            cut(top)
            kept, floor = top.count, max(top.floor, floor)
    top.count = kept
