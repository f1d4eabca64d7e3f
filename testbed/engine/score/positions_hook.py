"""Calling a model's `positions` hook, which sees all the query's words in one document or passage, in order."""

from testbed.engine.match.arrays import count_runs
from testbed.engine.score.candidate_terms import IN_THE_RACE, by_passage, for_each_key, read_occurrences_of, recall_hits
from testbed.engine.score.occurrences import WORD, fill_columns
from testbed.engine.score.state import QueryPlan, Workspace, take_doubles, take_floats, take_ints, take_longs
from testbed.engine.statistics.counts import CF, DF
from testbed.models.calling import WeightError, weigh
from testbed.native.bit_operations import count_ones
from testbed.native.buffers import Ints, Longs
from testbed.native.jit import helper, inline
from testbed.native.logarithms import log
from testbed.storage.positions import POSITION_MASK

_TERM, _COLUMNS = 4, 5  # The column of terms follows those of the coordinates.


@inline
def _gather_words(space: Workspace, query: QueryPlan) -> int:
    """Leave each word with its occurrences in at least the remaining candidates. Return the number of all."""
    total = 0
    for index in range(query.size):
        member = query.terms[index]
        if member.number >= 0 and member.hit_count and not space.method[0].is_positional:
            found, most = recall_hits(space, member, IN_THE_RACE)
            read_occurrences_of(space, member, found, most)
        total += member.occurrence_count if member.number >= 0 else 0
    return total


@inline
def _mark_places(space: Workspace, query: QueryPlan, count: int) -> tuple[Longs, int]:
    """Give each candidate a bitmap of its matches' positions. Return them all, end to end, and their size in words.

    `space.slots` says where each starts. A dropped candidate's occurrences have no bits.
    """
    starts, standing, candidates = space.slots + -space.low, space.standing + -space.low, space.candidates
    first_slots, size = space.method[0].slots, 0
    for at in range(count):
        document = candidates[at]
        starts[document], size = size, size + (first_slots[document + 1] - first_slots[document] + 63 >> 6)
    bits, space.are_marked = take_longs(space, size), False
    for word in range(size):
        bits[word] = 0
    for index in range(query.size):
        member = query.terms[index]
        occurrences = member.occurrences
        for at in range(member.occurrence_count if member.number >= 0 else 0):
            document, position = occurrences[at] >> 32, occurrences[at] & POSITION_MASK
            if standing[document]:
                bits[starts[document] + (position >> 6)] |= 1 << (position & 63)
    return bits, size


@helper
def _merge_words(space: Workspace, query: QueryPlan, count: int) -> tuple[Longs, Ints, int]:
    """Return the occurrences of all the words in order, their terms, and their number. A position has one term.

    An occurrence's place is the number of bits before its own, so nothing is compared.
    """
    total = _gather_words(space, query)
    bits, size = _mark_places(space, query, count)
    merged, terms = take_longs(space, total), take_ints(space, total, False)
    before, found = take_ints(space, size, False), 0
    for word in range(size):
        before[word], found = found, found + count_ones(bits[word])
    starts, standing = space.slots + -space.low, space.standing + -space.low
    for index in range(query.size - 1, -1, -1):
        member = query.terms[index]
        occurrences, number = member.occurrences, member.number
        for at in range(member.occurrence_count if number >= 0 else 0):
            document, position = occurrences[at] >> 32, occurrences[at] & POSITION_MASK
            if standing[document]:
                word = starts[document] + (position >> 6)
                place = before[word] + count_ones(bits[word] << 63 - (position & 63)) - 1
                merged[place], terms[place] = occurrences[at], number
    return merged, terms, found


@inline
def _describe_query(space: Workspace, query: QueryPlan) -> None:
    rows, size = space.rows[0], query.words
    rows.query_terms, rows.query_size = take_doubles(space, 5 * size), size
    documents = space.method[0].positions[0].constants[0]
    for index in range(query.size):
        member, about = query.terms[index], rows.query_terms + query.terms[index].number
        if member.number >= 0:
            statistics = member.list[0].statistics
            about[0], about[size], about[2 * size] = statistics[DF], statistics[CF], member.exact_weight
            about[3 * size] = log(documents / statistics[DF])


@helper
def call_positions_hook(space: Workspace, query: QueryPlan, count: int) -> None:
    """Leave the query with the documents or passages that have any of its words, and the hook's value for each."""
    method, rows, passages = space.method[0], space.rows[0], space.method[0].passages[0]
    occurrences, terms, size = _merge_words(space, query, count)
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
