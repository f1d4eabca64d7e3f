"""The global reduction that merges each rank's top k.

It is an MPI all-reduce with our own operation, whose element is one query's k results. So a rank sends and receives
at most k log(ranks) results a query. A result is a row of int64 that sorts as results do: the score, the docno in
pieces, and last the document's number.
"""

from functools import cache
from typing import Any

import numpy as np

from testbed.machine.world import world
from testbed.native.jit import kernel

NO_RESULT = -(1 << 63)  # as a score
_MOST_BYTES = 1 << 26  # in one collective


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


@cache
def _operation() -> tuple[Any, list[int]]:
    """The operation, and the shape of an element, which the caller sets."""
    shape = [1, 1]

    def merge(incoming: Any, kept: Any, _: Any) -> None:
        first, second = (np.frombuffer(buffer, np.int64).reshape(-1, *shape) for buffer in (incoming, kept))
        _merge(first.copy() if not first.flags.writeable else first, second, np.empty(shape, np.int64))

    merge(np.zeros(1, np.int64), np.zeros(1, np.int64), None)  # compiled now, not inside the collective
    return world().mpi.Op.Create(merge, commute=True), shape


def reduce_top(results: np.ndarray) -> None:
    """Replace this rank's (queries, k, width) results, best first, with the best of all ranks'."""
    ranks = world()
    operation, shape = _operation()
    shape[:] = results.shape[1:]
    element = ranks.mpi.INT64_T.Create_contiguous(shape[0] * shape[1]).Commit()
    step = max(_MOST_BYTES // element.size, 1)
    for start in range(0, len(results), step):
        part = results[start : start + step]
        ranks.bytes_sent += part.nbytes
        ranks.comm.Allreduce(ranks.mpi.IN_PLACE, [part, len(part), element], operation)
    element.Free()
