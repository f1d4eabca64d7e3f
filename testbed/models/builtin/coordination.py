"""The coordination level is the number of query terms that a document has (Cleverdon, the Cranfield tests, 1967)."""

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True)
def coordination(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    return 1.0


@coordination.query_weights
def once_each(counts: list[float], terms: list[Term], collection: Collection) -> list[float]:
    """A repeated word is still one term of the overlap. For a weighted request, use smart:scheme=bnn.nnn."""
    return [min(count, 1.0) for count in counts]
