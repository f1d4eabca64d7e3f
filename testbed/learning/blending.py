"""Blending adds a lexical score and a dense one, once each has been put on the same scale.

A ranking's scale is the mean lead of its best 1,000 scores over the last of them. It does not depend on how many
results are asked for, and so no blended score does.
"""

from itertools import pairwise

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.learning.filters import cut, for_each_row, result_keys
from testbed.learning.rescoring import sort_results
from testbed.reader.dense import DenseIndex
from testbed.strings import join_strings, offsets_of

POOL = 1000
FED_BACK, BACKGROUND = 10, 100  # Dense feedback contrasts the first so many results with the rest of the second.


def _scales(ranking: Ranking, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's floor and unit. If it has under `sizes` results, the missing documents are at the floor."""
    floors, units = np.zeros(len(sizes)), np.ones(len(sizes))
    for query, (start, end) in enumerate(pairwise(ranking.offsets.tolist())):
        if len(scores := ranking.scores[start : min(end, start + sizes[query])].astype(np.float64)):
            if len(scores) == sizes[query]:
                floors[query] = scores[-1]
            elif scores[-1] <= 0:  # A document that matches must still lead those that do not.
                floors[query] = scores[-1] - 1
            units[query] = (scores - floors[query]).sum() / sizes[query] or 1
    return floors, units


def blend(index: DenseIndex, lexical: Ranking, dense: Ranking, vectors: np.ndarray, weight: float) -> Ranking:
    """Rank the results of both. `dense` is the search for `vectors`, and `weight` is its share."""
    sizes, queries = np.minimum(np.diff(dense.offsets), POOL), np.arange(len(vectors))
    _, rows = np.unique(np.concatenate([result_keys(lexical), result_keys(dense)]), return_index=True)
    owners = np.concatenate([for_each_row(lexical, queries), for_each_row(dense, queries)])[rows]
    floors, units = _scales(lexical, np.maximum(sizes, 1))
    leads = np.maximum(lexical.scores - for_each_row(lexical, floors), 0) / for_each_row(lexical, units)
    leads = np.concatenate([leads, np.zeros(len(dense.scores))])[rows]
    both = Ranking(
        offsets_of(np.bincount(owners, minlength=len(queries))),
        leads,
        np.concatenate([lexical.documents, dense.documents])[rows],
        lambda: join_strings([lexical.docnos(), dense.docnos()]).take(rows),
    )
    floors, units = _scales(dense, sizes)
    scores = (1 - weight) * leads + weight * (index.scores(vectors, both) - floors[owners]) / units[owners]
    return sort_results(both._replace(scores=scores.astype(np.float32)))


def move_vectors(index: DenseIndex, ranking: Ranking, vectors: np.ndarray, weight: float) -> np.ndarray:
    """Move each topic's vector by what sets its best results apart from the next ones. Each counts as 1 / rank."""
    top, moved = cut(ranking, BACKGROUND), vectors.astype(np.float64)
    shares = 1 / np.arange(1, FED_BACK + 1)[:, None]
    for vector, own in zip(moved, np.split(index.vectors(top.documents), top.offsets[1:-1]), strict=True):
        if len(own) > FED_BACK:
            best = (shares * own[:FED_BACK]).sum(axis=0) / shares.sum()
            vector += weight * (best - own[FED_BACK:].mean(axis=0, dtype=np.float64))
    return moved.astype(np.float32)
