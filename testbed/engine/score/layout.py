"""These kernels lay out a batch's lists and queries in a thread's arena, with the terms in their order of addition.

Terms with no positive weight are added first, and the others follow by df over weight, with ties in the query's order.
That order depends on neither the rank nor the batch, so neither does the rounding of a score.
"""

import numpy as np

from testbed.engine.match.adjacency import AdjacencyLists
from testbed.engine.match.arrays import sort_by_key
from testbed.engine.score.impacts import fit_columns
from testbed.engine.score.state import (
    SHARED_BYTES,
    QueryPlan,
    QueryTerm,
    ScorerSetup,
    TermList,
    Workspace,
    take_bytes,
    take_floats,
    take_like,
    take_longs,
)
from testbed.engine.statistics.counts import DF
from testbed.native.buffers import (
    Buffer,
    Doubles,
    Ints,
    Longs,
    as_doubles,
    as_longs,
    bytes_of,
    copy,
    doubles_of,
    ints_of,
    longs_of,
)
from testbed.native.jit import helper, inline, kernel
from testbed.native.lanes import TABLE
from testbed.native.structs import structs_of
from testbed.storage.postings import PostingCursor
from testbed.storage.weights import weight_of

_MOST_SCREENED = 256  # A query with more terms has too few bits for each, so every posting is scored.


@inline
def _cost(df: float, weight: float) -> float:
    return df / max(weight, 1e-30) if weight > 0 else 0.0


@kernel
def write_costs(df: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """A query's terms are added in the order of these."""
    for at in range(len(out)):
        out[at] = _cost(df[at], weights[at])


@inline
def _larger_code(first: int, second: int) -> int:
    """A shard may have both partitions of whole weights and partitions of fractions."""
    return first if weight_of(first) > weight_of(second) else second


@inline
def _set_max_tf(method: ScorerSetup, term: TermList, code: int) -> None:
    term.max_tf, term.has_bounds, term.is_rounded, term.column_scale = code, False, False, 0
    if method.is_weighted:
        fit_columns(term, method.is_fractional != 0)


@inline
def _open_list(
    method: ScorerSetup, term: TermList, cursors: Buffer[PostingCursor], segments: int, is_packed: bool
) -> None:
    term.cursors, term.is_packed = cursors, is_packed
    term.uses = term.size = term.has_table = largest = 0
    for segment in range(segments if is_packed else 0):
        largest = _larger_code(largest, cursors[segment].max_tf)
    _set_max_tf(method, term, largest)


@inline
def _choose_terms(
    space: Workspace, given: tuple[Longs, Doubles, int], one_word: np.ndarray, chosen: Longs, numbers: Longs
) -> int:
    """List the terms that some document has, and number the words among them.

    With proximity, ~i then stands for the second term of word i.
    """
    (nodes, weights, count), size = given, 0
    for index in range(count):
        chosen[size] = index
        size += space.lists[nodes[index]].statistics[DF] > 0
    words = 0
    for at in range(size):
        is_word = len(one_word) > 0 and one_word[nodes[chosen[at]]] and weights[chosen[at]] > 0
        chosen[size + words], numbers[chosen[at]] = ~chosen[at], words if is_word else -1
        words += is_word
    return size + words if words > 1 and space.method[0].has_proximity else size


@inline
def _open_term(query_term: QueryTerm, term: Buffer[TermList], weight: float) -> None:
    query_term.list, query_term.node, query_term.exact_weight, query_term.weight = term, term[0].node, weight, weight
    query_term.near_weight, query_term.word, query_term.is_word, query_term.last_tf, query_term.number = (
        0,
        -1,
        False,
        0,
        -1,
    )


@helper
def _open_query(space: Workspace, query: QueryPlan, given: tuple[Longs, Doubles, int], one_word: np.ndarray) -> None:
    (nodes, weights, count), scratch = given, space.private_end
    chosen, order, places = take_longs(space, 2 * count), take_longs(space, 2 * count), take_longs(space, count)
    costs, size = take_bytes(space, 16 * count, False), _choose_terms(space, given, one_word, chosen, places)
    factor = space.method[0].proximity_weight
    for at in range(size):
        index = max(chosen[at], ~chosen[at])
        weight, df = weights[index] * (factor if chosen[at] < 0 else 1.0), space.lists[nodes[index]].statistics[DF]
        order[at], as_doubles(costs)[at] = at, _cost(df, weight)
    sort_by_key(as_longs(costs), order, size)  # A double that is not negative sorts as its bits do.
    query.size, query.total, query.selected, query.has_proximity, query.reads_whole_lists = size, 0, -1, False, False
    query.words = query.bonus_count = query.clause_count = 0
    for place in range(size):
        if chosen[order[place]] >= 0:
            index = chosen[order[place]]
            _open_term(query.terms[place], space.lists + nodes[index], weights[index])
            space.lists[nodes[index]].uses += 1
            query.terms[place].number, query.words = places[index], query.words + (places[index] >= 0)
            places[index], query.total = place, query.total + weights[index]
    for place in range(size):
        if chosen[order[place]] < 0:
            index, query_term = ~chosen[order[place]], query.terms[place]
            _open_term(query_term, space.lists + nodes[index], weights[index] * factor)
            word, query_term.word, query.has_proximity = query.terms[places[index]], places[index], True
            word.near_weight, word.is_word = query_term.weight, True
    query.is_joint, space.private_end = query.has_proximity or space.method[0].has_joint_hook, scratch


@inline
def _give_tables(space: Workspace, query: QueryPlan) -> None:
    method = space.method[0]
    query.screens = method.is_bounded and query.size <= _MOST_SCREENED and query.total >= 0
    prior, cells = method.prior[0], method.classes[0].classes * TABLE if query.screens else 0
    query.offset, query.offset_size = prior.base + method.hook_limit, 2 * prior.largest + method.hook_limit
    query.prior_table = take_bytes(space, cells * prior.is_used, False)
    for place in range(query.size if query.screens else 0):
        query_term, term = query.terms[place], query.terms[place].list[0]
        query_term.table = take_bytes(space, cells, False)
        query_term.hook_bounds = take_floats(space, cells * method.has_hook_bound, False)
        if not term.has_table:
            term.bounds, term.has_table = take_floats(space, cells, False), True


@kernel
def lay_out(
    workspace: np.ndarray,
    arena: np.ndarray,
    method: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    one_word: np.ndarray,
    statistics: np.ndarray,
    sources: np.ndarray,
    cursors: np.ndarray,
) -> None:
    """`one_word` says which nodes are single words, and is empty unless the method is joint."""
    space, segments = structs_of(workspace)[0], cursors.shape[1]
    space.arena, space.arena_bytes, space.method = bytes_of(arena), len(arena), structs_of(method)
    space.private_end, space.list_count, space.query_count = SHARED_BYTES, len(sources), len(starts) - 1
    space.rows[0].term, space.failed_node, space.best_passage, space.last_bonus = doubles_of(statistics), 0, -1, 0
    space.lists = take_like(space, space.lists, space.list_count)
    for node in range(space.list_count):
        term, row = space.lists[node], sources[node]
        term.node, term.statistics = node, doubles_of(statistics) + 3 * node
        _open_list(space.method[0], term, structs_of(cursors) + row * segments, segments, row >= 0)
        term.side = take_like(space, term.side, space.method[0].main_field[0].is_used)
    space.queries, space.term_count = take_like(space, space.queries, space.query_count), 0
    space.terms = take_like(space, space.terms, len(nodes) * (2 if len(one_word) else 1))
    for number in range(space.query_count):
        query, first = space.queries[number], starts[number]
        query.terms, given = space.terms + space.term_count, (longs_of(nodes) + first, doubles_of(weights) + first)
        _open_query(space, query, (given[0], given[1], starts[number + 1] - first), one_word)
        _give_tables(space, query)
        for place in range(query.size):
            query.terms[place].query = number
        space.term_count += query.size
    space.private_start, space.is_new = space.private_end, True


@inline
def _point_at(space: Workspace, node: int, postings: tuple[Ints, Ints, int], occurrences: Longs, count: int) -> None:
    term, largest = space.lists[node], 0
    term.documents, term.frequencies, term.size = postings
    term.occurrences, term.occurrence_count = occurrences, count
    for at in range(term.size if space.method[0].is_fractional else 0):
        largest = _larger_code(largest, postings[1][at])
    for at in range(0 if space.method[0].is_fractional else term.size):
        largest = max(largest, postings[1][at])
    _set_max_tf(space.method[0], term, largest)


@kernel
def attach_adjacencies(workspace: np.ndarray, sources: np.ndarray, found: AdjacencyLists) -> None:
    space, occurrences = structs_of(workspace)[0], longs_of(found.occurrences)
    documents, frequencies = ints_of(found.documents), ints_of(found.frequencies)
    for node in range(len(sources)):
        if sources[node] < -1:
            place = longs_of(found.places) + 4 * (-2 - sources[node])
            first, start, size, count = place[0], place[1], place[2], place[3]
            _point_at(space, node, (documents + first, frequencies + first, size), occurrences + start, count)


@kernel
def attach_arrays(workspace: np.ndarray, node: int, documents: np.ndarray, tf: np.ndarray, starts: np.ndarray) -> None:
    postings = ints_of(documents), ints_of(tf), len(documents)
    _point_at(structs_of(workspace)[0], node, postings, longs_of(starts), len(starts))


@kernel
def attach_selection(workspace: np.ndarray, number: int, documents: np.ndarray) -> None:
    query = structs_of(workspace)[0].queries[number]
    query.selection, query.selected = ints_of(documents), len(documents)


@kernel
def copy_terms(workspace: np.ndarray, out: np.ndarray) -> None:
    copy(structs_of(out), structs_of(workspace)[0].terms, len(out))
