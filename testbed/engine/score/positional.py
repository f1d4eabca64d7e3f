"""Weighing the candidates exactly, when the weights depend on where the words stand.

Positions are dear, so each candidate keeps an upper bound on its sum. The bound starts from the counts alone. Each term
in turn then replaces its share of the bound by its true weight, and candidates that fall below the threshold go before
the next term's positions are read. Proximity comes last, as it needs all the words.
"""

import numpy as np

from testbed.engine.match.boundaries import find_units
from testbed.engine.score.bounds import cell_of, needed_sum, rounding_room
from testbed.engine.score.by_field import frequencies_by_field, uses_side_list
from testbed.engine.score.frequencies import sum_by_document, weigh_occurrences
from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace, take_bytes, take_floats, take_ints, takes_part
from testbed.engine.score.term_scorer import ABSENT, ZERO, call_model, finish_candidates
from testbed.engine.score.window_lists import look_up, occurrences_in
from testbed.native.bit_operations import float_bits
from testbed.native.buffers import Floats, Ints, Longs
from testbed.native.casts import float32
from testbed.native.jit import helper, inline

_DROP_AGAIN = 6  # Candidates are dropped again when the bounds of one in this many have fallen.
# A candidate's standing is zero once it is dropped, and otherwise one more than its query words, up to two.
_IN_THE_RACE, _SEVERAL_WORDS = 1, 3


@helper
def weigh_list(
    space: Workspace, member: QueryTerm, occurrences: Longs, weights: Floats, count: int, out: tuple[Ints, Floats]
) -> int:
    """Write the documents of these weighted occurrences, and the model's weight for each. Return their number."""
    space.failed_node, space.rows[0].term = member.node, member.list[0].statistics
    room = space.rows[0], space.cells, take_ints(space, count if space.method[0].rule[0].by_hook else 0, False)
    found = sum_by_document(space.method[0].rule[0], occurrences, weights, count, (out[0], space.tf), room)
    call_model(space, member, out[0], space.tf, found, out[1])
    return found


@inline
def _positive(weight: float) -> float:
    return max(weight, ZERO)


@helper
def _drop_hopeless(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    candidates, finishing, kept = space.candidates, space.method[0].finishing[0], 0
    upper, standing, needed = space.upper + -space.low, space.standing + -space.low, needed_sum(query, threshold, 0.0)
    for at in range(count):
        document = candidates[at]
        bound = np.float64(upper[document])
        if finishing.is_used:
            bound, needed = (
                bound * finishing.scales[document],
                needed_sum(query, threshold, finishing.addends[document]),
            )
        is_kept = not bound < needed
        candidates[kept], standing[document] = document, standing[document] * is_kept
        kept += is_kept
    space.are_marked = False
    return kept


@inline
def _take_room(space: Workspace, member: QueryTerm, documents: int) -> tuple[Ints, Floats]:
    member.documents, member.weights = take_ints(space, documents + 1, False), take_floats(space, documents, False)
    return member.documents, member.weights


@helper
def _find_hits(space: Workspace, member: QueryTerm, count: int, prunes: bool) -> None:
    """Keep the candidates that hold the term, with their counts and bounds. A plain count is weighed at once."""
    member.hit_count = found = look_up(space, member.list[0], count)
    documents, counts = take_ints(space, found, False), take_ints(space, found, False)
    member.hit_documents, member.hit_counts, method = documents, counts, space.method[0]
    for hit in range(found):
        documents[hit], counts[hit] = space.candidates[space.hits[hit]], space.frequencies[hit]
    if not method.is_positional:
        for hit in range(found):
            space.tf[hit] = counts[hit]
        member.documents, member.weights, member.count = documents, take_floats(space, found, False), found
        call_model(space, member, documents, space.tf, found, member.weights)
    member.hit_bounds = member.weights
    if prunes and (method.is_positional or not method.is_monotone):
        member.hit_bounds, table = take_floats(space, found, False), member.list[0].bounds
        for hit in range(found):
            member.hit_bounds[hit] = table[cell_of(space, documents[hit], counts[hit])]


@inline
def _start_bounds(space: Workspace, query: QueryPlan, count: int, prunes: bool) -> None:
    """Give each candidate its standing, and bound its sum. One word alone earns nothing for proximity."""
    candidates, upper, bonus = space.candidates, space.upper + -space.low, space.bonus + -space.low
    standing = space.standing + -space.low
    for at in range(count):
        upper[candidates[at]], bonus[candidates[at]], standing[candidates[at]] = 0, 0, _IN_THE_RACE
    for index in range(query.size):
        member = query.terms[index]
        member.count = member.hit_count = member.occurrence_count = 0
        if takes_part(member):
            _find_hits(space, member, count, prunes)
            weight, near_weight, documents = (
                _positive(member.weight),
                _positive(member.near_weight),
                member.hit_documents,
            )
            bounds, is_word = member.hit_bounds, member.is_word
            for hit in range(member.hit_count if prunes or is_word else 0):
                document, bound = documents[hit], _positive(bounds[hit]) if prunes else ZERO
                upper[document] += weight * bound
                bonus[document] += near_weight * bound
                standing[document] = min(standing[document] + is_word, _SEVERAL_WORDS)
    margin = float32(1 + 2 * rounding_room(query))  # This also covers the rounding as the bound is lowered.
    for at in range(count if prunes else 0):
        document = candidates[at]
        upper[document] = (
            upper[document] + (bonus[document] if standing[document] == _SEVERAL_WORDS else ZERO)
        ) * margin


@inline
def _recall_hits(space: Workspace, member: QueryTerm, least: int) -> tuple[int, int]:
    """List the term's hits of at least that standing, as `look_up` does. Return their number and their counts' sum."""
    standing, documents, counts = space.standing + -space.low, member.hit_documents, member.hit_counts
    found = total = 0
    for hit in range(member.hit_count):
        is_kept = standing[documents[hit]] >= least
        space.hits[found], space.documents[found], space.frequencies[found] = hit, documents[hit], counts[hit]
        found, total = found + is_kept, total + counts[hit] * is_kept
    return found, total


@inline
def _lower_bounds(space: Workspace, member: QueryTerm, found: int) -> None:
    """Replace the term's share of the bounds by its true weights."""
    upper, standing, weight = space.upper + -space.low, space.standing + -space.low, _positive(member.weight)
    # Otherwise the weight of all the occurrences is no bound on that of the near ones.
    near_weight = _positive(member.near_weight) if space.method[0].is_monotone else ZERO
    for hit in range(found):
        document = space.documents[hit]
        share = weight + near_weight if standing[document] == _SEVERAL_WORDS else weight
        upper[document] -= share * member.hit_bounds[space.hits[hit]]
    for at in range(member.count):
        document = member.documents[at]
        share = weight + near_weight if standing[document] == _SEVERAL_WORDS else weight
        upper[document] += share * _positive(member.weights[at])


@helper
def _read_occurrences(space: Workspace, member: QueryTerm, found: int, total: int) -> None:
    member.occurrences, count = occurrences_in(space, member.list[0], space.documents, found, total)
    member.occurrence_count, member.units = count, take_ints(space, count, False)
    member.occurrence_weights = take_floats(space, count, False)
    weigh_occurrences(space.method[0].rule[0], member.occurrences, count, member.occurrence_weights, member.units)


@inline
def _weigh_term(space: Workspace, member: QueryTerm, found: int, total: int) -> None:
    documents, weights = _take_room(space, member, found)
    if uses_side_list(space, member.list[0]):
        member.count = frequencies_by_field(
            space, member.list[0], (space.documents, space.frequencies, found), documents
        )
        call_model(space, member, documents, space.tf, member.count, weights)
    else:
        _read_occurrences(space, member, found, total)
        occurrences, count = member.occurrences, member.occurrence_count
        member.count = weigh_list(space, member, occurrences, member.occurrence_weights, count, (documents, weights))


@inline
def _keep_cooccurring(space: Workspace, word: QueryTerm) -> None:
    """Leave the word with its occurrences in the candidates that have another of the query's words."""
    if not space.method[0].is_positional:
        found, total = _recall_hits(space, word, _SEVERAL_WORDS)
        _read_occurrences(space, word, found, total)
        return
    standing, occurrences, weights, kept = space.standing + -space.low, word.occurrences, word.occurrence_weights, 0
    for at in range(word.occurrence_count):
        is_kept = standing[occurrences[at] >> 32] == _SEVERAL_WORDS
        occurrences[kept], weights[kept] = occurrences[at], weights[at]
        kept += is_kept
    word.occurrence_count = kept


@inline
def _is_near_term(member: QueryTerm) -> bool:
    return member.word >= 0 and member.list[0].density > 0


@helper
def _weigh_proximity(space: Workspace, query: QueryPlan) -> None:
    """Weigh each word again, on those of its occurrences that share a sentence or paragraph with another word."""
    boundaries = space.method[0].units[0]
    first_unit = boundaries.first_units[space.low]
    seen = take_bytes(space, boundaries.first_units[space.high] - first_unit, False) + -first_unit
    for index in range(query.size):
        if _is_near_term(query.terms[index]):
            word = query.terms[query.terms[index].word]
            _keep_cooccurring(space, word)
            units = word.units
            find_units(boundaries, word.occurrences, word.occurrence_count, False, units)
            for at in range(word.occurrence_count):
                seen[units[at]] = 0
    for index in range(query.size):
        if _is_near_term(query.terms[index]):
            word, previous = query.terms[query.terms[index].word], -1
            units = word.units
            for at in range(word.occurrence_count):  # This counts the different words in each unit, in unary.
                seen[units[at]], previous = seen[units[at]] << (units[at] != previous) | 1, units[at]
    for index in range(query.size):
        member = query.terms[index]
        if _is_near_term(member):
            word, kept = query.terms[member.word], 0
            occurrences, weights, units = word.occurrences, word.occurrence_weights, word.units
            for at in range(word.occurrence_count):
                occurrences[kept], weights[kept] = occurrences[at], weights[at]
                kept += seen[units[at]] > 1
            member.count = weigh_list(space, member, occurrences, weights, kept, _take_room(space, member, kept))


@inline
def _add_up(space: Workspace, query: QueryPlan, count: int) -> int:
    """A candidate whose occurrences all count for nothing does not match, unless the query selects it."""
    candidates, sums, kept = space.candidates, space.upper + -space.low, 0
    for at in range(count):
        sums[candidates[at]] = ABSENT if query.selected < 0 else ZERO
    for index in range(query.size):
        member = query.terms[index]
        documents, weights, weight = member.documents, member.weights, member.weight
        for at in range(member.count):
            sums[documents[at]] += weight * weights[at] + ZERO
    for at in range(count):
        candidates[kept], space.scores[kept] = candidates[at], sums[candidates[at]]
        kept += float_bits(space.scores[kept]) != float_bits(ABSENT)
    finish_candidates(space, query, kept)
    return kept


@helper
def weigh_with_positions(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    """Score the candidates, and return how many are left. The threshold is minus infinity if there are no bounds."""
    # Side lists make the screen's bounds so tight that little would be dropped.
    prunes, lowered = threshold > -np.inf and not space.method[0].main_field[0].is_used, 0
    _start_bounds(space, query, count, prunes)
    count = _drop_hopeless(space, query, count, threshold) if prunes else count
    for index in range(query.size if space.method[0].is_positional else 0):
        member = query.terms[index]
        found, total = _recall_hits(space, member, _IN_THE_RACE)
        if found:
            _weigh_term(space, member, found, total)
            if prunes:
                _lower_bounds(space, member, found)
                lowered += found
            if lowered * _DROP_AGAIN >= count > 0:
                count, lowered = _drop_hopeless(space, query, count, threshold), 0
    if query.has_proximity and count:
        count = _drop_hopeless(space, query, count, threshold) if lowered else count
        _weigh_proximity(space, query)
    return _add_up(space, query, count)
