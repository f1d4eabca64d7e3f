"""ir_measures itself computes RR with a cut-off, Judged and Compat.

It puts results with equal scores in ascending order of docno, where trec_eval has descending. To get its very figures,
we give it the scores, and names for the documents that sort as their docnos do.
"""

from collections.abc import Iterator

import ir_measures
import numpy as np

from testbed.experiments.measures.judged_ranking import JudgedRanking
from testbed.experiments.measures.measure import Measure

# Its default list of providers would import ranx, and so Numba, to see whether that is installed.
_PROVIDERS = {"RR": ir_measures.msmarco, "Judged": ir_measures.judged, "Compat": ir_measures.compat}


def provided_figures(measure: Measure, level: int, rankings: list[JudgedRanking]) -> Iterator[tuple[str, float]]:
    """Yield topics and their figures."""
    cutoff = int(measure.parameter or 0)
    options = dict(measure.options) | ({"cutoff": cutoff} if cutoff else {})
    options |= {"rel": level} if measure.family == "RR" else {}
    qrels, run = {}, {}
    for ranking in rankings:
        if 0 < cutoff < len(ranking.documents):
            ranking = ranking.top(int(np.count_nonzero(ranking.scores >= ranking.scores[cutoff - 1])))
        names = {document: f"{(1 << 32) - 1 - rank:x}" for rank, document in enumerate(ranking.documents)}
        run[ranking.topic] = dict(zip(names.values(), ranking.scores.tolist(), strict=True))
        # With a cut-off, no measure sees the judged documents that were not retrieved.
        judged = {document: ranking.judged[document] for document in names if document in ranking.judged}
        pairs = (judged if cutoff else ranking.judged).items()
        qrels[ranking.topic] = {names.get(document) or f"missed {document}": grade for document, grade in pairs}
    asked = ir_measures.measures.registry[measure.family](**options)
    for metric in _PROVIDERS[measure.family].iter_calc([asked], qrels, run):
        yield metric.query_id, metric.value
