"""Scoring a batch of queries: MaxScore (Turtle and Flood, 1995) over windows of documents.

In each window a query adds its lists, in one fixed order, into an array of float32 sums. Once the lists that remain
could not lift a new document into the top k, and few documents are still in the race, the remaining lists are only
probed for those. The order of addition is the same either way, so pruning never changes a bit of any score.
"""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.lists import lower_bound
from testbed.engine.top_k import NO_CEILING, Top, cut, guess, offer, threshold
from testbed.engine.weighing import (
    ABSENT,
    CANDIDATES,
    HITS,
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
from testbed.native.lanes import floats_at_least, keep_lanes, places_of_ones
from testbed.native.memory import copy_bytes, count_ones, f32_at, float_bits, i32_at, shift_right
from testbed.storage.postings import Entry, prefetch_cursor, rewind

_PROBES = 1 / 4  # candidates that can be probed for the cost of adding one posting
_SPREAD_PROBES = 1 / 10  # and for the cost of adding one place of a spread list
_GUESS_AGAIN = 1.5
_SAMPLE = 16  # candidates are counted in one part in this many of the window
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


@inline
def _scaled(context: Context, weights: int, count: int, weight: float) -> int:
    if weight == 1:
        return weights
    scaled = context.scratch + HITS
    for index in range(count):
        f32_at(scaled)[index] = weight * f32_at(weights)[index] + _ZERO
    return scaled


@helper
def _accumulate(context: Context, term: List, weighed: tuple[int, int, int], weight: float) -> None:
    documents, weights, count = weighed
    if term.spread and weight > 0:
        sums, spread = f32_at(context.scratch + SUMS), f32_at(term.spread)
        for index in range(context.high - context.low):
            sums[index] += weight * spread[index]
    else:
        sums = f32_at(context.scratch + SUMS - 4 * context.low)
        weights = _scaled(context, weights, count, weight)
        for index in range(count):
            sums[i32_at(documents)[index]] += f32_at(weights)[index]


@inline
def _estimate_candidates(context: Context, needed: float) -> int:
    count = 0
    for at in range(0, context.high - context.low, 64 * _SAMPLE):
        count += count_ones(floats_at_least(context.scratch + SUMS + 4 * at, needed))
    return count * _SAMPLE


@helper
def _collect(context: Context, needed: float) -> int:
    """Make candidates of the documents whose sums are enough, and clear the sums."""
    scratch, low, count = context.scratch, context.low, 0
    for at in range(0, context.high - low, 64):
        sums = scratch + SUMS + 4 * at
        enough = floats_at_least(sums, needed)
        if enough:
            places_of_ones(enough, low + at, scratch + CANDIDATES + 4 * count)
            keep_lanes(sums, enough, scratch + SCORES + 4 * count)
            count += count_ones(enough)
        for lane in range(64):
            f32_at(sums)[lane] = ABSENT
    return count


@helper
def _sift(context: Context, documents: int, scores: int, count: int, needed: float) -> int:
    """Make candidates of the listed documents whose scores are enough."""
    scratch, kept = context.scratch, 0
    for at in range(0, count, 64):
        enough = floats_at_least(scores + 4 * at, needed) & shift_right(-1, max(at + 64 - count, 0))
        if enough:
            keep_lanes(documents + 4 * at, enough, scratch + CANDIDATES + 4 * kept)
            keep_lanes(scores + 4 * at, enough, scratch + SCORES + 4 * kept)
            kept += count_ones(enough)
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
def _probe_limit(context: Context, term: List) -> float:
    """With more candidates than this, it is quicker to add the whole list."""
    is_spread = term.window == context.low and term.spread
    return (context.high - context.low) * (_SPREAD_PROBES if is_spread else term.density * _PROBES)


@inline
def _add_essential_lists(
    context: Context, plan: Plan, query: QueryRecord, stretch: int, floor: float
) -> tuple[int, int]:
    """Returns the first member that is left to probe, and the number of candidates."""
    added = 0
    for member in range(query.first, query.end):
        term, weight = plan.lists[plan.members[member].list], plan.members[member].weight
        if not term.density:
            continue
        needed = _needed(plan, query, member, floor)
        if needed > 0:
            if not added:
                return query.end, 0
            limit = _probe_limit(context, term)
            if added < limit or _estimate_candidates(context, needed) < limit:
                return member, _collect(context, needed)
        weighed = weigh_window(context, term, _entry_of(plan, term, stretch))
        if not added and not context.scales:  # a list that alone gives the candidates needs no array of sums
            last = member + 1 == query.end
            needed = floor if last else _needed(plan, query, member + 1, floor)
            if last or needed > 0:
                count = _sift(context, weighed[0], _scaled(context, weighed[1], weighed[2], weight), weighed[2], needed)
                if last or count <= 3 * _probe_limit(context, plan.lists[plan.members[member + 1].list]):
                    return member + 1, count
        _accumulate(context, term, weighed, weight)
        added += weighed[2]
    if added and context.scales:
        _finish_sums(context, query)
    return query.end, _collect(context, floor) if added else 0


@inline
def _score_window(context: Context, plan: Plan, query: QueryRecord, top: Top, stretch: int, ceiling: int) -> None:
    floor = threshold(max(top.floor, top.guess))
    documents, scores = context.scratch + CANDIDATES, context.scratch + SCORES
    for member in range(query.first, query.end):
        term = plan.lists[plan.members[member].list]
        if term.window != context.low and term.density:
            prefetch_cursor(_entry_of(plan, term, stretch))
    if query.selected < 0:
        first, count = _add_essential_lists(context, plan, query, stretch, floor)
    else:
        first, count = query.first, _selected(context, query)
    for member in range(first, query.end):
        if not count:
            return
        term = plan.lists[plan.members[member].list]
        if term.density:
            add_to_candidates(context, term, _entry_of(plan, term, stretch), plan.members[member].weight, count)
        if context.prunes:
            needed = floor if member + 1 == query.end else _needed(plan, query, member + 1, floor)
            count = _sift(context, documents, scores, count, needed)
    if query.selected >= 0 and context.scales:
        for index in range(count):
            document = i32_at(documents)[index]
            scale, addend = f32_at(context.scales)[document], f32_at(context.addends)[document]
            f32_at(scores)[index] = _finished(f32_at(scores)[index], scale, np.float32(query.total), addend)
    offer(top, i32_at(documents), f32_at(scores), count, i32_at(context.docno_ranks), ceiling)


@inline
def _bound_queries(context: Context, plan: Plan) -> None:
    for query in plan.queries:
        rest = 0.0
        for index in range(query.end - 1, query.first - 1, -1):
            member = plan.members[index]
            # Nothing bounds a weight from below, so nothing bounds a negative multiple of it from above.
            rest += member.weight * plan.lists[member.list].bound if context.prunes and member.weight > 0 else np.inf
            member.rest = rest


@inline
def _open_stretch(context: Context, plan: Plan, stretch: int, documents: int) -> None:
    for term in plan.lists:
        entry = _entry_of(plan, term, stretch)
        rewind(entry)
        open_list(context, term, entry, documents)
    _bound_queries(context, plan)


@kernel
def score(contexts: np.ndarray, plan: Plan, windows: np.ndarray, guesses: np.ndarray) -> int:
    """Offer each query's documents to its top. A window is a (stretch, low, high) row.

    `guesses` has a row for each window and a column for each query, or no rows if there is to be no guessing.
    Returns the address of a list that had a weight that is not finite, or zero.
    """
    context, documents = contexts[0], windows[-1, 2] - windows[0, 1]
    fill_absent(context.scratch + SUMS, min(documents, WINDOW) + 64)
    for again in range(1 + (len(guesses) > 0)):
        open_stretch, next_guess = -1, 0
        for window in range(len(windows)):
            stretch, low, high = windows[window, 0], windows[window, 1], windows[window, 2]
            start_window(context, low, high)
            guessing = len(guesses) > 0 and not again and high >= next_guess
            next_guess = high * _GUESS_AGAIN if guessing else next_guess
            for number in range(len(plan.queries)):
                top, ceiling = plan.tops[number], NO_CEILING
                if again:
                    ceiling = guesses[window, number]
                    if ceiling <= top.floor:
                        continue
                elif len(guesses):
                    guesses[window, number] = top.guess
                if stretch != open_stretch:
                    open_stretch = stretch
                    _open_stretch(context, plan, stretch, documents)
                _score_window(context, plan, plan.queries[number], top, stretch, ceiling)
                if window == len(windows) - 1 or not len(guesses):
                    top.guess = NO_RESULT
                    if window == len(windows) - 1 or top.floor == NO_RESULT:
                        cut(top)
                elif guessing:
                    guess(top, high / documents)
    return context.failed
