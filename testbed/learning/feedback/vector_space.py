"""Rocchio's and Ide's formulas are given as Salton and Buckley compare them (JASIS 41, 1990).

The query and the documents are tf.idf vectors of unit length. The model supplies the idf when the new query is run,
so it is divided out of the weights.
"""

import math
from itertools import compress

import numpy as np

from testbed.learning.feedback.evidence import Evidence, Terms, ratios, shares
from testbed.learning.idf import damp, idf


def query_length(evidence: Evidence, query: Terms) -> float:
    """Return the length of the tf.idf vector of the query's plain words.

    A query with no plain word takes its phrases to be rare, because finding their df would cost a search.
    """
    df, size = evidence.words_df, evidence.size
    words = np.array([query[word] for word in evidence.words]) * idf(df, size) * (df > 0)
    rare = float(idf(np.array([size / 1000]), size)[0])
    return math.hypot(*words.tolist()) or math.hypot(*query.values()) * rare or 1.0


def sum_documents(evidence: Evidence, factors: np.ndarray) -> np.ndarray:
    """Add up the documents' vectors, each times its factor, and divide the idf out."""
    tf = damp(evidence.counts)
    lengths = np.sqrt(evidence.by_document(np.square(tf * evidence.idf[evidence.terms])))
    return evidence.by_term(tf, ratios(factors, lengths))


def mean_factors(evidence: Evidence, beta: float, gamma: float) -> np.ndarray:
    """Return the factors that give `beta` times the relevant documents' mean, less `gamma` times the others'."""
    trust = evidence.relevant
    if evidence.beliefs is not None:  # In pseudo feedback a document has the weight score² / √rank.
        trust = np.square(evidence.beliefs) / np.sqrt(np.arange(len(trust)) + 1)
    return beta * shares(trust) - gamma * shares(~evidence.relevant)


def _move_query(evidence: Evidence, alpha: float, factors: np.ndarray, terms: int, negative: int) -> Terms:
    """Return alpha times the query, plus each document times its factor."""
    unknown = set(compress(evidence.words, evidence.words_df == 0))
    query = {node: weight for node, weight in evidence.query.items() if node not in unknown}
    length, shift = query_length(evidence, evidence.query), sum_documents(evidence, factors)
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
    """Move the query toward the mean of the relevant documents, and away from the mean of the others."""
    return _move_query(evidence, alpha, mean_factors(evidence, beta, gamma), terms, negative)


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
    """Add the sum of the relevant documents to the query, and subtract the sum of the others."""
    return _move_query(evidence, alpha, np.where(evidence.relevant, beta, -gamma), terms, negative)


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
    """Add the sum of the relevant documents, and subtract only the best-ranked non-relevant one."""
    factors = beta * evidence.relevant.astype(np.float64)
    factors[np.flatnonzero(~evidence.relevant)[:1]] = -gamma
    return _move_query(evidence, alpha, factors, terms, negative)
