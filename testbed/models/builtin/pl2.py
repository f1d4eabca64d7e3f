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
    """The weight rises with tfn if the term's mean tf is below 0.87. Otherwise it has a hump below tfn = 1/2.

    With the logarithm replaced by its tangent there, the weight is at most a mean of `at_zero` and `slope`.
    """
    mean, log_e = term.cf / collection.size, math.log2(math.e)
    at_zero = (mean - 0.5) * log_e + 0.5 * math.log2(math.pi / (mean + 1.3))
    slope = (mean + 0.3) * log_e - math.log2(2 * mean)
    return max(_weight(tf, doc, term, collection, c), max(at_zero, slope) if mean > 0.85 else 0.0)
