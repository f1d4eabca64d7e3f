"""Okapi BM25 (Robertson and others, TREC-3, 1994), with an idf that stays positive."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term

RANGES = {"k1": (0, math.inf), "b": (0, 1)}


def idf(term: Term, collection: Collection) -> float:
    return math.log(1 + (collection.size - term.df + 0.5) / (term.df + 0.5))


@weighting(monotone=True, ranges=RANGES)
def bm25(tf: float, doc: Doc, term: Term, collection: Collection, k1: float = 1.2, b: float = 0.75) -> float:
    saturation = k1 * (1 - b) + k1 * b / collection.mean_length * doc.length
    return idf(term, collection) * (k1 + 1) * tf / (tf + saturation)
