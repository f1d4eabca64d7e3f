"""Candidates are screened again if the bound of a `positions` hook falls with the distances between the matches.

Counts alone must suppose that every match has a neighbour on each side. Few have, and finding that out costs far less
than merging the matches and calling the hook.
"""

import numpy as np

from testbed.engine.score.bounds import cell_of, sum_margin
from testbed.engine.score.candidate_terms import COMPETITIVE, keep_hits
from testbed.engine.score.match_bitmaps import mark, mark_matches
from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace, take_longs, takes_part
from testbed.engine.score.term_scorer import ZERO
from testbed.engine.score.window_lists import occurrences_in
from testbed.models.calling import FINITE, ROWS, weigh_rows
from testbed.native.bit_operations import bit_length, shift_right, trailing_zeros
from testbed.native.buffers import Longs, as_longs, view_like
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.storage.positions import POSITION_MASK

_REACH = 24  # A neighbour that is further away is taken to stand just beyond this.
_UNIT = 1 << 20  # Nearness is added up in whole numbers, of which this many make one occurrence.


def nearness_by_gap(decay: float) -> np.ndarray:
    """Return what a neighbour adds to the tf of a bound with that decay, by the number of words in between."""
    return np.ceil(_UNIT / 2 * np.arange(1.0, _REACH + 2) ** -decay).astype(np.int64)


@helper
def _read_term(space: Workspace, query_term: QueryTerm, count: int, margin: float) -> None:
    """Find the term's hits and matches, and add the bound of its weight to the candidates' own."""
    keep_hits(space, query_term, count)
    documents, counts, upper, total = query_term.hit_documents, query_term.hit_counts, space.upper + -space.low, 0
    table, weight = (
        query_term.list[0].bounds,
        (max(query_term.weight, ZERO) + max(query_term.near_weight, ZERO)) * margin,
    )
    for hit in range(query_term.hit_count):
        upper[documents[hit]] += weight * table[cell_of(space, documents[hit], counts[hit])]
        total += counts[hit]
    if query_term.number >= 0 and total:
        query_term.matches, query_term.match_count = occurrences_in(
            space, query_term.list[0], documents, query_term.hit_count, total
        )


@inline
def _mark_ends_of_fields(space: Workspace, count: int, bits: Longs) -> None:
    """Words are numbered across the empty slot between two fields. As a neighbour, it stands for any word beyond."""
    spans, starts = space.method[0].spans[0], space.slots + -space.low
    for at in range(count):
        document = space.candidates[at]
        for span in range(spans.first[document], spans.first[document + 1] - 1):
            mark(bits, starts[document], spans.ends[span])


@helper
def _find_nearness(space: Workspace, query_term: QueryTerm, bits: Longs) -> None:
    """Write the tf of the bound for each of the word's hits."""
    starts, by_gap, matches = space.slots + -space.low, space.method[0].nearness, query_term.matches
    private_end = space.private_end
    before, sums = view_like(bits, space.bounds) + -(_REACH >> 3), take_longs(space, query_term.match_count + 1)
    sums[0] = total = 0
    for at in range(query_term.match_count):
        position = matches[at] & POSITION_MASK
        around = shift_right(as_longs(before + (8 * starts[matches[at] >> 32] + (position >> 3)))[0], position & 7)
        total += by_gap[_REACH - bit_length(around & (1 << _REACH) - 1)]
        total += by_gap[trailing_zeros(around >> _REACH + 1 | 1 << _REACH)]
        sums[at + 1] = total
    counts, tf, space.private_end = query_term.hit_counts, space.tf, private_end
    for hit in range(query_term.hit_count):
        tf[hit], sums = float32(sums[counts[hit]] - sums[0]) * float32(1.000001 / _UNIT), sums + counts[hit]


@inline
def _add_hook_bounds(space: Workspace, query_term: QueryTerm, margin: float) -> None:
    rows, unscaled, bounds = space.rows[0], space.unscaled + -space.low, space.weights
    rows.term, rows.query_weight = query_term.list[0].statistics, query_term.exact_weight
    for first in range(0, query_term.hit_count, ROWS):
        documents, size = query_term.hit_documents + first, min(query_term.hit_count - first, ROWS)
        is_finite = weigh_rows(space.method[0].hook_bound[0], rows, documents, space.tf + first, size, bounds) == FINITE
        for hit in range(size):
            unscaled[documents[hit]] += margin * max(bounds[hit], ZERO) if is_finite else float32(np.inf)


@helper
def bound_by_nearness(space: Workspace, query: QueryPlan, count: int) -> None:
    """Bound each candidate's sum and its hook's value, and leave each word with its matches."""
    margin = sum_margin(query)
    for at in range(count):
        place = space.candidates[at] - space.low
        space.upper[place], space.unscaled[place], space.standing[place] = 0, 0, COMPETITIVE
    for index in range(query.size):
        query.terms[index].match_count = 0
        if takes_part(query.terms[index]):
            _read_term(space, query.terms[index], count, margin)
    bits, _ = mark_matches(space, query, count)
    _mark_ends_of_fields(space, count, bits)
    for index in range(query.size):
        query_term = query.terms[index]
        if query_term.match_count:
            _find_nearness(space, query_term, bits)
            _add_hook_bounds(space, query_term, margin)
