"""DPH, a divergence-from-randomness model with no parameter (Amati and others, TREC 2007). It is not monotone."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting
def dph(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    """Stirling's formula fails below one occurrence, so a fraction of one earns that fraction of its weight."""
    whole = max(tf, 1.0)
    share = whole / doc.length
    rest = max(1 - share, 1e-300)  # a document that is nothing but this term weighs zero, the formula's limit
    surprise = whole * math.log2(share * (collection.mean_length * collection.size / term.cf))
    return min(tf, 1.0) * rest * rest / (whole + 1) * (surprise + 0.5 * math.log2(2 * math.pi * whole * rest))
