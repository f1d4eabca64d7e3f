"""BM25+ (Lv and Zhai, CIKM 2011). A term earns at least delta × idf, however long the document that holds it."""

import math

from testbed.models.builtin.bm25 import RANGES
from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True, ranges=RANGES | {"delta": (0, math.inf)})
def bm25_plus(
    tf: float, doc: Doc, term: Term, collection: Collection, k1: float = 1.2, b: float = 0.75, delta: float = 1.0
) -> float:
    saturation = k1 * (1 - b) + k1 * b / collection.mean_length * doc.length
    return math.log((collection.size + 1) / term.df) * ((k1 + 1) * tf / (tf + saturation) + delta)
