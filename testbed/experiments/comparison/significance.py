"""These tests are paired and two-sided. Their differences have a row a topic and a column a comparison."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr  # Importing scipy.stats takes longer than a whole comparison.

_SIGNS_AT_ONCE = 1 << 20


def t_test(differences: np.ndarray) -> np.ndarray:
    """Return the p-values of scipy.stats.ttest_rel, or 1 where it has none: for one topic, or for no difference."""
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
    """Return the share of ways to swap the two runs on some topics that leave the means at least as far apart.

    It is exact if there are at most `resamples` ways. This is scipy.stats.permutation_test for paired samples, except
    that one product with a matrix of swaps serves all the comparisons, where SciPy would shuffle for each.
    """
    topics, observed = len(differences), differences.sum(axis=0)
    enough = np.abs(observed) - 1e-12 * np.abs(differences).sum(axis=0)  # Rounding must not break a tie.
    exact = 1 << topics <= resamples
    swaps = _all_swaps(topics) if exact else _random_swaps(topics, resamples, seed)
    extreme = np.sum([(np.abs(observed - 2 * (some @ differences)) >= enough).sum(axis=0) for some in swaps], axis=0)
    return extreme / (1 << topics) if exact else (extreme + 1) / (resamples + 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Apply Holm's step-down adjustment (1979) to one family of p-values."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)
