"""Query likelihood with Dirichlet smoothing (Zhai and Lafferty, SIGIR 2001), exactly: nothing is clipped at zero.

The score is the log of the query's likelihood in the document over its likelihood in the collection.
"""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True, ranges={"mu": (1e-9, math.inf)})
def dirichlet(tf: float, doc: Doc, term: Term, collection: Collection, mu: float = 1000.0) -> float:
    return math.log(1 + tf * (collection.words / (mu * term.cf)))


@dirichlet.addend
def smoothing(doc: Doc, collection: Collection, mu: float) -> float:
    return math.log(mu / (doc.length + mu))
