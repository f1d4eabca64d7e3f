"""Okapi BM25 (Robertson and others, TREC-3, 1994), with an idf that stays positive."""

import math
from typing import Any

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term

RANGES = {"k1": (0, math.inf), "b": (0, 1)}


def inverse_frequency(df: Any, size: float) -> Any:
    """Return size / df, smoothed. Feedback and routing call this with an array of df."""
    return 1 + (size - df + 0.5) / (df + 0.5)


def idf(term: Term, collection: Collection) -> float:
    return math.log(inverse_frequency(term.df, collection.size))


@weighting(monotone=True, ranges=RANGES)
def bm25(tf: float, doc: Doc, term: Term, collection: Collection, k1: float = 1.2, b: float = 0.75) -> float:
    saturation = k1 * (1 - b) + k1 * b / collection.mean_length * doc.length
    return idf(term, collection) * (k1 + 1) * tf / (tf + saturation)
