"""A query's best documents so far are kept as 64-bit keys: the score's bits, then the place in docno order.

Keys that beat the threshold are appended to a buffer. When it fills, selection cuts it back to about k and raises
the threshold. That is far less work than a heap's, and few branches depend on the data.

The threshold rises slowly, yet a tenth of the way through the collection the final k-th score is already plain: it is
near the (k / 10)-th so far. So windows are scored against a cautious guess at it, and the guess used for each is
noted. If one turns out to have been too high, that window is scored again for the keys that it passed over.
"""

import math

import numpy as np

from testbed.machine.reduction import NO_RESULT
from testbed.native.bit_operations import bit_length, bits_float, float_bits
from testbed.native.buffers import Floats, Ints, Longs
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.native.structs import Struct

NO_CEILING = (1 << 63) - 1


class TopK(Struct):
    keys: Longs
    count: int
    k: int
    capacity: int
    floor: int  # Only a key above this is ever kept.
    threshold: int  # At least k keys reach this, unless it is the floor.
    guess: int
    highest_guess: int  # No window has been scored against a higher one.


def capacity_for(k: int) -> int:
    return 2 * k + 64


@inline
def _sortable(bits: int) -> int:
    """Turn a float's bits into an integer that has the same order, or back again."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


@inline
def key_of(score: float) -> int:
    return _sortable(float_bits(score)) << 32


@inline
def score_of(key: int) -> float:
    return bits_float(_sortable(key >> 32))


@inline
def least_score(top: TopK) -> float:
    """Return the score below which no document would be kept."""
    key = max(top.threshold, top.guess)
    return float32(-np.inf) if key == NO_RESULT else score_of(key)


@inline
def clear(top: TopK) -> None:
    top.count, top.threshold, top.guess, top.highest_guess = 0, top.floor, NO_RESULT, NO_RESULT


@helper
def select(keys: Longs, count: int, k: int, slack: int) -> int:
    """Return one of these different keys that from k to k + slack of them reach.

    Each pivot costs one count, which is a loop of vector instructions that moves nothing. The pivots are taken in a
    stride of the golden ratio, so that keys which are in order are no worse than others.
    """
    low, high, mask, at = NO_RESULT, NO_CEILING, (1 << bit_length(count)) - 1, 0
    stride = int(0.618 * mask) | 1
    for _ in range(mask + 1):
        at = at + stride & mask
        pivot = keys[min(at, count - 1)]
        if (low < pivot) & (pivot < high):
            reaching = 0
            for index in range(count):
                reaching += keys[index] >= pivot
            if k <= reaching <= k + slack:
                return pivot
            low, high = (pivot, high) if reaching > k else (low, pivot)
    return low


@helper
def cut(top: TopK, slack: int) -> None:
    """Keep the best k keys, and up to `slack` more."""
    if top.count >= top.k:
        keys, threshold, kept = top.keys, select(top.keys, top.count, top.k, slack), 0
        for index in range(top.count):
            key = keys[index]
            keys[kept] = key
            kept += key >= threshold
        top.threshold, top.count = threshold, kept


@inline
def place_of_guess(top: TopK, seen: float) -> int:
    """Return which result, after that share of the documents, is three standard deviations below the final k-th."""
    expected = top.k * seen
    return min(int(1.1 * expected + 3 * math.sqrt(expected * max(1 - seen, 0))) + 3, top.k)


@inline
def guess(top: TopK, seen: float) -> None:
    place = place_of_guess(top, seen)
    if place == top.k:
        cut(top, place >> 4)
    top.guess = select(top.keys, top.count, place, place >> 4) if place < top.k and place <= top.count else NO_RESULT


@helper
def offer(top: TopK, documents: Ints, scores: Floats, count: int, docno_ranks: Ints, ceiling: int) -> None:
    """Keep the live documents that beat the threshold and the guess, unless their keys are above the ceiling."""
    keys, kept, least = top.keys, top.count, max(top.threshold, top.guess)
    for index in range(count):
        place = docno_ranks[documents[index]]
        key = key_of(scores[index]) | place
        keys[kept] = key
        kept += (key > least) & (key <= ceiling) & (place >= 0)
        if kept == top.capacity:
            top.count = kept
            cut(top, top.k >> 3)
            kept, least = top.count, max(top.threshold, least)
    top.count = kept
