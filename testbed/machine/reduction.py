"""A global reduction merges each rank's top k.

A rank sends less than two batches of results and merges less than one, however many ranks there are. MPI's own
all-reduce, given an operation of ours, moves and merges a whole batch in every step.

A result is a row of int64 that sorts as results do: the score, the docno in pieces, and last the document's number.
"""

import numpy as np

from testbed.machine.world import world
from testbed.native.jit import kernel

NO_RESULT = -(1 << 63)  # This stands in the place of a score.
_MOST_BYTES = 1 << 26  # A message has no more, unless one query has.


@kernel
def _merge(incoming: np.ndarray, kept: np.ndarray, merged: np.ndarray) -> None:
    k, width = merged.shape
    for query in range(len(kept)):
        first = second = 0
        for place in range(k):
            column = 0
            while column < width - 1 and incoming[query, first, column] == kept[query, second, column]:
                column += 1
            from_first = incoming[query, first, column] > kept[query, second, column]
            for column in range(width):
                merged[place, column] = incoming[query, first, column] if from_first else kept[query, second, column]
            first += from_first
            second += not from_first
        for place in range(k):
            for column in range(width):
                kept[query, place, column] = merged[place, column]


def reduce_top(results: np.ndarray) -> None:
    """Replace this rank's (queries, k, width) results, best first, with the best of all ranks'."""
    step, merged = max(_MOST_BYTES // results[0].nbytes, 1), np.empty(results.shape[1:], np.int64)
    for start in range(0, len(results), step):
        world().merge_rows(results[start : start + step], lambda incoming, kept: _merge(incoming, kept, merged))
