"""A model's `positions` hook is called with all the query's words in one document or passage, in order."""

from testbed.engine.match.arrays import count_runs
from testbed.engine.score.candidate_terms import COMPETITIVE, by_passage, for_each_key, read_occurrences_of, recall_hits
from testbed.engine.score.match_bitmaps import merge_matches
from testbed.engine.score.occurrences import WORD, fill_columns
from testbed.engine.score.state import QueryPlan, Workspace, take_doubles, take_floats, take_ints, take_longs
from testbed.engine.statistics.counts import CF, DF
from testbed.models.calling import WeightError, weigh
from testbed.native.jit import helper, inline
from testbed.native.logarithms import log

_TERM, _COLUMNS = 4, 5  # The column of terms follows those of the coordinates.


@helper
def gather_matches(space: Workspace, query: QueryPlan) -> None:
    """Give each word its matches, which are its occurrences in at least the remaining candidates."""
    for index in range(query.size):
        query_term = query.terms[index]
        if query_term.number >= 0 and query_term.hit_count and not space.method[0].is_positional:
            found, most = recall_hits(space, query_term, COMPETITIVE)
            read_occurrences_of(space, query_term, found, most)
        query_term.matches, query_term.match_count = (
            query_term.occurrences,
            query_term.occurrence_count if query_term.number >= 0 else 0,
        )


@inline
def _describe_query(space: Workspace, query: QueryPlan) -> None:
    rows, size = space.rows[0], query.words
    rows.query_terms, rows.query_size = take_doubles(space, 5 * size), size
    documents = space.method[0].positions[0].constants[0]
    for index in range(query.size):
        query_term, about = query.terms[index], rows.query_terms + query.terms[index].number
        if query_term.number >= 0:
            statistics = query_term.list[0].statistics
            about[0], about[size], about[2 * size] = statistics[DF], statistics[CF], query_term.exact_weight
            about[3 * size] = log(documents / statistics[DF])


@helper
def call_positions_hook(space: Workspace, query: QueryPlan, count: int) -> None:
    """Leave the query with the documents or passages that have any of its words, and the hook's value for each."""
    method, rows, passages = space.method[0], space.rows[0], space.method[0].passages[0]
    occurrences, terms, size = merge_matches(space, query, count)
    keys = occurrences
    if passages.is_used:
        keys, sources, size = by_passage(space, occurrences, size)
        occurrences, terms = for_each_key(space, occurrences, sources, size), for_each_key(space, terms, sources, size)
    rows.coordinates, rows.stride, starts = take_longs(space, _COLUMNS * size), size, take_ints(space, size + 1, False)
    fill_columns(method.structure[0], space.cells.places, method.coordinates, (occurrences, size), starts, rows)
    words, numbered = rows.coordinates + WORD * size, rows.coordinates + _TERM * size
    for at in range(size):
        numbered[at] = terms[at]
    for at in range(size if passages.is_used else 0):
        words[at] -= passages.starts[keys[at] >> 32]
    documents = take_ints(space, size, False)
    starts[0], found = 0, count_runs(keys, size, documents, starts + 1)
    for at in range(found):
        starts[at + 1] += starts[at]
    _describe_query(space, query)
    rows.match_starts, query.bonus_documents, query.bonuses = starts, documents, take_floats(space, found, False)
    if not weigh(method.positions[0], rows, documents, take_floats(space, found, False), found, query.bonuses):
        raise WeightError("positions")
    query.bonus_count = found
