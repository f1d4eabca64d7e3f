"""BM25TP: BM25 with a reward for different query terms that follow one another closely.

From Büttcher, Clarke and Lushman, "Term proximity scoring for ad-hoc retrieval on very large text collections"
(SIGIR 2006). Each term's share is multiplied by its weight in the query.
"""

import numpy as np

from testbed.models.builtin.bm25 import bm25, idf
from testbed.models.statistics import Collection, Doc, Matches, Term

bm25tp = bm25.using()


def saturated(tf: float, doc: Doc, term: Term, collection: Collection, k1: float) -> float:
    return min(1.0, idf(term, collection)) * (k1 + 1)


@bm25tp.positions(bound=saturated)
def closeness(matches: Matches, doc: Doc, collection: Collection, k1: float, b: float) -> float:
    idfs, accumulators = np.zeros(len(matches.df)), np.zeros(len(matches.df))
    for at in range(len(matches.term)):
        term, previous = matches.term[at], matches.term[max(at - 1, 0)]
        if not idfs[term]:
            idfs[term] = idf(Term(matches.cf[term], matches.df[term], 0.0), collection)
        if previous != term:
            nearness = 1 / (matches.word[at] - matches.word[at - 1]) ** 2
            accumulators[term] += idfs[previous] * nearness
            accumulators[previous] += idfs[term] * nearness
    total, saturation = 0.0, k1 * (1 - b + b * doc.length / collection.mean_length)
    for term in matches.term:
        accumulated = accumulators[term]
        if accumulated:
            total += matches.weight[term] * min(1.0, idfs[term]) * accumulated * (k1 + 1) / (accumulated + saturation)
            accumulators[term] = 0
    return total
