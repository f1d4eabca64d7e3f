"""Two-sided paired tests. Each takes differences with a row for each topic and a column for each comparison."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr  # scipy.stats takes longer to import than a whole comparison does

_SIGNS_AT_ONCE = 1 << 20


def t_test(differences: np.ndarray) -> np.ndarray:
    """As scipy.stats.ttest_rel, but 1 where that has no answer: with one topic, or with no difference at all."""
    topics, comparisons = differences.shape
    if topics < 2:
        return np.ones(comparisons)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = differences.mean(axis=0) / np.sqrt(differences.var(axis=0, ddof=1) / topics)
    return np.where(differences.any(axis=0), 2 * stdtr(topics - 1, -np.abs(t)), 1.0)


def _random_swaps(topics: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    generator, step = np.random.default_rng(seed), _SIGNS_AT_ONCE // topics + 1
    for done in range(0, resamples, step):
        packed = generator.integers(256, size=(min(step, resamples - done), (topics + 7) // 8), dtype=np.uint8)
        yield np.unpackbits(packed, axis=1, count=topics)


def _all_swaps(topics: int) -> Iterator[np.ndarray]:
    step = _SIGNS_AT_ONCE // topics
    for done in range(0, 1 << topics, step):
        yield np.arange(done, min(done + step, 1 << topics))[:, None] >> np.arange(topics) & 1


def randomisation_test(differences: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """The share of ways to swap the two runs on some topics that leave the means at least as far apart.

    Exact if there are no more ways than `resamples`. This is scipy.stats.permutation_test for paired samples, except
    that one product with a matrix of swaps serves all the comparisons, where SciPy would shuffle for each.
    """
    topics, observed = len(differences), differences.sum(axis=0)
    enough = np.abs(observed) - 1e-12 * np.abs(differences).sum(axis=0)  # rounding must not break a tie
    exact = 1 << topics <= resamples
    swaps = _all_swaps(topics) if exact else _random_swaps(topics, resamples, seed)
    extreme = np.sum([(np.abs(observed - 2 * (some @ differences)) >= enough).sum(axis=0) for some in swaps], axis=0)
    return extreme / (1 << topics) if exact else (extreme + 1) / (resamples + 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment (1979) of one family of p-values."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)
