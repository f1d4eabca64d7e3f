"""Candidates are weighed exactly here, if the weights depend on where the words stand.

Positions are dear, so each candidate keeps an upper bound on its sum. The bound starts from the counts alone. Each term
in turn then replaces its share of the bound by its true weight, and candidates that fall below the threshold go before
the next term's positions are read. What needs all the words together comes last.
"""

import numpy as np

from testbed.engine.score.best_passage import add_to_passages, score_with_no_match, take_best_passages
from testbed.engine.score.bounds import bounds_hook, cell_of, needed_sum, sum_margin
from testbed.engine.score.by_field import frequencies_by_field, uses_side_list
from testbed.engine.score.candidate_terms import (
    COMPETITIVE,
    SEVERAL_WORDS,
    keep_hits,
    read_occurrences_of,
    recall_hits,
    take_room,
    weigh_each,
    weigh_list,
)
from testbed.engine.score.cooccurrence import count_for_hooks, weigh_proximity
from testbed.engine.score.match_bitmaps import keep_competitive_matches
from testbed.engine.score.nearness import bound_by_nearness
from testbed.engine.score.occurrences import OF_THE_QUERY
from testbed.engine.score.positions_hook import call_positions_hook, gather_matches
from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace, take_floats, takes_part
from testbed.engine.score.term_scorer import ABSENT, ZERO, add_priors, add_weights, call_model, finish, is_absent
from testbed.native.jit import helper, inline

_DROP_AGAIN = 6  # Candidates are dropped again when the bounds of one in this many have fallen.


@inline
def _positive(weight: float) -> float:
    return max(weight, ZERO)


@helper
def _prune_candidates(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    candidates, finishing, prior, kept = space.candidates, space.method[0].finishing[0], space.method[0].prior[0], 0
    upper, standing, needed = space.upper + -space.low, space.standing + -space.low, needed_sum(query, threshold, 0.0)
    unscaled = space.unscaled + -space.low
    for at in range(count):
        document = candidates[at]
        bound = np.float64(upper[document])
        if finishing.is_used:
            bound *= finishing.scales[document]
            needed = needed_sum(query, threshold, finishing.addends[document])
        if prior.is_used:
            bound += prior.values[document] - prior.base
        is_kept = not bound + unscaled[document] < needed
        candidates[kept], standing[document] = document, standing[document] * is_kept
        kept += is_kept
    space.are_marked = False
    return kept


@helper
def _find_hits(space: Workspace, query_term: QueryTerm, count: int, prunes: bool) -> None:
    """Keep the candidates that hold the term, with their counts and bounds. A plain count is weighed at once."""
    keep_hits(space, query_term, count)
    documents, counts, found, method = (
        query_term.hit_documents,
        query_term.hit_counts,
        query_term.hit_count,
        space.method[0],
    )
    if not method.is_positional:
        for hit in range(found):
            space.tf[hit] = counts[hit]
        query_term.documents, query_term.weights, query_term.count = documents, take_floats(space, found, False), found
        call_model(space, query_term, documents, space.tf, found, query_term.weights)
    query_term.hit_bounds = query_term.weights
    if prunes and (method.is_positional or not method.is_monotone):
        query_term.hit_bounds, table = take_floats(space, found, False), query_term.list[0].bounds
        for hit in range(found):
            query_term.hit_bounds[hit] = table[cell_of(space, documents[hit], counts[hit])]
    if prunes and bounds_hook(space, query_term):
        unscaled, table = space.unscaled + -space.low, query_term.hook_bounds
        for hit in range(found):
            unscaled[documents[hit]] += table[cell_of(space, documents[hit], counts[hit])]


@inline
def _start_bounds(space: Workspace, query: QueryPlan, count: int, prunes: bool) -> None:
    """Give each candidate its standing, and bound its sum. One word alone earns nothing for proximity."""
    candidates, upper, bonus = space.candidates, space.upper + -space.low, space.bonus + -space.low
    standing, unscaled = space.standing + -space.low, space.unscaled + -space.low
    for at in range(count):
        document = candidates[at]
        upper[document], bonus[document], unscaled[document], standing[document] = 0, 0, 0, COMPETITIVE
    for index in range(query.size):
        query_term = query.terms[index]
        query_term.count = query_term.hit_count = query_term.occurrence_count = 0
        if takes_part(query_term):
            _find_hits(space, query_term, count, prunes)
            weight, near_weight = _positive(query_term.weight), _positive(query_term.near_weight)
            documents, bounds, is_word = query_term.hit_documents, query_term.hit_bounds, query_term.is_word
            for hit in range(query_term.hit_count if prunes or is_word else 0):
                document, bound = documents[hit], _positive(bounds[hit]) if prunes else ZERO
                upper[document] += weight * bound
                bonus[document] += near_weight * bound
                standing[document] = min(standing[document] + is_word, SEVERAL_WORDS)
    margin = sum_margin(query)
    for at in range(count if prunes else 0):
        document = candidates[at]
        for_proximity = bonus[document] if standing[document] == SEVERAL_WORDS else ZERO
        upper[document] = (upper[document] + for_proximity) * margin
        unscaled[document] *= margin


@inline
def _lower_bounds(space: Workspace, query_term: QueryTerm, found: int) -> None:
    """Replace the term's share of the bounds by its true weights."""
    upper, standing, weight = space.upper + -space.low, space.standing + -space.low, _positive(query_term.weight)
    # Only a monotone model's weight for all the occurrences bounds its weight for the near ones.
    near_weight = _positive(query_term.near_weight) if space.method[0].is_monotone else ZERO
    for hit in range(found):
        document = space.documents[hit]
        share = weight + near_weight if standing[document] == SEVERAL_WORDS else weight
        upper[document] -= share * query_term.hit_bounds[space.hits[hit]]
    for at in range(query_term.count):
        document = query_term.documents[at]
        share = weight + near_weight if standing[document] == SEVERAL_WORDS else weight
        upper[document] += share * _positive(query_term.weights[at])


@helper
def _weigh_occurrences_of(space: Workspace, query_term: QueryTerm) -> None:
    weigh_each(
        space, query_term.occurrences, query_term.occurrence_count, query_term.occurrence_weights, query_term.units
    )
    weigh_list(space, query_term, query_term.occurrences, query_term.occurrence_weights, query_term.occurrence_count)


@inline
def _weigh_term_by_term(space: Workspace, query: QueryPlan, count: int, threshold: float, prunes: bool) -> int:
    lowered = 0
    for index in range(query.size):
        query_term = query.terms[index]
        found, total = recall_hits(space, query_term, COMPETITIVE)
        if found and uses_side_list(space, query_term.list[0]):
            take_room(space, query_term, found)
            hits = space.documents, space.frequencies, found
            query_term.count = frequencies_by_field(space, query_term.list[0], hits, query_term.documents)
            call_model(space, query_term, query_term.documents, space.tf, query_term.count, query_term.weights)
        elif found:
            read_occurrences_of(space, query_term, found, total)
            _weigh_occurrences_of(space, query_term)
        if found and prunes:
            _lower_bounds(space, query_term, found)
            lowered += found
            if lowered * _DROP_AGAIN >= count:
                count, lowered = _prune_candidates(space, query, count, threshold), 0
    return _prune_candidates(space, query, count, threshold) if lowered and query.is_joint else count


@inline
def _weigh_terms_together(space: Workspace, query: QueryPlan) -> None:
    """No term can be weighed until the occurrences of all have been read."""
    for index in range(query.size):
        found, total = recall_hits(space, query.terms[index], COMPETITIVE)
        if found:
            read_occurrences_of(space, query.terms[index], found, total)
    count_for_hooks(space, query)
    for index in range(query.size):
        if query.terms[index].occurrence_count:
            _weigh_occurrences_of(space, query.terms[index])


@inline
def _sum_documents(space: Workspace, query: QueryPlan, count: int) -> None:
    sums, finishing = space.upper + -space.low, space.method[0].finishing[0]
    for index in range(query.size):
        query_term = query.terms[index]
        add_weights(sums, query_term.documents, query_term.weights, query_term.count, query_term.weight)
    for at in range(count):
        document = space.candidates[at]
        if query.selected >= 0 or not is_absent(sums[document]):
            sums[document] += ZERO
            if finishing.is_used:
                scale, addend = finishing.scales[document], finishing.addends[document]
                sums[document] = finish(sums[document], scale, query.total, addend)
    for at in range(query.bonus_count):
        if not is_absent(sums[query.bonus_documents[at]]):
            sums[query.bonus_documents[at]] += query.bonuses[at]


@inline
def _sum_passages(space: Workspace, query: QueryPlan, count: int) -> None:
    best = space.upper + -space.low
    for index in range(query.size):
        query_term = query.terms[index]
        add_to_passages(space, query_term.documents, query_term.weights, query_term.count, query_term.weight)
    take_best_passages(space, query, -np.inf, best)
    for at in range(count if query.selected >= 0 else 0):
        if is_absent(best[space.candidates[at]]):
            best[space.candidates[at]] = score_with_no_match(space, query, space.candidates[at])


@helper
def _note_for_explanation(space: Workspace, query: QueryPlan) -> None:
    """Note the tf, weights and hook's value of the one document that the query selects, or of its best passage."""
    is_whole = not space.method[0].passages[0].is_used
    for index in range(0 if is_whole else query.size):
        query_term = query.terms[index]
        query_term.last_tf = 0
        for at in range(query_term.count):
            if query_term.documents[at] == space.best_passage:
                query_term.last_tf, query_term.last_weight = query_term.tf[at], query_term.weights[at]
    for at in range(query.bonus_count):
        if is_whole or query.bonus_documents[at] == space.best_passage:
            space.last_bonus = query.bonuses[at]


@inline
def _add_up(space: Workspace, query: QueryPlan, count: int) -> int:
    """A candidate whose occurrences all count for nothing does not match, unless the query selects it."""
    candidates, sums, kept = space.candidates, space.upper + -space.low, 0
    for at in range(count):
        sums[candidates[at]] = ABSENT
    if space.method[0].passages[0].is_used:
        _sum_passages(space, query, count)
    else:
        _sum_documents(space, query, count)
    for at in range(count):
        candidates[kept], space.scores[kept] = candidates[at], sums[candidates[at]]
        kept += not is_absent(space.scores[kept])
    add_priors(space, kept)
    if query.selected == 1:
        _note_for_explanation(space, query)
    return kept


@helper
def weigh_with_positions(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    """Score the candidates, and return how many are left. The threshold is minus infinity if there are no bounds."""
    method = space.method[0]
    # Side lists make the screen's bounds so tight that little would be dropped.
    prunes, query.bonus_count = threshold > -np.inf and not method.main_field[0].is_used, 0
    has_matches = prunes and method.has_decay
    if has_matches:
        bound_by_nearness(space, query, count)
        count, prunes = _prune_candidates(space, query, count, threshold), False
    _start_bounds(space, query, count, prunes)
    count = _prune_candidates(space, query, count, threshold) if prunes else count
    if method.rule[0].coordinates & OF_THE_QUERY:
        _weigh_terms_together(space, query)
    elif method.is_positional:
        count = _weigh_term_by_term(space, query, count, threshold, prunes)
    if method.has_positions_hook and count and query.words:
        if not has_matches:
            gather_matches(space, query)
        if has_matches or method.is_positional:
            keep_competitive_matches(space, query)
        call_positions_hook(space, query, count)
    if query.has_proximity and count:
        weigh_proximity(space, query)
    count = _add_up(space, query, count)
    query.bonus_count = 0
    return count
