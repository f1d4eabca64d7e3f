"""Positional scoring finds a term's hits among the candidates, reads its occurrences there, and weighs them."""

from testbed.engine.match.passages import split_into_passages
from testbed.engine.score.frequencies import sum_by_document, weigh_occurrences
from testbed.engine.score.state import QueryTerm, Workspace, take_floats, take_ints, take_like, take_longs
from testbed.engine.score.term_scorer import call_model
from testbed.engine.score.window_lists import look_up, occurrences_in
from testbed.native.buffers import B, Floats, Ints, Longs, copy
from testbed.native.jit import helper, inline

# A candidate's standing is zero once it is dropped, and otherwise one more than its query words, up to two.
COMPETITIVE, SEVERAL_WORDS = 1, 3


@helper
def keep_hits(space: Workspace, query_term: QueryTerm, count: int) -> None:
    """Leave the term with the candidates that hold it, and its counts there."""
    query_term.hit_count = found = look_up(space, query_term.list[0], count)
    query_term.hit_documents, query_term.hit_counts = take_ints(space, found, False), take_ints(space, found, False)
    documents, candidates, hits = query_term.hit_documents, space.candidates, space.hits
    for hit in range(found):
        documents[hit] = candidates[hits[hit]]
    copy(query_term.hit_counts, space.frequencies, found)


@inline
def recall_hits(space: Workspace, query_term: QueryTerm, least: int) -> tuple[int, int]:
    """List the term's hits of at least that standing, as `look_up` does. Return their number and their counts' sum."""
    standing, documents, counts = space.standing + -space.low, query_term.hit_documents, query_term.hit_counts
    found = total = 0
    for hit in range(query_term.hit_count):
        is_kept = standing[documents[hit]] >= least
        space.hits[found], space.documents[found], space.frequencies[found] = hit, documents[hit], counts[hit]
        found, total = found + is_kept, total + counts[hit] * is_kept
    return found, total


@helper
def read_occurrences_of(space: Workspace, query_term: QueryTerm, found: int, total: int) -> None:
    """Read the term's occurrences in the hits that were last recalled."""
    query_term.occurrences, count = occurrences_in(space, query_term.list[0], space.documents, found, total)
    query_term.occurrence_count, query_term.units = count, take_ints(space, count, False)
    query_term.occurrence_weights = take_floats(space, count, False)


@inline
def weigh_each(space: Workspace, occurrences: Longs, count: int, weights: Floats, scratch: Ints) -> None:
    weigh_occurrences(space.method[0].rule[0], (space.rows[0], space.cells, scratch), occurrences, count, weights)


@helper
def by_passage(space: Workspace, occurrences: Longs, count: int) -> tuple[Longs, Ints, int]:
    """Return the keys and the sources that `split_into_passages` writes, and their number."""
    index = space.method[0].passages[0]
    keys, sources = take_longs(space, count * index.overlap), take_ints(space, count * index.overlap, False)
    scratch = take_ints(space, 2 * count, False)
    return keys, sources, split_into_passages(index, occurrences, count, scratch, keys, sources)


@inline
def for_each_key(space: Workspace, values: B, sources: Ints, count: int) -> B:
    """Return a value for each key of `by_passage`, given one for each occurrence. Overlapping passages repeat some."""
    if space.method[0].passages[0].overlap == 1:
        return values
    repeated = take_like(space, values, count)
    for at in range(count):
        repeated[at] = values[sources[at]]
    return repeated


@inline
def take_room(space: Workspace, query_term: QueryTerm, most: int) -> None:
    query_term.documents, query_term.tf = take_ints(space, most + 1, False), take_floats(space, most + 1, False)
    query_term.weights = take_floats(space, most, False)


@helper
def weigh_list(space: Workspace, query_term: QueryTerm, occurrences: Longs, weights: Floats, count: int) -> None:
    """Leave the term with the documents or passages of these weighted occurrences, and the model's weight for each."""
    keys, rule, most = occurrences, space.method[0].rule[0], min(count, space.high - space.low)
    if space.method[0].passages[0].is_used:
        keys, sources, count = by_passage(space, occurrences, count)
        occurrences = for_each_key(space, occurrences, sources, count)
        weights, most = for_each_key(space, weights, sources, count), count
    take_room(space, query_term, most)
    space.failed_node, space.rows[0].term = query_term.node, query_term.list[0].statistics
    room = space.rows[0], space.cells, take_ints(space, count if rule.by_hook else 0, False)
    query_term.count = sum_by_document(
        rule, (keys, occurrences, weights, count), (query_term.documents, query_term.tf), room
    )
    call_model(space, query_term, query_term.documents, query_term.tf, query_term.count, query_term.weights)
