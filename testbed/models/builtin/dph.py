"""DPH, a divergence-from-randomness model with no parameter (Amati and others, TREC 2007). It is not monotone."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting
def dph(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    """Stirling's formula fails below one occurrence, so a fraction of one earns that fraction of its weight."""
    whole = max(tf, 1.0)
    share = whole / doc.length
    rest = max(1 - share, 1e-300)  # A document of nothing but this term weighs zero, the formula's limit.
    surprise = whole * math.log2(share * (collection.mean_length * collection.size / term.cf))
    return min(tf, 1.0) * rest * rest / (whole + 1) * (surprise + 0.5 * math.log2(2 * math.pi * whole * rest))


@dph.bound
def without_the_rest(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    """The share of the document that is not the term only lowers the weight."""
    whole = max(tf, 1.0)
    surprise = math.log2(whole / doc.length * (collection.mean_length * collection.size / term.cf))
    # Stirling's term, log2(2 pi tf) / (2 tf + 2), is always below 2/3.
    return min(tf, 1.0) * (whole / (whole + 1) * max(surprise, 0.0) + 2 / 3)
