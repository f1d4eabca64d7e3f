"""Normalisation puts each topic's scores on a common scale (Montague and Aslam, 2001; Lee, 1997).

Each function takes the scores of several rankings end to end, best first, and the rankings' sizes. No size is zero.
"""

from collections.abc import Callable

import numpy as np

from testbed.errors import UserError
from testbed.strings import offsets_of


def ranks_of(sizes: np.ndarray) -> np.ndarray:
    """Return each result's rank, counted from 1."""
    offsets = offsets_of(sizes)
    return np.arange(1, offsets[-1] + 1) - np.repeat(offsets[:-1], sizes)


def _per_ranking(reduction: np.ufunc, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.repeat(reduction.reduceat(values, offsets_of(sizes)[:-1]), sizes)


def _divide(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """A ranking whose scores are all equal has no spread to divide by, and its scores become zero."""
    return values / np.where(scales > 0, scales, 1)


def _min_max(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    shifted = scores - _per_ranking(np.minimum, scores, sizes)
    return _divide(shifted, _per_ranking(np.maximum, shifted, sizes))


def _z_score(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    counts = np.repeat(sizes, sizes)
    centred = scores - _per_ranking(np.add, scores, sizes) / counts
    return _divide(centred, np.sqrt(_per_ranking(np.add, centred**2, sizes) / counts))


def _sum(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    shifted = scores - _per_ranking(np.minimum, scores, sizes)
    return _divide(shifted, _per_ranking(np.add, shifted, sizes))


def _max(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    highest = _per_ranking(np.maximum, scores, sizes)
    if ((highest <= 0) & (scores < 0)).any():
        raise UserError("--norm max divides by a topic's best score, but one is not positive; use min-max or z-score")
    return _divide(scores, highest)


NORMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "min-max": _min_max,
    "z-score": _z_score,
    "sum": _sum,
    "max": _max,
    "rank": lambda scores, sizes: 1 - (ranks_of(sizes) - 1) / np.repeat(sizes, sizes),
    "none": lambda scores, sizes: scores,
}
