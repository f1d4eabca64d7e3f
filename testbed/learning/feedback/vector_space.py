"""Rocchio's and Ide's formulas, as Salton and Buckley compare them (JASIS 41, 1990).

The query and the documents are tf.idf vectors of unit length. The model supplies the idf when the new query is run,
so it is divided out of the weights.
"""

import math
from itertools import compress

import numpy as np

from testbed.learning.feedback.evidence import Evidence, Terms, ratios, shares
from testbed.learning.vocabulary import idf, logarithms


def _query_length(evidence: Evidence) -> float:
    """That of its plain words. Counting a phrase costs as much as a search, so with no word, phrases count as rare."""
    df, size = evidence.words_df, evidence.size
    words = np.array([evidence.query[word] for word in evidence.words]) * idf(df, size) * (df > 0)
    rare = float(idf(np.array([size / 1000]), size)[0])
    return math.hypot(*words.tolist()) or math.hypot(*evidence.query.values()) * rare or 1.0


def _moved(evidence: Evidence, alpha: float, factors: np.ndarray, terms: int, negative: int) -> Terms:
    """Alpha times the query, plus each document times its factor."""
    unknown = set(compress(evidence.words, evidence.words_df == 0))
    query = {node: weight for node, weight in evidence.query.items() if node not in unknown}
    length = _query_length(evidence)
    tf = 1 + logarithms(evidence.counts)
    lengths = np.sqrt(evidence.by_document(np.square(tf * evidence.idf[evidence.terms])))
    shift = evidence.by_term(tf, ratios(factors, lengths))
    moved = {}
    for node, weight in query.items():
        new = alpha * weight / length + (float(shift[evidence.places[node]]) if node in evidence.places else 0.0)
        moved[node] = new if weight < 0 or negative else max(new, 0.0)
    merits = shift * evidence.idf * ~evidence.asked
    moved |= evidence.best(merits, terms, shift)
    if not any(weight > 0 for weight in moved.values()):
        return evidence.query
    return moved | evidence.best(-merits, negative, shift)


def rocchio(
    evidence: Evidence,
    docs: int = 10,
    terms: int = 20,
    alpha: float = 1.0,
    beta: float = 0.75,
    gamma: float = 0.15,
    negative: int = 0,
    common: float = 0.1,
) -> Terms:
    """Toward the mean of the relevant documents, and away from the mean of the others."""
    trust = evidence.relevant
    if evidence.beliefs is not None:  # the further down the list, the less likely to be relevant
        trust = np.square(evidence.beliefs) / np.sqrt(np.arange(len(trust)) + 1)
    factors = beta * shares(trust) - gamma * shares(~evidence.relevant)
    return _moved(evidence, alpha, factors, terms, negative)


def ide(
    evidence: Evidence,
    docs: int = 10,
    terms: int = 20,
    alpha: float = 1.0,
    beta: float = 1.0,
    gamma: float = 1.0,
    negative: int = 0,
    common: float = 0.1,
) -> Terms:
    """Sums in place of means."""
    return _moved(evidence, alpha, np.where(evidence.relevant, beta, -gamma), terms, negative)


def ide_dec_hi(
    evidence: Evidence,
    docs: int = 10,
    terms: int = 20,
    alpha: float = 1.0,
    beta: float = 1.0,
    gamma: float = 1.0,
    negative: int = 0,
    common: float = 0.1,
) -> Terms:
    """Of the non-relevant documents, only the best ranked is taken away."""
    factors = beta * evidence.relevant.astype(np.float64)
    factors[np.flatnonzero(~evidence.relevant)[:1]] = -gamma
    return _moved(evidence, alpha, factors, terms, negative)
