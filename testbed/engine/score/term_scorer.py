"""Candidates are weighed exactly here, if a tf is a plain count.

Weights are rounded to float32 and added in the query's one order, so a score does not depend on how its document came
to be a candidate.
"""

from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace
from testbed.engine.score.window_lists import look_up
from testbed.engine.score.windows import Finishing
from testbed.models.calling import WeightError, weigh
from testbed.native.bit_operations import float_bits
from testbed.native.buffers import Floats, Ints, fetch_ahead
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.storage.weights import weight_of

ABSENT = float32(-0.0)  # This marks a document that has no term. Adding it changes nothing, and no sum gives it.
ZERO = float32(0)


@inline
def is_absent(score: float) -> bool:
    return float_bits(score) == float_bits(ABSENT)


@helper
def call_model(space: Workspace, query_term: QueryTerm, documents: Ints, tf: Floats, count: int, out: Floats) -> None:
    if not count:
        return
    space.rows[0].term, space.failed_node = query_term.list[0].statistics, query_term.node
    if not weigh(space.method[0].weight[0], space.rows[0], documents, tf, count, out):
        raise WeightError("weight")
    query_term.last_tf, query_term.last_weight = tf[0], out[0]


@inline
def share_of(query_weight: float, weight: float) -> float:
    """Every score is a sum of these, so all are rounded alike. Adding one leaves no sum ABSENT."""
    return query_weight * weight + ZERO


@inline
def add_weights(sums: Floats, places: Ints, weights: Floats, count: int, query_weight: float) -> None:
    for at in range(count):
        sums[places[at]] += share_of(query_weight, weights[at])


@inline
def finish(score: float, scale: float, total: float, addend: float) -> float:
    return score * scale + float32(total) * addend + ZERO


@helper
def finish_sums(sums: Floats, finishing: Finishing, first: int, count: int, total: float) -> None:
    """Finish the sums of that many documents or passages, which follow on from `first`."""
    scales, addends = finishing.scales + first, finishing.addends + first
    for at in range(count):
        score = finish(sums[at], scales[at], total, addends[at])
        sums[at] = ABSENT if is_absent(sums[at]) else score


@inline
def add_priors(space: Workspace, count: int) -> None:
    prior, candidates, scores = space.method[0].prior[0], space.candidates, space.scores
    for at in range(count if prior.is_used else 0):
        scores[at] += prior.values[candidates[at]]


@inline
def finish_candidates(space: Workspace, query: QueryPlan, count: int) -> None:
    finishing, candidates, scores = space.method[0].finishing[0], space.candidates, space.scores
    for at in range(count if finishing.is_used else 0):
        document = candidates[at]
        scores[at] = finish(scores[at], finishing.scales[document], query.total, finishing.addends[document])
    add_priors(space, count)


@helper
def weigh_candidates(space: Workspace, query: QueryPlan, count: int) -> int:
    """Score the candidates, and return how many are left. A prior may have let one pass that has no term."""
    candidates, scores, hits = space.candidates, space.scores, space.hits
    documents, tf, weights = space.documents, space.tf, space.weights
    lengths, docno_ranks = space.method[0].weight[0].length, space.method[0].docno_ranks
    may_lack_terms = space.method[0].prior[0].is_used and query.selected < 0
    for at in range(count):
        scores[at] = ABSENT if may_lack_terms else ZERO
        fetch_ahead(lengths + candidates[at])
        fetch_ahead(docno_ranks + candidates[at])
    for index in range(query.size):
        query_term = query.terms[index]
        found = look_up(space, query_term.list[0], count) if query_term.list[0].density else 0
        for hit in range(found):
            documents[hit], tf[hit] = candidates[hits[hit]], weight_of(space.frequencies[hit])
        call_model(space, query_term, documents, tf, found, weights)
        add_weights(scores, hits, weights, found, query_term.weight)
    kept = 0 if may_lack_terms else count
    for at in range(kept, count):
        candidates[kept], scores[kept] = candidates[at], scores[at]
        kept += not is_absent(scores[kept])
    finish_candidates(space, query, kept)
    return kept
