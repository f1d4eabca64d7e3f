"""BM25F (Robertson, Zaragoza and Taylor, CIKM 2004): fields are normalised apart, weighted, and saturate together."""

from testbed.models.builtin.bm25 import RANGES, idf
from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Field, Term


@weighting(monotone=True, ranges=RANGES)
def bm25f(tf: float, doc: Doc, term: Term, collection: Collection, k1: float = 1.2) -> float:
    return idf(term, collection) * (k1 + 1) * tf / (tf + k1)


@bm25f.field_frequency
def normalise_by_field(tf: float, field: Field, doc: Doc, collection: Collection, b: float = 0.75) -> float:
    return field.weight * tf / (1 - b + b * field.length / field.mean_length)
