"""A selection that only requires and excludes words is met window by window, so its documents are never all listed.

Once there is a threshold, only the documents that pass the screen are tested.
"""

import numpy as np

from testbed.engine.score.state import QueryPlan, TermList, Workspace
from testbed.engine.score.window_lists import drop_hits, enter_window, look_up, read_postings
from testbed.native.buffers import copy, ints_of
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import structs_of


@kernel
def attach_conjunction(workspace: np.ndarray, number: int, nodes: np.ndarray, required: int) -> None:
    query = structs_of(workspace)[0].queries[number]
    query.selected, query.clauses, query.clause_count, query.required = 0, ints_of(nodes), len(nodes), required


@inline
def rarest_required(space: Workspace, query: QueryPlan) -> TermList:
    node = query.clauses[0]
    for clause in range(1, query.required):
        node = query.clauses[clause] if space.lists[query.clauses[clause]].density < space.lists[node].density else node
    return space.lists[node]


@helper
def meet_clauses(space: Workspace, query: QueryPlan, count: int, met: int) -> int:
    """Keep the candidates with each required word and no excluded one. All have the node `met`, unless it is -1."""
    candidates, hits = space.candidates, space.hits
    for clause in range(query.clause_count):
        term, is_required, found = space.lists[query.clauses[clause]], clause < query.required, 0
        if not count or (is_required and term.node == met):
            continue
        if term.density:
            enter_window(space, term)
            space.are_marked = False
            found = look_up(space, term, count)
        if is_required:
            for hit in range(found):
                candidates[hit] = candidates[hits[hit]]
            count = found
        else:
            count = drop_hits(space, count, found)
    return count


@inline
def list_conjunction(space: Workspace, query: QueryPlan, rarest: TermList) -> int:
    """Make candidates of all the window's documents that meet the clauses, and return their number."""
    enter_window(space, rarest)
    documents, _, count = read_postings(space, rarest)
    copy(space.candidates, documents, count)
    return meet_clauses(space, query, count, rarest.node)
