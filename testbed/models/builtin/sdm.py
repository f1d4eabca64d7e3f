"""The sequential dependence model (Metzler and Croft, SIGIR 2005), over Dirichlet smoothing or any other model."""

from testbed.errors import UserError
from testbed.models.interface import Weighting
from testbed.models.registry import find_model
from testbed.query.tree import Node, Phrase, Window


def dependent_terms(
    words: dict[Node, float],
    pairs: tuple[tuple[str, str], ...],
    single: float = 0.85,
    ordered: float = 0.1,
    unordered: float = 0.05,
    window: int = 8,
) -> dict[Node, float]:
    """A window of 8 words holds two that are at most 7 positions apart."""
    if not 2 <= window <= 1_000_000:
        raise UserError("sdm: window must be from 2 to 1,000,000")
    terms = {word: count * single for word, count in words.items()}
    for pair in pairs:
        for node, weight in ((Phrase(pair), ordered), (Window(pair, int(window) - 1, False), unordered)):
            if weight:
                terms[node] = terms.get(node, 0.0) + weight
    return terms


def sdm(base: str = "dirichlet") -> Weighting:
    model = find_model(base).using()
    model.query_terms(dependent_terms)
    return model
