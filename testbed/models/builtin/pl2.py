"""PL2: the Poisson model with Laplace's after-effect and normalisation 2 (Amati and van Rijsbergen, TOIS 2002)."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting
def pl2(tf: float, doc: Doc, term: Term, collection: Collection, c: float = 1.0) -> float:
    tfn = tf * math.log2(1 + c * collection.mean_length / doc.length)
    mean = term.cf / collection.size
    log_tfn = math.log2(tfn)
    # The last term corrects Stirling's formula, and would run to minus infinity for a small fractional tf.
    correction = 0.5 * min(tf, 1.0) * (math.log2(2 * math.pi) + log_tfn)
    return (tfn * (log_tfn - math.log2(mean)) + (mean * min(tf, 1.0) - tfn) * math.log2(math.e) + correction) / (
        tfn + 1
    )
