"""Bitmaps record where the query's words stand in the candidates, with a bit for each slot.

They give each match its place in the document's order, and its distance to its neighbours, with no comparing of lists.
"""

from testbed.engine.score.state import QueryPlan, Workspace, take_ints, take_longs
from testbed.native.bit_operations import count_ones
from testbed.native.buffers import Ints, Longs
from testbed.native.jit import helper, inline
from testbed.storage.positions import POSITION_MASK


@helper
def keep_competitive_matches(space: Workspace, query: QueryPlan) -> None:
    standing = space.standing + -space.low
    for index in range(query.size):
        query_term, kept = query.terms[index], 0
        matches, query_term.matches = query_term.matches, take_longs(space, query_term.match_count)
        remaining = query_term.matches
        for at in range(query_term.match_count):
            remaining[kept] = matches[at]
            kept += standing[matches[at] >> 32] != 0
        query_term.match_count = kept


@inline
def mark(bits: Longs, start: int, position: int) -> None:
    bits[start + (position >> 6)] |= 1 << (position & 63)


@helper
def mark_matches(space: Workspace, query: QueryPlan, count: int) -> tuple[Longs, int]:
    """Return the candidates' bitmaps, end to end, and their size in words. `space.slots` says where each starts."""
    starts, candidates, first_slots, size = space.slots + -space.low, space.candidates, space.method[0].slots, 1
    for at in range(count):
        document = candidates[at]
        starts[document], size = size, size + (first_slots[document + 1] - first_slots[document] + 63 >> 6)
    bits, space.are_marked = take_longs(space, size + 1), False  # A word at each end lets any neighbours be read.
    for word in range(size + 1):
        bits[word] = 0
    for index in range(query.size):
        matches = query.terms[index].matches
        for at in range(query.terms[index].match_count):
            mark(bits, starts[matches[at] >> 32], matches[at] & POSITION_MASK)
    return bits, size


@helper
def merge_matches(space: Workspace, query: QueryPlan, count: int) -> tuple[Longs, Ints, int]:
    """Return the matches of all the words in order, their terms, and their number. A position has one term.

    A match's place is the number of bits before its own.
    """
    bits, size = mark_matches(space, query, count)
    starts, before, found = space.slots + -space.low, take_ints(space, size, False), 0
    for word in range(size):
        before[word], found = found, found + count_ones(bits[word])
    merged, terms = take_longs(space, found), take_ints(space, found, False)
    for index in range(query.size - 1, -1, -1):
        matches, number = query.terms[index].matches, query.terms[index].number
        for at in range(query.terms[index].match_count):
            position = matches[at] & POSITION_MASK
            word = starts[matches[at] >> 32] + (position >> 6)
            place = before[word] + count_ones(bits[word] << 63 - (position & 63)) - 1
            merged[place], terms[place] = matches[at], number
    return merged, terms, found
