"""tf.idf, the ad hoc weighting of Masand and Stanfill (TREC-2, 1993). The exact form is reconstructed."""

import math

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Term


@weighting(monotone=True)
def tfidf(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
    return tf * math.log(collection.size / term.df)
