"""Terms get relevance weights (Robertson and Sparck Jones, JASIS 27, 1976), and new ones are chosen by offer weight."""

import numpy as np

from testbed.learning.feedback.evidence import Evidence, Terms
from testbed.learning.idf import idf, logarithms


def relevance_weights(held: np.ndarray, relevant: int, df: np.ndarray, size: float) -> np.ndarray:
    """Weigh terms that `held` of the relevant documents have. Every other document counts as not relevant."""
    return logarithms(
        (held + 0.5) * (size - df - relevant + held + 0.5) / ((df - held + 0.5) * (relevant - held + 0.5))
    )


def rsj(evidence: Evidence, docs: int = 10, terms: int = 20, beta: float = 0.25, common: float = 0.1) -> Terms:
    """Weights are divided by BM25's idf, so that under BM25 they take its place. A new term counts `beta` times."""
    relevant = int(evidence.relevant.sum())
    if not relevant:
        return evidence.query
    held = evidence.by_term(np.ones(len(evidence.terms)), evidence.relevant)
    weights = relevance_weights(held, relevant, evidence.df, evidence.size)
    words, df = evidence.words, evidence.words_df
    words_held = np.array([held[evidence.places[word]] if word in evidence.places else 0.0 for word in words])
    factors = relevance_weights(words_held, relevant, df, evidence.size) / idf(df, evidence.size)
    reweighed = dict(evidence.query)
    for word, factor in zip(words, np.maximum(factors, 0).tolist(), strict=True):
        reweighed[word] *= factor
    offers = held * weights * ~evidence.asked
    reweighed |= evidence.best(offers, terms, beta * weights / evidence.idf)
    return reweighed if any(reweighed.values()) else evidence.query
