"""A global reduction merges each rank's top k.

It is Rabenseifner's all-reduce. In each step a rank gives half of its queries to a partner and merges the partner's
results for the other half; then the steps run backwards to spread the answers. So a rank sends less than two batches
of results and merges less than one, however many ranks there are. MPI's own all-reduce, given an operation of ours,
moves and merges a whole batch in every step.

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


def _swap_and_merge(partner: int, outgoing: np.ndarray, kept: np.ndarray) -> None:
    incoming = np.empty_like(kept)
    world().swap(partner, outgoing, incoming)
    _merge(incoming, kept, np.empty(kept.shape[1:], np.int64))


def _butterfly(results: np.ndarray, distance: int, size: int) -> None:
    """Reduce among the first `size` ranks, a power of two. Near ranks, which often share a host, swap the most."""
    if distance == size:
        return
    rank, half = world().rank, len(results) // 2
    kept, given = (results[half:], results[:half]) if rank & distance else (results[:half], results[half:])
    _swap_and_merge(rank ^ distance, given, kept)
    _butterfly(kept, 2 * distance, size)
    world().swap(rank ^ distance, kept, given)


def _all_reduce(results: np.ndarray) -> None:
    """Each rank beyond the largest power of two hands its results to one below it, and gets the answer back."""
    ranks, nothing = world(), results[:0]
    size = 1 << ranks.size.bit_length() - 1
    partner = ranks.rank ^ size
    if ranks.rank >= size:
        ranks.swap(partner, results, nothing)
        ranks.swap(partner, nothing, results)
    elif partner < ranks.size:
        _swap_and_merge(partner, nothing, results)
        _butterfly(results, 1, size)
        ranks.swap(partner, results, nothing)
    else:
        _butterfly(results, 1, size)


def reduce_top(results: np.ndarray) -> None:
    """Replace this rank's (queries, k, width) results, best first, with the best of all ranks'."""
    step = max(_MOST_BYTES // results[0].nbytes, 1)
    for start in range(0, len(results), step):
        _all_reduce(results[start : start + step])
