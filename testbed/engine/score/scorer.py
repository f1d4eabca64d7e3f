"""The scoring kernel visits the windows in turn, and in each one every query of the batch."""

import numpy as np

from testbed.engine.match.arrays import lower_bound
from testbed.engine.score.best_passage import open_passage_sums
from testbed.engine.score.bounds import (
    apply_own_norms,
    cutoff_for,
    has_bounds,
    lower_threshold,
    needed_sum,
    prepare_tables,
    provisional_threshold,
)
from testbed.engine.score.conjunction import list_conjunction, meet_clauses, rarest_required
from testbed.engine.score.exhaustive import (
    collect_matches,
    score_every_posting,
    screen_is_dearer,
    whole_lists_are_cheaper,
)
from testbed.engine.score.positional import weigh_with_positions
from testbed.engine.score.screen import clear_bounds, collect, count_holders, screen, screen_for_best
from testbed.engine.score.state import PER_DOCUMENT, QueryPlan, Workspace, take_longs
from testbed.engine.score.term_scorer import ABSENT, weigh_candidates
from testbed.engine.score.top_k import (
    NO_CEILING,
    TopK,
    clear,
    cut,
    guess,
    key_of,
    least_score,
    offer,
    place_of_guess,
    select,
)
from testbed.engine.score.window_lists import drop_hits, enter_window, locate, open_segment
from testbed.engine.score.windows import DocWindow
from testbed.machine.reduction import NO_RESULT
from testbed.native.buffers import Buffer, copy, longs_of
from testbed.native.jit import helper, inline, kernel
from testbed.native.lanes import TABLE
from testbed.native.structs import structs_of

_GUESS_AGAIN = 1.5  # The threshold is guessed again when this many times as many documents have been seen.
_FINE_CUTOFF = 110  # With a lower cutoff, rounding lets so many documents pass that it pays to scale the tables again.
_WORTH_SCREENING = 48  # A selection is screened if it has more than one document in this many.


@helper
def _weigh(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    space.are_marked = False
    if count and (space.method[0].is_positional or query.is_joint):
        return weigh_with_positions(space, query, count, threshold)
    return weigh_candidates(space, query, count) if count else 0


@inline
def _weigh_screened(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    method = space.method[0]
    are_only_weights = not (method.prior[0].is_used or method.has_hook_bound)  # A norm scales nothing else in a bound.
    if count and method.finishing[0].is_used and threshold > -np.inf and are_only_weights:
        count = apply_own_norms(space, query, count, threshold)
    return _weigh(space, query, count, threshold)


@inline
def _offer(space: Workspace, top: TopK, count: int, ceiling: int) -> None:
    offer(top, space.candidates, space.scores, count, space.method[0].docno_ranks, ceiling)


@inline
def _can_screen(space: Workspace, query: QueryPlan) -> bool:
    if query.screens and np.isnan(query.scaled_for):
        query.screens = has_bounds(space, query)
    return query.screens != 0


@inline
def _guess_from_seeds(space: Workspace, top: TopK, count: int, place: int) -> None:
    keys, live = take_longs(space, count), 0
    for at in range(count):
        rank = space.method[0].docno_ranks[space.candidates[at]]
        keys[live] = key_of(space.scores[at]) | rank
        live += rank >= 0
    if live >= place:
        top.guess = select(keys, live, place, place >> 3) - 1


@inline
def _drop_seeds(space: Workspace, count: int, seeds: int) -> int:
    return drop_hits(space, count, locate(space.seeds, seeds, space.candidates, count, space.hits, space.frequencies))


@helper
def _score_with_threshold(space: Workspace, query: QueryPlan, threshold: float, seeds: int) -> int:
    """Leave out that many seeds, which have been weighed already.

    Counts bound a positional tf only loosely. If too many documents pass, whole lists are weighed instead.
    """
    if not query.reads_whole_lists:
        count = screen(space, query, prepare_tables(space, query, threshold))
        query.reads_whole_lists = space.method[0].is_positional and whole_lists_are_cheaper(space, query, count)
        if not query.reads_whole_lists:
            return _weigh_screened(space, query, _drop_seeds(space, count, seeds), threshold)
    least = lower_threshold(space, query, threshold) if query.has_proximity else threshold
    count = _drop_seeds(space, score_every_posting(space, query, least, True), seeds)
    return _weigh(space, query, count, threshold) if query.has_proximity else count


@helper
def _score_with_no_threshold(space: Workspace, query: QueryPlan, top: TopK, place: int) -> int:
    """Weigh the documents with the highest bounds first, and guess the threshold from that `place` among them."""
    if np.isnan(query.scaled_for):
        prepare_tables(space, query, provisional_threshold(space, query))
    seeds, seed_cutoff = screen_for_best(space, query, place)
    copy(space.seeds, space.candidates, seeds)
    count = _weigh(space, query, seeds, -np.inf)
    if seed_cutoff > 1:
        _guess_from_seeds(space, top, count, place)
    _offer(space, top, count, NO_CEILING)
    threshold = np.float64(least_score(top))
    cutoff, kept = cutoff_for(space, query, threshold) if threshold > -np.inf else 1, 0
    if threshold > -np.inf and cutoff < seed_cutoff and (cutoff < _FINE_CUTOFF or space.method[0].is_positional):
        clear_bounds(space)
        return _score_with_threshold(space, query, threshold, seeds)
    candidates, bounds = space.candidates, space.candidate_bounds
    for at in range(collect(space, cutoff, False) if cutoff < seed_cutoff else 0):
        candidates[kept], bounds[kept] = candidates[at], bounds[at]
        kept += bounds[at] < seed_cutoff
    clear_bounds(space)
    return _weigh_screened(space, query, kept, threshold)


@inline
def _can_screen_selected(space: Workspace, query: QueryPlan, threshold: float) -> bool:
    """The screen may miss a document that has no term, so the best addend and the best prior must not be enough."""
    method = space.method[0]
    needs_a_term = needed_sum(query, threshold, method.finishing[0].highest_addend) > method.prior[0].excess[TABLE - 1]
    return threshold > -np.inf and needs_a_term and _can_screen(space, query)


@inline
def _score_conjunction(space: Workspace, query: QueryPlan, threshold: float) -> int:
    rarest = rarest_required(space, query)
    if not rarest.density:
        return 0
    if _enter(space, query) and _can_screen_selected(space, query, threshold):
        cutoff, first = prepare_tables(space, query, threshold), query.terms[0]
        # The screen reads every list that could lift a document to the cutoff, and the rarest may be far shorter.
        if rarest.density * _WORTH_SCREENING > 1 or (first.node == rarest.node and cutoff > first.later):
            return _weigh(space, query, meet_clauses(space, query, screen(space, query, cutoff), -1), threshold)
    return _weigh(space, query, list_conjunction(space, query, rarest), -np.inf)


@inline
def _score_selection(space: Workspace, query: QueryPlan, threshold: float, first: int, count: int) -> int:
    selection, candidates = query.selection + first, space.candidates
    if count * _WORTH_SCREENING > space.high - space.low and _can_screen_selected(space, query, threshold):
        passed = screen(space, query, prepare_tables(space, query, threshold))
        count = locate(selection, count, candidates, passed, space.hits, space.frequencies)
        for hit in range(count):
            candidates[hit] = candidates[space.hits[hit]]
        return _weigh(space, query, count, threshold)
    copy(candidates, selection, count)
    return _weigh(space, query, count, -np.inf)


@inline
def _enter(space: Workspace, query: QueryPlan) -> bool:
    """Start a query's visit to the window, and return whether its segment has any of the query's terms."""
    space.query_visit, space.private_end, density = space.query_visit + 1, space.private_start, 0.0
    for index in range(query.size):
        term = query.terms[index].list[0]
        if term.density:
            enter_window(space, term)
            density += term.density
    return density > 0


@helper
def _score_window(space: Workspace, query: QueryPlan, top: TopK, may_guess: bool, ceiling: int) -> None:
    threshold = np.float64(least_score(top))
    if query.clause_count:
        _offer(space, top, _score_conjunction(space, query, threshold), ceiling)
        return
    if query.selected >= 0:
        first = lower_bound(query.selection, 0, query.selected, space.low)
        count = lower_bound(query.selection, first, query.selected, space.high) - first
        if count:
            _enter(space, query)
            count = _score_selection(space, query, threshold, first, count)
        _offer(space, top, count, ceiling)
        return
    if not _enter(space, query):
        return
    if screen_is_dearer(space, query, top.k * space.share) or not _can_screen(space, query):
        if query.is_joint:
            count = _weigh(space, query, collect_matches(space, query), -np.inf)
        else:
            count = score_every_posting(space, query, threshold, False)
    elif threshold > -np.inf:
        count = _score_with_threshold(space, query, threshold, 0)
    elif ceiling == NO_CEILING:
        count = _score_with_no_threshold(space, query, top, place_of_guess(top, space.share) if may_guess else top.k)
    else:
        prepare_tables(space, query, provisional_threshold(space, query))
        count = _weigh(space, query, screen(space, query, 1), threshold)
    _offer(space, top, count, ceiling)


@inline
def _start_window(space: Workspace, window: DocWindow, documents: int, rivals: int) -> None:
    for number in range(space.list_count if window.segment != space.segment else 0):
        open_segment(space.lists[number], window.segment, documents)
    space.segment, space.low, space.high = window.segment, window.low, window.high
    space.classes = space.method[0].classes[0].of_group + window.first_group
    space.allowed = space.method[0].allowed + window.first_group
    space.window_visit = space.query_visit = space.query_visit + 1
    space.shared_end, space.share = 0, (window.high - window.low) / (documents + rivals)


@inline
def _start_scope(space: Workspace, first: int, end: int) -> int:
    """Forget the last scope, and return the number of documents in these windows."""
    for at in range(PER_DOCUMENT if space.is_dirty else 0):
        space.bounds[at], space.sums[at] = 0, ABSENT
    space.is_dirty, space.segment, space.query_visit = True, -1, 0
    for number in range(space.list_count):
        term = space.lists[number]
        term.entered_at = term.unpacked_at = term.weighed_at = 0
    for number in range(space.query_count):
        space.queries[number].scaled_for = np.nan
    windows = space.method[0].windows
    return windows[end - 1].high - windows[first].low if first < end else 0


@inline
def _open_tops(space: Workspace, tops: Buffer[TopK], is_first: bool, may_guess: bool) -> None:
    for column in range(space.query_count):
        if is_first:
            clear(tops[column])
        tops[column].guess = tops[column].guess if may_guess else NO_RESULT
    space.private_end = space.private_start
    if space.is_new and space.method[0].passages[0].is_used:
        open_passage_sums(space)
    space.private_start, space.is_new = space.private_end, False


@kernel
def score(
    workspace: np.ndarray, first: int, end: int, records: np.ndarray, guesses: np.ndarray, rivals: int, again: bool
) -> int:
    """Offer each query's documents in the windows first:end to its top. Return how many tops may lack a result.

    The guess for each window and query is noted in `guesses`. If that is empty, there is no guessing. Scoring `again`
    offers what too high a guess has passed over. Other ranks have so many documents, the `rivals`.
    """
    space, tops, noted = structs_of(workspace)[0], structs_of(records), longs_of(guesses)
    documents, queries, method = _start_scope(space, first, end), space.query_count, space.method[0]
    may_guess, next_guess, in_doubt = len(guesses) > 0 and not again, 0.0, 0
    documents = method.windows[method.window_count - 1].high if len(guesses) else documents
    _open_tops(space, tops, not (first or again), may_guess)
    for number in range(first, end):
        window, is_started = method.windows[number], False
        guessing = may_guess and not first and window.high >= next_guess  # Later windows have all ranks' guess.
        next_guess = window.high * _GUESS_AGAIN if guessing else next_guess
        for column in range(queries):
            top, ceiling = tops[column], noted[number * queries + column] if again else NO_CEILING
            if ceiling <= top.threshold:
                continue
            if not is_started:
                _start_window(space, window, documents, rivals)
                is_started = True
            _score_window(space, space.queries[column], top, may_guess, ceiling)
            if may_guess:
                noted[number * queries + column], top.highest_guess = top.guess, max(top.highest_guess, top.guess)
            if number == end - 1:
                top.guess = NO_RESULT
                cut(top, 0)
                in_doubt += top.highest_guess > top.threshold
            elif guessing:
                guess(top, window.high / (documents + rivals))
            elif top.threshold == NO_RESULT:
                cut(top, top.k >> 3)
    space.is_dirty = False
    return in_doubt


@kernel
def count_matches(workspace: np.ndarray, first: int, end: int) -> int:
    """Count the allowed documents in the windows first:end that have a term of the first query."""
    space, matches = structs_of(workspace)[0], 0
    documents, query = _start_scope(space, first, end), space.queries[0]
    for number in range(first, end):
        _start_window(space, space.method[0].windows[number], documents, 0)
        if _enter(space, query):
            matches += count_holders(space, query)
    space.is_dirty = False
    return matches
