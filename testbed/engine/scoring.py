"""Scoring a batch of queries: MaxScore (Turtle and Flood, 1995) over windows of documents.

In each window a query adds its lists, in one fixed order, into an array of float32 sums. Once the lists that remain
could not lift a new document into the top k, and few documents are still in the race, the remaining lists are only
probed for those. The order of addition is the same either way, so pruning never changes a bit of any score.
"""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.lists import lower_bound
from testbed.engine.top_k import Top, cut, offer, threshold
from testbed.engine.weighing import (
    ABSENT,
    CANDIDATES,
    SCORES,
    SUMS,
    WINDOW,
    Context,
    List,
    add_to_candidates,
    fill_absent,
    open_list,
    start_window,
    weigh_window,
)
from testbed.machine.reduction import NO_RESULT
from testbed.native.jit import helper, inline, kernel
from testbed.native.lanes import floats_at_least
from testbed.native.memory import copy_bytes, count_ones, f32_at, float_bits, i32_at, trailing_zeros
from testbed.storage.postings import Entry, rewind

_PROBE_COST = 5  # of one candidate, in postings added
_SAMPLE = 8  # candidates are counted in one part in this many of the window
_ZERO = np.float32(0)

# Members first:end are a query's terms. It ranks only the `selected` documents at `selection`, unless that is -1.
QUERY = np.dtype([(name, np.int64) for name in ("first", "end", "selection", "selected")] + [("total", np.float64)])
# `rest` bounds what this term and the later ones of its query can add.
MEMBER = np.dtype([("list", np.int64), ("weight", np.float32), ("rest", np.float32)])
QueryRecord = Any


class Plan(NamedTuple):
    queries: np.ndarray
    members: np.ndarray
    lists: np.ndarray
    entries: np.ndarray  # never empty, so that a list that is not packed has an entry to ignore
    tops: np.ndarray


@inline
def _entry_of(plan: Plan, term: List, stretch: int) -> Entry:
    return plan.entries[max(term.row, 0), stretch]


@inline
def _needed(plan: Plan, query: QueryRecord, member: int, floor: float) -> float:
    """The least sum before this member that could still reach the floor, with room for rounding."""
    rest = plan.members[member].rest
    return np.float32(floor - rest - (abs(floor) + rest) * (query.end - query.first + 8) * 2.0**-22)  # type: ignore[return-value]


@helper
def _accumulate(context: Context, term: List, entry: Entry, weight: float) -> int:
    documents, weights, count = weigh_window(context, term, entry)
    if term.spread and weight > 0:
        sums, spread = f32_at(context.scratch + SUMS), f32_at(term.spread)
        for index in range(context.high - context.low):
            sums[index] += weight * spread[index]
    else:
        sums = f32_at(context.scratch + SUMS - 4 * context.low)
        for index in range(count):
            sums[i32_at(documents)[index]] += weight * f32_at(weights)[index] + _ZERO
    return count


@inline
def _estimate_candidates(context: Context, needed: float) -> int:
    count = 0
    for at in range(0, context.high - context.low, 64 * _SAMPLE):
        count += count_ones(floats_at_least(context.scratch + SUMS + 4 * at, needed))
    return count * _SAMPLE


@helper
def _collect(context: Context, needed: float) -> int:
    """Make candidates of the documents whose sums are enough, and clear the sums."""
    documents, scores, count = i32_at(context.scratch + CANDIDATES), f32_at(context.scratch + SCORES), 0
    for at in range(0, context.high - context.low, 64):
        address = context.scratch + SUMS + 4 * at
        enough = floats_at_least(address, needed)
        while enough:
            lane = trailing_zeros(enough)
            documents[count], scores[count] = context.low + at + lane, f32_at(address)[lane]
            count += 1
            enough &= enough - 1
        for lane in range(64):
            f32_at(address)[lane] = ABSENT
    return count


@helper
def _sift(context: Context, documents: int, scores: int, count: int, weight: float, needed: float) -> int:
    """Make candidates of the listed documents whose weighted scores are enough."""
    kept_documents, kept_scores, kept = i32_at(context.scratch + CANDIDATES), f32_at(context.scratch + SCORES), 0
    for index in range(count):
        score = weight * f32_at(scores)[index] + _ZERO
        kept_documents[kept], kept_scores[kept] = i32_at(documents)[index], score
        kept += score >= needed
    return kept


@inline
def _finished(score: float, scale: float, total: float, addend: float) -> float:
    return score * scale + total * addend + _ZERO  # type: ignore[return-value]


@helper
def _finish_sums(context: Context, query: QueryRecord) -> None:
    sums, absent, low = f32_at(context.scratch + SUMS), float_bits(ABSENT), context.low
    scales, addends, total = (
        f32_at(context.scales + 4 * low),
        f32_at(context.addends + 4 * low),
        np.float32(query.total),
    )
    for index in range(context.high - low):
        score = _finished(sums[index], scales[index], total, addends[index])
        sums[index] = ABSENT if float_bits(sums[index]) == absent else score


@inline
def _selected(context: Context, query: QueryRecord) -> int:
    selection = i32_at(query.selection)
    first = lower_bound(selection, 0, query.selected, context.low)
    count = lower_bound(selection, first, query.selected, context.high) - first
    copy_bytes(context.scratch + CANDIDATES, query.selection + 4 * first, 4 * count)
    for index in range(count):
        f32_at(context.scratch + SCORES)[index] = _ZERO
    return count


@inline
def _add_essential_lists(
    context: Context, plan: Plan, query: QueryRecord, stretch: int, floor: float
) -> tuple[int, int]:
    """Returns the first member that is left to probe, and the number of candidates."""
    added, size = 0, context.high - context.low
    for member in range(query.first, query.end):
        term = plan.lists[plan.members[member].list]
        if not term.density:
            continue
        needed = _needed(plan, query, member, floor)
        if needed > 0:
            if not added:
                return query.end, 0
            if min(_estimate_candidates(context, needed), added) * _PROBE_COST < term.density * size:
                return member, _collect(context, needed)
        added += _accumulate(context, term, _entry_of(plan, term, stretch), plan.members[member].weight)
    if added and context.scales:
        _finish_sums(context, query)
    return query.end, _collect(context, floor) if added else 0


@inline
def _score_window(context: Context, plan: Plan, query: QueryRecord, top: Top, stretch: int) -> None:
    floor = threshold(top)
    documents, scores = context.scratch + CANDIDATES, context.scratch + SCORES
    if query.selected < 0:
        first, count = _add_essential_lists(context, plan, query, stretch, floor)
    else:
        first, count = query.first, _selected(context, query)
    for member in range(first, query.end):
        if member > first and context.prunes:
            count = _sift(context, documents, scores, count, np.float32(1), _needed(plan, query, member, floor))
        if not count:
            return
        term = plan.lists[plan.members[member].list]
        if term.density:
            add_to_candidates(context, term, _entry_of(plan, term, stretch), plan.members[member].weight, count)
    if query.selected >= 0 and context.scales:
        for index in range(count):
            document = i32_at(documents)[index]
            scale, addend = f32_at(context.scales)[document], f32_at(context.addends)[document]
            f32_at(scores)[index] = _finished(f32_at(scores)[index], scale, np.float32(query.total), addend)
    offer(top, i32_at(documents), f32_at(scores), count, i32_at(context.docno_ranks))
    if top.floor == NO_RESULT:
        cut(top)


@inline
def _bound_queries(context: Context, plan: Plan) -> None:
    for query in plan.queries:
        rest = 0.0
        for index in range(query.end - 1, query.first - 1, -1):
            member = plan.members[index]
            # Nothing bounds a weight from below, so nothing bounds a negative multiple of it from above.
            rest += member.weight * plan.lists[member.list].bound if context.prunes and member.weight > 0 else np.inf
            member.rest = rest


@kernel
def score(contexts: np.ndarray, plan: Plan, sections: np.ndarray) -> int:
    """Offer each query's documents to its top. A section is a (stretch, low, high) row.

    Returns the address of a list that had a weight that is not finite, or zero.
    """
    context = contexts[0]
    fill_absent(context.scratch + SUMS, WINDOW + 64)
    for section in range(len(sections)):
        stretch, low, high = sections[section, 0], sections[section, 1], sections[section, 2]
        for term in plan.lists:
            entry = _entry_of(plan, term, stretch)
            rewind(entry)
            open_list(context, term, entry, sections[-1, 2] - sections[0, 1])
        _bound_queries(context, plan)
        for start in range(low, high, WINDOW):
            start_window(context, start, min(start + WINDOW, high))
            for number in range(len(plan.queries)):
                _score_window(context, plan, plan.queries[number], plan.tops[number], stretch)
    return context.failed
