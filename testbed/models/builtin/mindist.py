"""MinDist: any model, plus a reward for the least distance between two different query terms.

From Tao and Zhai, "An exploration of proximity measures in information retrieval" (SIGIR 2007).
"""

import math

from testbed.errors import UserError
from testbed.models.interface import Weighting
from testbed.models.registry import find_model
from testbed.models.statistics import Collection, Doc, Matches


def closeness(matches: Matches, doc: Doc, collection: Collection, alpha: float = 0.3) -> float:
    """In a document that has only one of the terms, the distance is the document's length."""
    least = doc.length
    for at in range(1, len(matches.word)):
        if matches.term[at] != matches.term[at - 1]:
            least = min(least, matches.word[at] - matches.word[at - 1])
    return math.log(alpha + math.exp(-least))


def mindist(base: str = "bm25") -> Weighting:
    model = find_model(base).using()
    if "positions" in model.parts:
        raise UserError(f"mindist: the base {base} has its own score for positions; choose one such as bm25")
    model.positions(closeness, bound=math.log(1 + math.exp(-1)))
    model.ranges = model.ranges | {"alpha": (1e-9, 1)}
    return model
