"""Query likelihood with Jelinek-Mercer smoothing (Zhai and Lafferty, SIGIR 2001).

`lambda` is the collection's share. What is the same for every document is left out of the score.
"""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True, ranges={"lambda": (1e-9, 1)})
def jelinek_mercer(tf: float, doc: Doc, term: Term, collection: Collection, lambda_: float = 0.7) -> float:
    return math.log(1 + (1 - lambda_) * collection.words / (lambda_ * term.cf) * tf / doc.length)
