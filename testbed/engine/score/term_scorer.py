"""Weighing the candidates exactly, when a tf is a plain count.

Weights are rounded to float32 and added in the query's one order, so a score does not depend on how its document came
to be a candidate.
"""

from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace
from testbed.engine.score.window_lists import look_up
from testbed.models.calling import WeightError, weigh
from testbed.native.buffers import Floats, Ints, fetch_ahead
from testbed.native.casts import float32
from testbed.native.jit import helper, inline

ABSENT = float32(-0.0)  # This marks a document that has no term. Adding it changes nothing, and no sum gives it.
ZERO = float32(0)


@helper
def call_model(space: Workspace, member: QueryTerm, documents: Ints, tf: Floats, count: int, out: Floats) -> None:
    if not count:
        return
    space.rows[0].term, space.failed_node = member.list[0].statistics, member.node
    if not weigh(space.method[0].weight[0], space.rows[0], documents, tf, count, out):
        raise WeightError("weight")
    member.last_tf, member.last_weight = tf[0], out[0]


@inline
def finish(score: float, scale: float, total: float, addend: float) -> float:
    return score * scale + float32(total) * addend + ZERO


@inline
def finish_candidates(space: Workspace, query: QueryPlan, count: int) -> None:
    finishing, candidates, scores = space.method[0].finishing[0], space.candidates, space.scores
    for at in range(count if finishing.is_used else 0):
        document = candidates[at]
        scores[at] = finish(scores[at], finishing.scales[document], query.total, finishing.addends[document])


@helper
def weigh_candidates(space: Workspace, query: QueryPlan, count: int) -> None:
    candidates, scores, hits = space.candidates, space.scores, space.hits
    documents, tf, weights = space.documents, space.tf, space.weights
    lengths, docno_ranks = space.method[0].weight[0].length, space.method[0].docno_ranks
    for at in range(count):
        scores[at] = ZERO
        fetch_ahead(lengths + candidates[at])
        fetch_ahead(docno_ranks + candidates[at])
    for index in range(query.size):
        member = query.terms[index]
        found = look_up(space, member.list[0], count) if member.list[0].density else 0
        for hit in range(found):
            documents[hit], tf[hit] = candidates[hits[hit]], space.frequencies[hit]
        call_model(space, member, documents, tf, found, weights)
        weight = member.weight
        for hit in range(found):
            scores[hits[hit]] += weight * weights[hit]
    finish_candidates(space, query, count)
