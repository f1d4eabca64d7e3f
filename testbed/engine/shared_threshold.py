"""The ranks score against one threshold, so that each looks only for its own part of the top k.

A rank starts by supposing that its documents are typical. Twice on the way the ranks pool their best keys, and take
a guess from those. At the end they count the results above the highest guess that any has used. If there are fewer
than k, the windows that were scored against too high a guess are scored again.
"""

import numpy as np

from testbed.engine.match.terms import Selections
from testbed.engine.ranking import Tops
from testbed.engine.score.query_plan import Plan
from testbed.engine.score.top_k import place_of_guess, select
from testbed.machine.reduction import NO_RESULT, reduce_top
from testbed.machine.world import world
from testbed.native.buffers import longs_of
from testbed.native.jit import kernel
from testbed.native.structs import structs_of
from testbed.storage.positions import POSITION_MASK

_MEETINGS = (1 / 12, 1 / 3)  # The ranks pool their keys after these shares of their documents.


@kernel
def _place_of_guess(tops: np.ndarray, seen: float) -> int:
    return place_of_guess(structs_of(tops)[0], seen)


@kernel
def _copy_best(tops: np.ndarray, out: np.ndarray) -> None:
    """Write each top's best keys into a row, whose last place is spare."""
    for query in range(len(tops)):
        top, row, wanted, kept = structs_of(tops)[query], longs_of(out[query]), out.shape[1] - 1, 0
        least = select(top.keys, top.count, wanted, 0) if top.count > wanted else NO_RESULT
        for at in range(top.count):
            row[kept] = top.keys[at]
            kept += top.keys[at] >= least
        for at in range(kept, wanted):
            row[at] = NO_RESULT


@kernel
def _count_above(tops: np.ndarray, limits: np.ndarray, counts: np.ndarray) -> None:
    for query in range(len(tops)):
        top, limit, count = structs_of(tops)[query], limits[query], 0
        for at in range(top.count):
            count += top.keys[at] > limit
        counts[query] = count


def _pool(tops: np.ndarray, place: int) -> np.ndarray:
    """Return, for each query, the highest key that is below the score at that place among all ranks' results.

    A key's lower half numbers a rank's own docnos, so ranks can compare only the scores.
    """
    keys = np.empty((len(tops), place + 1), np.int64)
    _copy_best(tops, keys)
    keys = np.sort(keys[:, :place])[:, ::-1, None].copy()
    reduce_top(keys)
    return np.maximum(keys[:, -1, 0] & ~POSITION_MASK, NO_RESULT + 1) - 1


def _find_doubtful(tops: Tops) -> np.ndarray:
    """Return the queries for which some rank may have passed over a result."""
    records, ranks = tops.records, world()
    own = records["highest_guess"]
    highest = ranks.maximum(np.where(own > records["threshold"], own, NO_RESULT))
    counts = np.empty(len(records), np.int64)
    _count_above(records, highest | POSITION_MASK, counts)
    return np.flatnonzero((ranks.sum(counts) < tops.k) & (highest > NO_RESULT))


def score_on_all_ranks(plan: Plan, tops: Tops, selections: Selections) -> None:
    """Leave each top with at least those of this rank's documents that are among the collection's best."""
    ranks, records = world(), tops.records
    if not len(records):
        return
    bounds = np.append(0, plan.windows["high"])
    ends = [*np.searchsorted(bounds, np.multiply(_MEETINGS, bounds[-1])).tolist(), len(plan.windows)]
    seen, first = ranks.sum(bounds[ends]).tolist(), 0
    for end, so_far in zip(ends, seen, strict=True):
        with ranks.local_section():
            if first < end:
                plan.score_windows(tops, selections, first, end, seen[-1] - int(bounds[-1]))
        if so_far == seen[-1]:
            break
        records["guess"], first = _pool(records, _place_of_guess(records, so_far / seen[-1])), end
    if len(doubtful := _find_doubtful(tops)):
        limits = np.array(records["highest_guess"])  # With this threshold, a query that is in no doubt is passed by.
        limits[doubtful] = _pool(records[doubtful], tops.k)
        records["threshold"] = np.maximum(records["threshold"], limits)
        with ranks.local_section():
            if (records["highest_guess"] > records["threshold"]).any():
                plan.score_windows(tops, selections, 0, len(plan.windows), again=True)
