"""When results get new scores, their order must follow from the scores, since a run is read back by them."""

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.errors import UserError
from testbed.learning.filters import cut, for_each_row, places_of, take_rows
from testbed.strings import Strings

_MAGNITUDE = 0x7FFFFFFF


def _order_keys(scores: np.ndarray) -> np.ndarray:
    """Return integers that are in the order of the float32 scores. Neighbouring floats have neighbouring keys."""
    bits = scores.view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & _MAGNITUDE), bits)


def _sorted_rows(ranking: Ranking, docnos: Strings) -> np.ndarray:
    queries = for_each_row(ranking, np.arange(len(ranking.offsets) - 1))
    order = np.argsort((queries << 32) - _order_keys(ranking.scores))
    scores = ranking.scores[order]
    same = (scores[1:] == scores[:-1]) & (queries[1:] == queries[:-1])
    if len(tied := np.flatnonzero(np.append(same, False) | np.append(False, same))):  # Docnos are slow to sort.
        order[tied] = order[tied][
            np.lexsort((*docnos.take(order[tied]).sort_keys(), scores[tied], -queries[tied]))[::-1]
        ]
    return order


def sort_results(ranking: Ranking) -> Ranking:
    """Order each query's results by score and then by docno, both descending."""
    docnos = ranking.docnos()
    return take_rows(ranking._replace(docnos=lambda: docnos), ranking.offsets, _sorted_rows(ranking, docnos))


def reorder_top(ranking: Ranking, depth: int, new: np.ndarray) -> Ranking:
    """Give each query's best `depth` results new scores that keep them ahead of the rest, and sort only those."""
    rows, order = np.flatnonzero(places_of(ranking) < depth), np.arange(ranking.offsets[-1])
    docnos, scores = ranking.docnos(), ranking.scores.copy()
    scores[rows] = new
    order[rows] = rows[_sorted_rows(cut(ranking, depth)._replace(scores=new), docnos.take(rows))]
    return take_rows(ranking._replace(scores=scores, docnos=lambda: docnos), ranking.offsets, order)


def _move_below(scores: np.ndarray, limit: np.float32) -> np.ndarray:
    """Shift descending scores to start 1 under the limit. Rounding neither makes a tie nor breaks one."""
    with np.errstate(over="ignore"):
        shifted = np.append(limit, (scores.astype(np.float64) - scores[0] + (limit - 1.0)).astype(np.float32))
    # Each fall in score is made at least one key.
    keys, falls = _order_keys(shifted), np.cumsum(np.append([0, 1], scores[1:] < scores[:-1]))
    keys = (np.minimum.accumulate(keys + falls) - falls)[1:]
    if -keys[-1] > np.finfo(np.float32).max.view(np.int32):
        raise UserError("--rescore: the new scores are so low that the other results cannot follow them")
    return np.copysign(np.abs(keys).astype(np.int32).view(np.float32), keys).astype(np.float32)


def rescore_top(ranking: Ranking, depth: int, new: np.ndarray) -> Ranking:
    """Give new scores to each query's best `depth` results, and sort those. The rest follow in their old order."""
    scores = ranking.scores.copy()
    scores[places_of(ranking) < depth] = new
    for query in np.flatnonzero(np.diff(ranking.offsets) > depth).tolist():
        top, rest = np.split(scores[ranking.offsets[query] : ranking.offsets[query + 1]], [depth])
        if rest[0] >= top.min():
            rest[:] = _move_below(rest, top.min())
    return sort_results(ranking._replace(scores=scores))
