"""The sum of products of the query's and the document's weights, by which learned sparse models are searched."""

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True)
def impact(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    return tf
