"""A query that has no bounds is scored exhaustively, by weighing every posting of a window.

A list that several queries use is weighed once a window.
"""

from testbed.engine.score.best_passage import add_to_passages, take_best_passages
from testbed.engine.score.bounds import lower_threshold
from testbed.engine.score.by_field import frequencies_by_field, uses_side_list
from testbed.engine.score.candidate_terms import weigh_each, weigh_list
from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace, can_share, take_floats, take_ints, takes_part
from testbed.engine.score.term_scorer import (
    ABSENT,
    ZERO,
    add_weights,
    call_model,
    finish_candidates,
    finish_sums,
    is_absent,
)
from testbed.engine.score.window_lists import all_occurrences, read_postings
from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Floats, Ints, copy
from testbed.native.jit import helper, inline
from testbed.native.lanes import floats_at_least
from testbed.storage.weights import weight_of

_ADDING, _READING = 3, 30  # These are cycles for a posting,
_CANDIDATE, _CANDIDATE_TERM = 150, 10  # and these for a candidate.
# The next costs are in additions of a weight. They are for weighing a posting, and for screening for one result.
_WEIGHING, _RESULT, _RESULT_TERM = 4, 12, 8
_SCREENING = 75  # The screen's own passes cost one addition for this many documents.
_LOOSE = 1.5  # A norm, an addend or a separate bound lets this many times as many documents pass.
_LOOSE_BY_COUNTS = 4  # Plain counts that bound a positional tf let at least this many times as many pass.
_FEW = 12  # With fewer postings than one for this many documents, it is quicker to list them than to scan the sums.


@helper
def _weigh_window(space: Workspace, query_term: QueryTerm) -> tuple[Ints, Floats, int]:
    term, weights = query_term.list[0], space.weights
    if term.weighed_at == space.window_visit:
        return term.weighed_documents, term.weights, term.weighed
    if uses_side_list(space, term):
        documents = space.hits
        count = frequencies_by_field(space, term, read_postings(space, term), documents)
        call_model(space, query_term, documents, space.tf, count, weights)
    elif space.method[0].is_positional:
        private_end, (occurrences, count) = space.private_end, all_occurrences(space, term)
        worth = take_floats(space, count, False)
        weigh_each(space, occurrences, count, worth, take_ints(space, count, False))
        weigh_list(space, query_term, occurrences, worth, count)
        documents, weights, count = query_term.documents, query_term.weights, query_term.count
        space.private_end = private_end  # The caller uses the weights before it takes any room.
    else:
        (documents, frequencies, count), tf = read_postings(space, term), space.tf
        for at in range(count):
            tf[at] = weight_of(frequencies[at])
        call_model(space, query_term, documents, tf, count, weights)
    if term.uses > 1 and can_share(space, 8 * count):
        term.weighed_at, term.weighed = space.window_visit, count
        term.weighed_documents, term.weights = take_ints(space, count, True), take_floats(space, count, True)
        copy(term.weighed_documents, documents, count)
        copy(term.weights, weights, count)
    return documents, weights, count


@inline
def _add_priors(space: Workspace) -> None:
    sums, prior = space.sums, space.method[0].prior[0]
    priors = prior.values + space.low
    for at in range(space.high - space.low if prior.is_used else 0):
        score = sums[at] + priors[at]
        sums[at] = ABSENT if is_absent(sums[at]) else score


@helper
def _collect_in_order(space: Workspace, threshold: float) -> int:
    """Make candidates of the documents whose sums reach the threshold, and clear the sums."""
    sums, candidates, scores, count = space.sums, space.candidates, space.scores, 0
    for first in range(0, space.high - space.low, 64):
        enough = floats_at_least(sums + first, threshold) & space.allowed[first >> 6]
        while enough:
            place = first + trailing_zeros(enough)
            candidates[count], scores[count] = space.low + place, sums[place]
            count, enough = count + 1, enough & enough - 1
        for lane in range(64):
            sums[first + lane] = ABSENT
    return count


@inline
def _collect_listed(space: Workspace, query: QueryPlan, listed: int) -> int:
    """The candidates are every posting's document. Keep each one once, with its score, and clear the sums."""
    sums, candidates, scores, count = space.sums + -space.low, space.candidates, space.scores, 0
    for at in range(listed):
        document = candidates[at]
        score, sums[document] = sums[document], ABSENT
        candidates[count], scores[count] = document, score
        count += not is_absent(score)
    finish_candidates(space, query, count)
    return count


@inline
def _score_every_passage(space: Workspace, query: QueryPlan, threshold: float) -> None:
    for index in range(query.size):
        query_term = query.terms[index]
        if takes_part(query_term):
            passages, weights, count = _weigh_window(space, query_term)
            add_to_passages(space, passages, weights, count, query_term.weight)
    least = lower_threshold(space, query, threshold) - space.method[0].prior[0].largest
    take_best_passages(space, query, least, space.sums + -space.low)


@helper
def score_every_posting(space: Workspace, query: QueryPlan, threshold: float, in_order: bool) -> int:
    """Make candidates, with their scores, of at least the documents that reach the threshold. Return their number.

    With proximity, every occurrence is taken to be near another word, so the scores are only bounds.
    """
    if space.method[0].passages[0].is_used:
        _score_every_passage(space, query, threshold)
        _add_priors(space)
        return _collect_in_order(space, threshold)
    sums, postings, most_listed = space.sums + -space.low, 0, -1 if in_order else (space.high - space.low) // _FEW
    for index in range(query.size):
        query_term = query.terms[index]
        if takes_part(query_term):
            documents, weights, count = _weigh_window(space, query_term)
            add_weights(sums, documents, weights, count, query_term.weight + max(query_term.near_weight, ZERO))
            if postings + count <= most_listed:
                copy(space.candidates + postings, documents, count)
            postings += count
    if postings <= most_listed:
        return _collect_listed(space, query, postings)
    if space.method[0].finishing[0].is_used:
        finish_sums(space.sums, space.method[0].finishing[0], space.low, space.high - space.low, query.total)
    _add_priors(space)
    return _collect_in_order(space, threshold)


@helper
def collect_matches(space: Workspace, query: QueryPlan) -> int:
    """Make candidates of all the documents that have a term of the query, and return their number."""
    sums = space.sums + -space.low
    for index in range(query.size):
        query_term = query.terms[index]
        if takes_part(query_term):
            documents, _, count = read_postings(space, query_term.list[0])
            for at in range(count):
                sums[documents[at]] = ZERO
    return _collect_in_order(space, 0.0)


@helper
def whole_lists_are_cheaper(space: Workspace, query: QueryPlan, candidates: int) -> bool:
    """Return whether reading all the positions, at a cost that queries share, beats reading the candidates'."""
    if space.method[0].has_joint_hook:
        return False
    cost = 0.0
    for index in range(query.size):
        query_term = query.terms[index]
        term = query_term.list[0]
        if query.has_proximity and term.max_tf and not (term.is_positive and query_term.weight >= 0):
            return False  # The bounds would not be safe from rounding.
        if query_term.word < 0:
            cost += term.density * (_ADDING + (0 if term.weighed_at == space.window_visit else _READING / term.uses))
    return cost * (space.high - space.low) < candidates * (_CANDIDATE + _CANDIDATE_TERM * query.size)


@inline
def screen_is_dearer(space: Workspace, query: QueryPlan, results: float) -> bool:
    """Return whether weighing every posting beats screening and then weighing the survivors for that many results."""
    method, size, cost = space.method[0], space.high - space.low, 0.0
    if query.is_joint:
        return False
    if method.is_positional and not method.main_field[0].is_used:
        return whole_lists_are_cheaper(space, query, int(_LOOSE_BY_COUNTS * results))
    for index in range(query.size):
        term = query.terms[index].list[0]
        cost += term.density * (1 + _WEIGHING / term.uses)
    survivors = results * (1 if method.is_monotone and not method.finishing[0].is_used else _LOOSE)
    return cost * size < size / _SCREENING + survivors * (_RESULT + _RESULT_TERM * query.size)
