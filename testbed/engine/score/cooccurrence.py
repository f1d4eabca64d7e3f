"""Proximity follows from the number of distinct query words in each sentence or paragraph, which is counted here."""

from testbed.engine.match.boundaries import BoundaryIndex, find_units
from testbed.engine.score.candidate_terms import SEVERAL_WORDS, read_occurrences_of, recall_hits, weigh_list
from testbed.engine.score.occurrences import MOST_TERMS, PARAGRAPH_TERMS, SENTENCE_TERMS
from testbed.engine.score.state import QueryPlan, QueryTerm, Workspace, take_bytes
from testbed.native.buffers import Bytes
from testbed.native.jit import helper, inline


@helper
def _count_words(space: Workspace, query: QueryPlan, boundaries: BoundaryIndex) -> Bytes:
    """Return the counts by unit, which are set only where a term occurs. Each term is left with its units."""
    first_unit = boundaries.first_units[space.low]
    counts = take_bytes(space, boundaries.first_units[space.high] - first_unit, False) + -first_unit
    for index in range(query.size):
        query_term = query.terms[index]
        units = query_term.units
        if query_term.occurrence_count:
            find_units(boundaries, query_term.occurrences, query_term.occurrence_count, False, units)
        for at in range(query_term.occurrence_count):
            counts[units[at]] = 0
    for index in range(query.size):
        query_term, previous = query.terms[index], -1
        units = query_term.units
        for at in range(query_term.occurrence_count if query_term.number >= 0 else 0):
            counts[units[at]], previous = min(counts[units[at]] + (units[at] != previous), MOST_TERMS), units[at]
    return counts


@inline
def count_for_hooks(space: Workspace, query: QueryPlan) -> None:
    """Make the counts that `occurrence` hooks read. All the terms' occurrences have been read."""
    rule = space.method[0].rule[0]
    if rule.coordinates >> SENTENCE_TERMS & 1:
        space.cells.places.sentence_terms = _count_words(space, query, rule.structure[0].sentences[0])
    if rule.coordinates >> PARAGRAPH_TERMS & 1:
        space.cells.places.paragraph_terms = _count_words(space, query, rule.structure[0].paragraphs[0])


@inline
def _keep_cooccurring(space: Workspace, word: QueryTerm) -> None:
    """Leave the word with its occurrences in the candidates that have another of the query's words."""
    if not space.method[0].is_positional:
        found, total = recall_hits(space, word, SEVERAL_WORDS)
        read_occurrences_of(space, word, found, total)
        for at in range(word.occurrence_count):
            word.occurrence_weights[at] = 1
        return
    standing, occurrences, weights, kept = space.standing + -space.low, word.occurrences, word.occurrence_weights, 0
    for at in range(word.occurrence_count):
        is_kept = standing[occurrences[at] >> 32] == SEVERAL_WORDS
        occurrences[kept], weights[kept] = occurrences[at], weights[at]
        kept += is_kept
    word.occurrence_count = kept


@helper
def weigh_proximity(space: Workspace, query: QueryPlan) -> None:
    """Weigh each word again, on those of its occurrences that the proximity's hook keeps."""
    for index in range(query.size):
        query_term = query.terms[index]
        if query_term.is_word and query_term.hit_count:
            _keep_cooccurring(space, query_term)
        else:
            query_term.occurrence_count = 0
    counts, table = _count_words(space, query, space.method[0].units[0]), space.method[0].near[0].table
    for index in range(query.size):
        query_term = query.terms[index]
        if query_term.word >= 0 and query.terms[query_term.word].occurrence_count:
            word, kept = query.terms[query_term.word], 0
            occurrences, weights, units = word.occurrences, word.occurrence_weights, word.units
            for at in range(word.occurrence_count):
                value = table[counts[units[at]]]
                occurrences[kept], weights[kept] = occurrences[at], weights[at] * value
                kept += value > 0
            weigh_list(space, query_term, occurrences, weights, kept)
