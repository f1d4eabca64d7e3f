"""Scoring a batch of queries: MaxScore (Turtle and Flood, 1995) over windows of documents.

In each window a query adds its lists, in one fixed order, into an array of float32 sums. Once the lists that remain
could not lift a new document into the top k, and few documents are still in the race, the remaining lists are only
probed for those. The order of addition is the same either way, so pruning never changes a bit of any score.
"""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.sums import (
    accumulate,
    collect,
    estimate_candidates,
    finish_candidates,
    finish_sums,
    scaled,
    selected,
    sift,
)
from testbed.engine.top_k import NO_CEILING, Top, cut, guess, offer, threshold
from testbed.engine.weighing import (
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
from testbed.native.jit import inline, kernel
from testbed.native.memory import f32_at, i32_at
from testbed.storage.postings import Entry, prefetch_cursor, rewind

_PROBES = 1 / 4  # candidates that can be probed for the cost of adding one posting
_SPREAD_PROBES = 1 / 10  # and for the cost of adding one place of a spread list
_GUESS_AGAIN = 1.5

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
            if added < limit or estimate_candidates(context, needed) < limit:
                return member, collect(context, needed)
        weighed = weigh_window(context, term, _entry_of(plan, term, stretch))
        if not added and not context.scales:  # a list that alone gives the candidates needs no array of sums
            last = member + 1 == query.end
            needed = floor if last else _needed(plan, query, member + 1, floor)
            if last or needed > 0:
                count = sift(context, weighed[0], scaled(context, weighed[1], weighed[2], weight), weighed[2], needed)
                if last or count <= 3 * _probe_limit(context, plan.lists[plan.members[member + 1].list]):
                    return member + 1, count
        accumulate(context, term, weighed, weight)
        added += weighed[2]
    if added and context.scales:
        finish_sums(context, np.float32(query.total))
    return query.end, collect(context, floor) if added else 0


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
        first, count = query.first, selected(context, query.selection, query.selected)
    for member in range(first, query.end):
        if not count:
            return
        term = plan.lists[plan.members[member].list]
        if term.density:
            add_to_candidates(context, term, _entry_of(plan, term, stretch), plan.members[member].weight, count)
        if context.prunes:
            needed = floor if member + 1 == query.end else _needed(plan, query, member + 1, floor)
            count = sift(context, documents, scores, count, needed)
    if query.selected >= 0 and context.scales:
        finish_candidates(context, count, np.float32(query.total))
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
                if window == len(windows) - 1:
                    top.guess = NO_RESULT
                    cut(top)
                elif guessing:
                    guess(top, high / documents)
                elif top.floor == NO_RESULT:
                    cut(top)
    return context.failed
