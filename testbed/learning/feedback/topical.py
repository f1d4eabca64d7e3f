"""This variant of Rocchio's method favours topical words, and leaves the balance of the query's own words alone.

A word that documents repeat once they use it is likely to be their subject, so each word is weighed by √(cf / df).
The top documents are full of whichever query words found them, and raising those would push the others out.
"""

import math

import numpy as np

from testbed.learning.feedback.evidence import Evidence, Terms, ratios
from testbed.learning.feedback.vector_space import mean_factors, query_length, sum_documents


def _reweigh_words(evidence: Evidence) -> Terms:
    """Share out the total weight of the query's plain words again. An unknown word gets none."""
    old = np.array([evidence.query[word] for word in evidence.words]) * (evidence.words_df > 0)
    new = old * np.sqrt(ratios(evidence.words_cf, evidence.words_df))
    new *= np.abs(old).sum() / (np.abs(new).sum() or 1)
    return evidence.query | dict(zip(evidence.words, new.tolist(), strict=True))


def topical(
    evidence: Evidence, docs: int = 10, terms: int = 30, beta: float = 0.4, gamma: float = 0.15, common: float = 0.25
) -> Terms:
    """The query becomes a tf.idf vector of length 1, and the new terms one of length `beta`."""
    query = _reweigh_words(evidence)
    weights = sum_documents(evidence, mean_factors(evidence, 1, gamma)) * np.sqrt(evidence.cf / evidence.df)
    merits = weights * evidence.idf * ~evidence.asked
    added, length = math.hypot(*np.sort(merits[merits > 0])[::-1][:terms].tolist()), query_length(evidence, query)
    new = evidence.best(merits, terms, weights * (beta / (added or 1)))
    return {node: weight / length for node, weight in query.items()} | new
