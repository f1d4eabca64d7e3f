"""PL2: the Poisson model with Laplace's after-effect and normalisation 2 (Amati and van Rijsbergen, TOIS 2002)."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


def _weight(tf: float, doc: Doc, term: Term, collection: Collection, c: float) -> float:
    """Stirling's formula fails below one occurrence, so a fraction of one earns that fraction of its weight."""
    tfn = max(tf, 1.0) * math.log2(1 + c * collection.mean_length / doc.length)
    mean, log_tfn = term.cf / collection.size, math.log2(tfn)
    surprise = tfn * (log_tfn - math.log2(mean)) + (mean - tfn) * math.log2(math.e)
    return min(tf, 1.0) * (surprise + 0.5 * (math.log2(2 * math.pi) + log_tfn)) / (tfn + 1)


@weighting(ranges={"c": (1e-9, math.inf)})
def pl2(tf: float, doc: Doc, term: Term, collection: Collection, c: float = 1.0) -> float:
    return _weight(tf, doc, term, collection, c)


@pl2.bound
def above_the_dip(tf: float, doc: Doc, term: Term, collection: Collection, c: float) -> float:
    """The weight rises with tfn, except near or below the term's mean tf. There it is less than this constant."""
    mean = term.cf / collection.size
    return max(_weight(tf, doc, term, collection, c), mean * math.log2(math.e) + 0.5 * math.log2(2 * math.pi * mean))
