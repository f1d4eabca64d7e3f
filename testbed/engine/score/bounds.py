"""Tables bound what a term can add to a score, by class of length and by tf.

A list has one table of the model's weights. Each query scales it to bytes, rounding up, so that a document cannot reach
the threshold unless its bytes add up to the cutoff. The last column is for every tf from 15 up.
"""

import math

import numpy as np

from testbed.engine.score.impacts import largest_in_column
from testbed.engine.score.state import QueryPlan, QueryTerm, TermList, Workspace
from testbed.engine.score.windows import GROUP_BITS
from testbed.models.calling import FINITE, RAISED, ModelPart, run_loop
from testbed.native.buffers import Floats, copy
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.native.lanes import TABLE, scale_row

_SCALE = 208  # The threshold is scaled to this, which leaves it room to rise before the tables are made again.
_LOWEST_CUTOFF, _HIGHEST_CUTOFF = 176, 255
_LEAST_TF = 1e-30
_TINY, _HUGE = 1e-30, 1e30
_UNDERFLOW = 1e-36  # Near this, a float32's rounding is no longer relative.


@inline
def cell_of(space: Workspace, document: int, tf: int) -> int:
    return space.classes[document - space.low >> GROUP_BITS] * TABLE + min(tf, TABLE - 1)


@inline
def bounds_hook(space: Workspace, query_term: QueryTerm) -> bool:
    """Return whether the term has a part in the bound of the `positions` hook."""
    return space.method[0].has_hook_bound != 0 and query_term.number >= 0


@helper
def _tabulate(space: Workspace, part: ModelPart, cells: int, bounds: Floats) -> bool:
    """Call the part for each cell. A value that is not finite bounds nothing. Return whether the first is positive."""
    outcome = run_loop(part, space.rows[0], space.cell_tf, cells, bounds)
    is_positive = outcome != RAISED and bounds[0] > 0
    for cell in range(0 if outcome == FINITE else cells):
        if outcome == RAISED or not math.isfinite(bounds[cell]):
            bounds[cell] = np.inf
    for cell in range(cells):
        bounds[cell] = max(bounds[cell], float32(0))
    return is_positive


@inline
def _fill_frequencies(tf: Floats, cells: int, most: float, term: TermList) -> None:
    for column in range(TABLE):
        tf[column] = most * largest_in_column(term, column)
    for cell in range(TABLE, cells):
        tf[cell] = tf[cell - TABLE]


@helper
def fill_bounds(space: Workspace, term: TermList) -> None:
    """Call the model at the shortest length of each class."""
    method, rows, tf = space.method[0], space.rows[0], space.cell_tf
    classes = method.classes[0]
    most, cells = method.rule[0].most * (1 + 1e-6) if method.is_positional else 1.0, classes.classes * TABLE
    copy(rows.length, classes.cell_lengths, cells)
    rows.term = term.statistics
    _fill_frequencies(tf, cells, most, term)
    for cell in range(cells if method.main_field[0].is_used and term.is_packed else 0):
        if cell % TABLE < TABLE - 1:
            tf[cell] = min(max(method.main_field[0].grid[cell], _LEAST_TF), tf[cell | TABLE - 1])
    # No posting has a tf of zero, so the first cell is free to find the model's least weight of all.
    tf[0], rows.length[0] = _LEAST_TF if method.is_positional or method.is_fractional else 1, classes.longest
    term.has_bounds, term.is_positive = (
        True,
        _tabulate(space, method.bound[0], cells, term.bounds) and method.is_monotone != 0,
    )


@helper
def _fill_hook_bounds(space: Workspace, query_term: QueryTerm) -> None:
    method, rows, cells = space.method[0], space.rows[0], space.method[0].classes[0].classes * TABLE
    copy(rows.length, method.classes[0].cell_lengths, cells)
    rows.term, rows.query_weight = query_term.list[0].statistics, query_term.exact_weight
    _fill_frequencies(space.cell_tf, cells, 1.0, query_term.list[0])
    _tabulate(space, method.hook_bound[0], cells, query_term.hook_bounds)


@inline
def rounding_room(query: QueryPlan) -> float:
    """Return a relative margin for all the rounding in a score and in its bounds."""
    return (query.size + 32) * 2.0**-22


@inline
def sum_margin(query: QueryPlan) -> float:
    """Return the factor that keeps a sum of bounds a bound, however it is rounded as it is added up and lowered."""
    return float32(1 + 2 * rounding_room(query))


@inline
def needed_sum(query: QueryPlan, threshold: float, addend: float) -> float:
    """Return the least sum of weights, after its norm, with which a document could reach the threshold."""
    extra = query.total * addend
    margin = (abs(threshold) + abs(extra) + query.offset_size) * rounding_room(query) + _UNDERFLOW
    return threshold - query.offset - extra - margin


@inline
def lower_threshold(space: Workspace, query: QueryPlan, threshold: float) -> float:
    """Return the threshold less a margin for rounding, for a score whose parts are added in another order."""
    finishing, extra = space.method[0].finishing[0], 0.0
    if finishing.is_used:
        extra = query.total * max(abs(finishing.lowest_addend), abs(finishing.highest_addend))
    return threshold - 2 * (abs(threshold) + extra + query.offset_size) * rounding_room(query) - _UNDERFLOW


@helper
def scale_tables(space: Workspace, query: QueryPlan, threshold: float) -> None:
    classes, finishing, factors = space.method[0].classes[0].classes, space.method[0].finishing[0], space.cell_tf
    unscaled, prior = factors + classes, space.method[0].prior[0]
    for row in range(classes):
        needed = needed_sum(query, threshold, finishing.class_addends[row])
        factors[row] = _SCALE * finishing.class_scales[row] / needed if needed > 0 else np.inf
        unscaled[row] = _SCALE / needed if needed > 0 else np.inf
        if prior.is_used:
            scale_row(prior.excess, unscaled[row], space.zeros, query.prior_table + row * TABLE)
    later = 0
    for index in range(query.size - 1, -1, -1):
        query_term = query.terms[index]
        term, table, query_term.later = query_term.list[0], query_term.table, later
        if query_term.word >= 0 or not term.max_tf:
            continue
        weight = max(query_term.weight, float32(0)) + max(query_term.near_weight, float32(0))
        # A row is at least the next one, so the first row's last cell bounds the whole list.
        at_least, bounds = space.zeros, term.bounds
        for row in range(classes - 1, -1, -1):
            own, factor = bounds + row * TABLE, weight * factors[row]
            if bounds_hook(space, query_term):
                for column in range(TABLE):
                    space.row[column] = (
                        own[column] * factor + unscaled[row] * query_term.hook_bounds[row * TABLE + column]
                    )
                own, factor = space.row, float32(1)
            scale_row(own, factor, at_least, table + row * TABLE)
            at_least = table + row * TABLE
        largest = 0
        for column in range(TABLE):
            largest = max(largest, table[column])
        later += largest
    query.scaled_for = threshold


@helper
def cutoff_for(space: Workspace, query: QueryPlan, threshold: float) -> int:
    """Return the least sum of bytes, by the tables as they are, with which a document could reach the threshold."""
    finishing, ratio = space.method[0].finishing[0], 2.0
    for row in range(space.method[0].classes[0].classes if finishing.is_used else 1):
        scaled_for = needed_sum(query, query.scaled_for, finishing.class_addends[row])
        if scaled_for > 0:
            ratio = min(ratio, needed_sum(query, threshold, finishing.class_addends[row]) / scaled_for)
    return min(max(int(_SCALE * max(ratio, 0.0) * (1 - rounding_room(query))), 1), _HIGHEST_CUTOFF)


@inline
def prepare_tables(space: Workspace, query: QueryPlan, threshold: float) -> int:
    """Scale the tables again if the threshold has moved far, and return the cutoff."""
    if not math.isnan(query.scaled_for):
        cutoff = cutoff_for(space, query, threshold)
        if threshold == query.scaled_for or (
            _LOWEST_CUTOFF <= cutoff < _HIGHEST_CUTOFF and not space.method[0].finishing[0].is_used
        ):
            return cutoff
    scale_tables(space, query, threshold)
    return cutoff_for(space, query, threshold)


@helper
def apply_own_norms(space: Workspace, query: QueryPlan, count: int, threshold: float) -> int:
    """The tables take each class's best scale and addend. Keep the candidates that still pass with their own."""
    finishing, candidates, units, kept = space.method[0].finishing[0], space.candidates, space.cell_tf, 0
    for row in range(space.method[0].classes[0].classes):
        needed = needed_sum(query, query.scaled_for, finishing.class_addends[row])
        units[row] = needed / (_SCALE * finishing.class_scales[row]) * (1 + rounding_room(query))
    scales, addends, classes, low = finishing.bound_scales, finishing.addends, space.classes, space.low
    for at in range(count):
        document, bound = candidates[at], space.candidate_bounds[at]
        most = bound * units[classes[document - low >> GROUP_BITS]] * scales[document]
        candidates[kept] = document
        kept += (bound >= 255) | (not most < needed_sum(query, threshold, addends[document]))
    return kept


@helper
def has_bounds(space: Workspace, query: QueryPlan) -> bool:
    """Fill in the tables of the query's lists. A negative query weight has a bound only if the model's are positive."""
    for index in range(query.size):
        query_term = query.terms[index]
        term = query_term.list[0]
        if term.max_tf and not term.has_bounds:
            fill_bounds(space, term)
        if term.max_tf and bounds_hook(space, query_term):
            _fill_hook_bounds(space, query_term)
        if term.max_tf and query_term.weight < 0 and not term.is_positive:
            return False
    return True


@helper
def provisional_threshold(space: Workspace, query: QueryPlan) -> float:
    """Return a score near the best documents', to scale the tables by while there is no threshold."""
    finishing, largest, total = space.method[0].finishing[0], 0.0, 0.0
    for index in range(query.size):
        query_term, bound = query.terms[index], 0.0
        for row in range(space.method[0].classes[0].classes if query_term.list[0].max_tf else 0):
            bound = max(bound, query_term.list[0].bounds[row * TABLE + TABLE - 1] * finishing.class_scales[row])
        bound = bound * query_term.weight if math.isfinite(bound) and query_term.weight > 0 else 0.0
        if query_term.list[0].max_tf and bounds_hook(space, query_term):
            bound += min(query_term.hook_bounds[TABLE - 1], _HUGE)
        largest, total = max(largest, bound), total + bound
    offset = query.offset + space.method[0].prior[0].excess[TABLE - 4]
    return query.total * finishing.class_addends[0] + offset + 0.75 * largest + 0.25 * total + _TINY
