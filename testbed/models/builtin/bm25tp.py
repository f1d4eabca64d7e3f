"""BM25TP: BM25 with a reward for different query terms that follow one another closely.

From Büttcher, Clarke and Lushman, "Term proximity scoring for ad-hoc retrieval on very large text collections"
(SIGIR 2006). Each term's share is multiplied by its weight in the query.
"""

import math

from testbed.models.builtin.bm25 import bm25
from testbed.models.statistics import Collection, Doc, Matches, Term

bm25tp = bm25.using()

_PRICE = 0.06  # Any positive number gives a true bound. This is near the slope of the reward in a usual document.


def _saturation(doc: Doc, collection: Collection, k1: float, b: float) -> float:
    return k1 * (1 - b + b * doc.length / collection.mean_length)


def _reward(accumulated: float, most: float, saturation: float) -> float:
    return most * accumulated / max(accumulated + saturation, 1e-300)


def bound(tf: float, weight: float, doc: Doc, term: Term, collection: Collection, k1: float, b: float) -> float:
    """At best, each occurrence has on both sides a term that only one document holds.

    But a term can gain only what its neighbours give. So each term pays a price for all that it can give, and its own
    reward counts only as far as it can exceed the price of what it gains.
    """
    idf, saturation = math.log(collection.size / term.df), _saturation(doc, collection, k1, b)
    most = weight * min(1.0, idf) * (k1 + 1)
    surplus = max(math.sqrt(most) - math.sqrt(_PRICE * saturation), 0.0) ** 2
    return min(_reward(2 * tf * math.log(collection.size), most, saturation), surplus) + _PRICE * 2 * tf * idf


@bm25tp.positions(bound=bound, decay=2)
def closeness(matches: Matches, doc: Doc, collection: Collection, k1: float, b: float) -> float:
    accumulators, saturation, total = matches.scratch, _saturation(doc, collection, k1, b), 0.0
    for at in range(1, len(matches.term)):
        term, previous = matches.term[at], matches.term[at - 1]
        nearness = (term != previous) / (matches.word[at] - matches.word[at - 1]) ** 2
        accumulators[term] += matches.idf[previous] * nearness
        accumulators[previous] += matches.idf[term] * nearness
    for term in matches.term:
        total += _reward(accumulators[term], matches.weight[term] * min(1.0, matches.idf[term]) * (k1 + 1), saturation)
        accumulators[term] = 0
    return total
