"""DPH, a divergence-from-randomness model with no parameter (Amati and others, TREC 2007). It is not monotone."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting
def dph(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    share = tf / doc.length
    rest = max(1 - share, 1e-300)  # a document that is nothing but this term weighs zero, the formula's limit
    surprise = tf * math.log2(share * (collection.mean_length * collection.size / term.cf))
    # The second term corrects Stirling's formula, and would run to minus infinity for a small fractional tf.
    return rest * rest / (tf + 1) * (surprise + 0.5 * min(tf, 1.0) * math.log2(2 * math.pi * max(tf, 1.0) * rest))
