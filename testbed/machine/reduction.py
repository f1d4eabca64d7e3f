"""A global reduction merges each rank's top k.

A rank sends less than two batches of results and merges less than one, however many ranks there are. MPI's own
all-reduce, given an operation of ours, moves and merges a whole batch in every step.

A result is a row of int64 that sorts as results do: the score, the docno in pieces, and last the document's number.
"""

import numpy as np

from testbed.machine.world import world
from testbed.native.buffers import Longs, longs_of
from testbed.native.jit import inline, kernel

NO_RESULT = -(1 << 63)  # This stands in the place of a score.
_MOST_BYTES = 1 << 26  # A message has no more, unless one query has.


@inline
def _is_better(first: Longs, second: Longs, width: int) -> bool:
    column = 0
    while first[column] == second[column] and column < width - 1:
        column += 1
    return first[column] > second[column]


@kernel
def _merge(incoming: np.ndarray, kept: np.ndarray) -> None:
    """Find how many of each side stay, and merge those from the worst up, which needs no other room."""
    _, k, width = kept.shape
    for query in range(len(kept)):
        theirs, ours, low, high = longs_of(incoming[query]), longs_of(kept[query]), 0, k
        while low < high:
            taken = (low + high) >> 1
            if _is_better(theirs + taken * width, ours + (k - 1 - taken) * width, width):
                low = taken + 1
            else:
                high = taken
        first, second = low * width, (k - low) * width
        while first:
            is_ours = second > 0 and _is_better(theirs + (first - width), ours + (second - width), width)
            first, second = first - (0 if is_ours else width), second - (width if is_ours else 0)
            source, target, column = ours + second if is_ours else theirs + first, ours + (first + second), 0
            while column < width:
                target[column] = source[column]
                column += 1


def reduce_top(results: np.ndarray) -> None:
    """Replace this rank's (queries, k, width) results, best first, with the best of all ranks'."""
    step = max(_MOST_BYTES // results[0].nbytes, 1)
    for start in range(0, len(results), step):
        world().merge_rows(results[start : start + step], _merge)
