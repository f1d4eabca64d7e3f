"""RM3 mixes Lavrenko and Croft's relevance model (SIGIR 2001) with the query (Abdul-Jaleel and others, 2004)."""

from testbed.learning.feedback.evidence import Evidence, Terms, ratios, shares


def rm3(
    evidence: Evidence,
    docs: int = 10,
    terms: int = 20,
    original: float = 0.5,
    gamma: float = 0.25,
    common: float = 0.1,
) -> Terms:
    """`gamma` times the model of the non-relevant documents is taken from that of the relevant ones."""
    relevant = evidence.relevant
    beliefs = 1.0 if evidence.beliefs is None else evidence.beliefs
    factors = shares(beliefs * relevant) - gamma * shares(beliefs * ~relevant)
    model = evidence.by_term(evidence.counts, ratios(factors, evidence.by_document(evidence.counts)))
    chosen = evidence.best(model, terms, model)
    if not chosen:
        return evidence.query
    asked, found = sum(map(abs, evidence.query.values())), sum(chosen.values())
    mixed = {node: original * weight / (asked or 1) for node, weight in evidence.query.items()}
    for word, probability in chosen.items():
        mixed[word] = mixed.get(word, 0.0) + (1 - original if asked else 1) * probability / found
    return mixed
