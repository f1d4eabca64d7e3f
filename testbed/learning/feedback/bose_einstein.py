"""Bo1 expands a query by the Bose-Einstein model of divergence from randomness (Amati's PhD thesis, 2003)."""

from testbed.learning.feedback.evidence import Evidence, Terms
from testbed.learning.idf import logarithms


def bo1(evidence: Evidence, docs: int = 3, terms: int = 10, beta: float = 0.4, common: float = 0.1) -> Terms:
    """A term that the relevant documents have tf times is worth tf log((1 + p) / p) + log(1 + p), where p = cf / N.

    The query's weights are divided by their largest. Each chosen term gains `beta` times its share of the best worth.
    """
    tf, p = evidence.by_term(evidence.counts, evidence.relevant), evidence.cf / evidence.size
    worth = (tf * logarithms((1 + p) / p) + logarithms(1 + p)) * (tf > 0)
    if not (chosen := evidence.best(worth, terms, worth)):
        return evidence.query
    largest, best = max(map(abs, evidence.query.values()), default=0) or 1, max(chosen.values())
    expanded = {node: weight / largest for node, weight in evidence.query.items()}
    for term, value in chosen.items():
        expanded[term] = expanded.get(term, 0.0) + beta * value / best
    return expanded
