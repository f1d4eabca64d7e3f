"""Weighing the candidates exactly, when the weights depend on where the words stand.

Positions are dear, so each candidate keeps an upper bound on its sum. The bound starts from the counts alone. Each term
in turn then replaces its share of the bound by its true weight, and candidates that fall below the threshold go before
the next term's positions are read. Proximity comes last, as it needs all the words.
"""

import numpy as np

from testbed.engine.match.boundaries import find_units
from testbed.engine.score.bounds import cell_of, needed_sum, rounding_room
from testbed.engine.score.frequencies import sum_by_document, weigh_occurrences
from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace, take_bytes, take_floats, take_ints, takes_part
from testbed.engine.score.term_scorer import ABSENT, ZERO, call_model, finish_candidates
from testbed.engine.score.window_lists import look_up, occurrences_in_hits
from testbed.native.buffers import Floats, Ints, Longs
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.native.memory import float_bits

_DROP_AGAIN = 6  # Candidates are dropped again when the bounds of one in this many have fallen.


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
    upper, words, needed = space.upper + -space.low, space.words + -space.low, needed_sum(query, threshold, 0.0)
    for at in range(count):
        document = candidates[at]
        bound = np.float64(upper[document])
        if finishing.is_used:
            bound, needed = (
                bound * finishing.scales[document],
                needed_sum(query, threshold, finishing.addends[document]),
            )
        is_kept = not bound < needed
        candidates[kept], words[document] = document, words[document] * is_kept
        kept += is_kept
    space.are_marked = False
    return kept


@inline
def _start_bounds(space: Workspace, query: QueryPlan, count: int, prunes: bool) -> None:
    """Count each candidate's query words, up to two, and bound its sum. One word alone earns nothing for proximity."""
    candidates, upper, bonus = space.candidates, space.upper + -space.low, space.bonus + -space.low
    words = space.words + -space.low
    for at in range(count):
        upper[candidates[at]], bonus[candidates[at]], words[candidates[at]] = 0, 0, 0
    for index in range(query.size if prunes or query.has_proximity else 0):
        member = query.terms[index]
        if takes_part(member):
            weight, near_weight, bounds = _positive(member.weight), _positive(member.near_weight), member.list[0].bounds
            for hit in range(look_up(space, member.list[0], count)):
                document = candidates[space.hits[hit]]
                bound = bounds[cell_of(space, document, space.frequencies[hit])] if prunes else ZERO
                upper[document] += weight * bound
                bonus[document] += near_weight * bound
                words[document] = min(words[document] + member.is_word, 2)
    margin = float32(1 + 2 * rounding_room(query))  # This also covers the rounding as the bound is lowered.
    for at in range(count):
        document = candidates[at]
        upper[document] = (upper[document] + (bonus[document] if words[document] > 1 else ZERO)) * margin


@inline
def _lower_bounds(space: Workspace, member: QueryTerm, found: int) -> None:
    """Replace the term's share of the bounds by its true weights."""
    upper, words, bounds = space.upper + -space.low, space.words + -space.low, member.list[0].bounds
    weight, near_weight = _positive(member.weight), _positive(member.near_weight)
    # Otherwise the weight of all the occurrences is no bound on that of the near ones.
    near_weight = near_weight if space.method[0].is_monotone else ZERO
    for hit in range(found):
        document = space.candidates[space.hits[hit]]
        bound = bounds[cell_of(space, document, space.frequencies[hit])]
        upper[document] -= (weight + near_weight if words[document] > 1 else weight) * bound
    for at in range(member.count):
        document = member.documents[at]
        upper[document] += (weight + near_weight if words[document] > 1 else weight) * _positive(member.weights[at])


@inline
def _take_room(space: Workspace, member: QueryTerm, documents: int) -> tuple[Ints, Floats]:
    member.documents, member.weights = take_ints(space, documents + 1, False), take_floats(space, documents, False)
    return member.documents, member.weights


@helper
def _read_occurrences(space: Workspace, member: QueryTerm, found: int) -> None:
    member.occurrences, count = occurrences_in_hits(space, member.list[0], found)
    member.occurrence_count, member.units = count, take_ints(space, count, False)
    member.occurrence_weights = take_floats(space, count, False)
    weigh_occurrences(space.method[0].rule[0], member.occurrences, count, member.occurrence_weights, member.units)


@inline
def _weigh_term(space: Workspace, member: QueryTerm, found: int) -> None:
    documents, weights = _take_room(space, member, found)
    if space.method[0].is_positional:
        _read_occurrences(space, member, found)
        occurrences, count = member.occurrences, member.occurrence_count
        member.count = weigh_list(space, member, occurrences, member.occurrence_weights, count, (documents, weights))
        return
    for hit in range(found):
        documents[hit], space.tf[hit] = space.candidates[space.hits[hit]], space.frequencies[hit]
    member.count = found
    call_model(space, member, documents, space.tf, found, weights)


@inline
def _keep_in_company(space: Workspace, word: QueryTerm, count: int) -> None:
    """Leave the word with its occurrences in the candidates that have another of the query's words."""
    words, kept = space.words + -space.low, 0
    if not space.method[0].is_positional:
        for hit in range(look_up(space, word.list[0], count)):
            index = space.hits[hit]
            is_kept = words[space.candidates[index]] > 1
            space.hits[kept], space.frequencies[kept] = index, space.frequencies[hit]
            kept += is_kept
        _read_occurrences(space, word, kept)
        return
    occurrences, weights = word.occurrences, word.occurrence_weights
    for at in range(word.occurrence_count):
        is_kept = words[occurrences[at] >> 32] > 1
        occurrences[kept], weights[kept] = occurrences[at], weights[at]
        kept += is_kept
    word.occurrence_count = kept


@inline
def _is_near_term(member: QueryTerm) -> bool:
    return member.word >= 0 and member.list[0].density > 0


@helper
def _weigh_proximity(space: Workspace, query: QueryPlan, count: int) -> None:
    """Weigh each word again, on those of its occurrences that share a sentence or paragraph with another word."""
    boundaries = space.method[0].units[0]
    first_unit = boundaries.first_units[space.low]
    seen = take_bytes(space, boundaries.first_units[space.high] - first_unit, False) + -first_unit
    for index in range(query.size):
        if _is_near_term(query.terms[index]):
            word = query.terms[query.terms[index].word]
            _keep_in_company(space, word, count)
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
    prunes, lowered = threshold > -np.inf, 0
    _start_bounds(space, query, count, prunes)
    for index in range(query.size):
        query.terms[index].count = query.terms[index].occurrence_count = 0
    count = _drop_hopeless(space, query, count, threshold) if prunes else count
    for index in range(query.size):
        member = query.terms[index]
        found = look_up(space, member.list[0], count) if takes_part(member) else 0
        if found:
            _weigh_term(space, member, found)
            if prunes:
                _lower_bounds(space, member, found)
                lowered += found
            if lowered * _DROP_AGAIN >= count > 0:
                count, lowered = _drop_hopeless(space, query, count, threshold), 0
    if query.has_proximity and count:
        count = _drop_hopeless(space, query, count, threshold) if lowered else count
        _weigh_proximity(space, query, count)
    return _add_up(space, query, count)
