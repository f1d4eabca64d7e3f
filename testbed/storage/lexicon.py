"""A partition's terms, in byte order, with its own counts of each.

lexicon        for each term: length, bytes, df, cf - df, max tf, bytes of postings, bytes of positions (varints)
lexicon_index  for every 16th term: its sort key and its offsets in lexicon, postings and positions (int64)
"""

import numpy as np

from testbed.native.buffers import Bytes, Longs, copy
from testbed.native.jit import helper, inline, kernel
from testbed.native.memory import address_of, copy_bytes, prefetch
from testbed.native.structs import Struct, structs_of
from testbed.storage.bits import read_varint, write_varint
from testbed.storage.postings import PostingCursor, rewind
from testbed.storage.strings import compare, sort_key, string_at
from testbed.strings import Strings

GROUP = 16
MOST_BYTES_A_TERM = 30  # besides its text


class SegmentLexicon(Struct):
    """A partition's terms, for a rank that owns one segment of its documents."""

    lexicon: int  # This is an address, as strings are compared by address.
    index: Longs
    terms: int
    postings: Bytes
    positions: Bytes
    stored: int  # Each cursor inherits these four.
    base: int
    low: int
    high: int


@inline
def write_term(at: int, term: tuple[int, int], counts: tuple[int, int, int, int, int]) -> int:
    at = write_varint(at, term[1])
    copy_bytes(at, term[0], term[1])
    at += term[1]
    for count in counts:
        at = write_varint(at, count)
    return at


@inline
def _term_at(at: int) -> tuple[int, int]:
    length, address = read_varint(at)
    return address, length


@inline
def _next_term(term: tuple[int, int], cursor: PostingCursor) -> int:
    """Move the cursor on to this term, from the one before it. Returns where the following term starts."""
    cursor.postings += cursor.postings_bytes
    cursor.positions += cursor.positions_bytes
    cursor.df, at = read_varint(term[0] + term[1])
    repeats, at = read_varint(at)
    cursor.cf = cursor.df + repeats
    cursor.max_tf, at = read_varint(at)
    cursor.postings_bytes, at = read_varint(at)
    cursor.positions_bytes, at = read_varint(at)
    rewind(cursor)
    return at


@inline
def _open_group(segment: SegmentLexicon, group: int, cursor: PostingCursor) -> int:
    row = segment.index + 4 * group
    cursor.postings, cursor.positions = segment.postings + row[2], segment.positions + row[3]
    cursor.postings_bytes = cursor.positions_bytes = 0
    cursor.stored, cursor.base, cursor.low, cursor.high = segment.stored, segment.base, segment.low, segment.high
    return segment.lexicon + row[1]


@inline
def _find_group(segment: SegmentLexicon, wanted: tuple[int, int]) -> int:
    if not segment.terms:
        return 0
    rows, key = segment.index, sort_key(wanted[0], wanted[1])
    group, count = 0, (segment.terms + GROUP - 1) // GROUP
    while count > 1:
        middle = group + (count >> 1)
        below = rows[4 * middle] < key
        if rows[4 * middle] == key:
            below = compare(_term_at(segment.lexicon + rows[4 * middle + 1]), wanted) <= 0
        group += (count >> 1) * below
        count -= count >> 1
    for line in range(4):
        prefetch(segment.lexicon + rows[4 * group + 1] + 64 * line)
    return group


@helper
def _find(segment: SegmentLexicon, group: int, wanted: tuple[int, int], cursor: PostingCursor) -> None:
    """Fill in the cursor; its counts are zero if the term is not there."""
    at = _open_group(segment, group, cursor) if segment.terms else 0
    for _ in range(min(GROUP, segment.terms - group * GROUP)):
        term = _term_at(at)
        order = compare(term, wanted)
        if order > 0:
            break
        at = _next_term(term, cursor)
        if order == 0:
            return
    cursor.df, cursor.cf, cursor.max_tf, cursor.stored = 0, 0, 0, segment.stored


@kernel
def look_up(lexicons: np.ndarray, terms: Strings, out: np.ndarray) -> None:
    """Open a cursor for each term (a row) in each segment (a column)."""
    for number in range(len(lexicons)):
        segment, cursors, step = structs_of(lexicons)[number], structs_of(out) + number, len(lexicons)
        for term in range(len(out)):  # All the searches come first, so that the groups' cache misses overlap.
            cursors[term * step].block = _find_group(segment, string_at(terms, term))
        for term in range(len(out)):
            cursor = cursors[term * step]
            _find(segment, cursor.block, string_at(terms, term), cursor)
            cursor.segment = number


@kernel
def list_terms(lexicons: np.ndarray, segment: int, terms: Strings, out: np.ndarray) -> None:
    """Read a segment's whole lexicon, which must not be empty."""
    cursors = structs_of(out)
    at = _open_group(structs_of(lexicons)[segment], 0, cursors[0])
    cursors[0].segment = segment
    for index in range(len(out)):
        term = _term_at(at)
        copy(cursors + index, cursors + max(index - 1, 0), 1)
        at = _next_term(term, cursors[index])
        copy_bytes(address_of(terms.text) + terms.starts[index], term[0], term[1])
        terms.starts[index + 1] = terms.starts[index] + term[1]
