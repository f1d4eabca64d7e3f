"""Feedback, similarity and routing weigh terms by one idf."""

import numpy as np

from testbed.native.jit import kernel
from testbed.native.logarithms import log


@kernel
def _take_logarithms(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = log(values[index])


def logarithms(values: np.ndarray) -> np.ndarray:
    """Return natural logarithms that are the same on every machine, which NumPy's are not."""
    result = np.array(values, np.float64)
    _take_logarithms(result)
    return result


def damp(tf: np.ndarray) -> np.ndarray:
    """Return 1 + ln tf, continued below 1 by its tangent so that a fractional weight stays positive."""
    return np.minimum(tf, 1) + logarithms(np.maximum(tf, 1))


def idf(df: np.ndarray, size: float) -> np.ndarray:
    """Return ln((size + 1) / (df + 0.5)). This is BM25's idf, which stays positive.

    The model spells it ln(1 + (size - df + 0.5) / (df + 0.5)), which rounds differently. Runs depend on both roundings.
    """
    return logarithms((size + 1) / (df + 0.5))
