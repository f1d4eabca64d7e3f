"""Learned sparse models are searched by the sum of the products of the query's and the document's weights."""

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True)
def impact(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    return tf
