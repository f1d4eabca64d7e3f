"""BM25TP: BM25 with a reward for different query terms that follow one another closely.

From Büttcher, Clarke and Lushman, "Term proximity scoring for ad-hoc retrieval on very large text collections"
(SIGIR 2006). Each term's share is multiplied by its weight in the query.
"""

import math

from testbed.models.builtin.bm25 import bm25
from testbed.models.statistics import Collection, Doc, Matches, Term

bm25tp = bm25.using()


def _reward(accumulated: float, idf: float, doc: Doc, collection: Collection, k1: float, b: float) -> float:
    saturation = k1 * (1 - b + b * doc.length / collection.mean_length)
    return min(1.0, idf) * accumulated * (k1 + 1) / max(accumulated + saturation, 1e-300)


def between_the_rarest(tf: float, doc: Doc, term: Term, collection: Collection, k1: float, b: float) -> float:
    """At best, each occurrence has on both sides a term that only one document holds."""
    return _reward(2 * tf * math.log(collection.size), math.log(collection.size / term.df), doc, collection, k1, b)


@bm25tp.positions(bound=between_the_rarest, decay=2)
def closeness(matches: Matches, doc: Doc, collection: Collection, k1: float, b: float) -> float:
    accumulators, total = matches.scratch, 0.0
    for at in range(1, len(matches.term)):
        term, previous = matches.term[at], matches.term[at - 1]
        nearness = (term != previous) / (matches.word[at] - matches.word[at - 1]) ** 2
        accumulators[term] += matches.idf[previous] * nearness
        accumulators[previous] += matches.idf[term] * nearness
    for term in matches.term:
        total += matches.weight[term] * _reward(accumulators[term], matches.idf[term], doc, collection, k1, b)
        accumulators[term] = 0
    return total
