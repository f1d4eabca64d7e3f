"""The lexicon has a partition's terms in byte order, each with the partition's own counts of it.

    lexicon          each term, front-coded, and then its counts
    lexicon_keys     for each group of 16 terms, the sort key of the first                        int64
    lexicon_offsets  for each group and for the end, its offsets in lexicon, postings, positions  3 × int32
    lexicon_size     the number of terms, and their total length                                  2 × int64

The counts are df - 1, cf - df, max tf - 1, and the bytes of the postings and of the positions. Their lowest two bits
give their form. Forms 0, 1 and 2 pack them into 1, 2 and 4 bytes, and in form 3 each is a varint.
"""

import numpy as np

from testbed.native.buffers import Bytes, Ints, Longs, as_ints, bytes_of, fetch_ahead, longs_of
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import Struct, structs_of
from testbed.storage.bits import read_varint
from testbed.storage.front_coding import GROUP, read_header, read_string
from testbed.storage.pages import Pages, is_verified
from testbed.storage.postings import PostingCursor, rewind
from testbed.storage.strings import common_prefix, compare, sort_key, string_at
from testbed.strings import Strings

COUNTS, VARINT_FORM = 5, 3
COUNT_WIDTHS = np.array([[0, 0, 0, 3, 3], [2, 2, 2, 4, 4], [6, 5, 3, 8, 8]])  # Each packed form has a row of bits.
UNVERIFIED = -1
_END_OF_TERM = 0xFF  # UTF-8 never has this byte.
_SEPARATOR, _PADDING = bytes([_END_OF_TERM]), bytes(8)
_TERMS_AT_ONCE = 32


class SegmentLexicon(Struct):
    """It gives a partition's terms to a rank that owns one segment of its documents."""

    lexicon: Bytes
    keys: Longs
    offsets: Ints
    terms: int
    in_file: int  # This is zero if the lexicon was converted from format 1, and so has no pages.
    pages: Pages
    postings: Bytes
    positions: Bytes
    number: int  # Each cursor inherits these five.
    stored: int
    base: int
    low: int
    high: int


@inline
def _take_bits(bits: int, width: int) -> tuple[int, int]:
    return bits & (1 << width) - 1, bits >> width


@inline
def _read_counts(at: Bytes) -> tuple[tuple[int, int, int, int, int], Bytes]:
    """Return a term's counts as they are stored, and the place after them."""
    form, bits = _take_bits(as_ints(at)[0], 2)
    if form == VARINT_FORM:
        df, at = read_varint(at)
        repeats, at = read_varint(at)
        max_tf, at = read_varint(at)
        postings, at = read_varint(at)
        positions, at = read_varint(at)
        return (df >> 2, repeats, max_tf, postings, positions), at
    widths = longs_of(COUNT_WIDTHS) + COUNTS * form
    df, bits = _take_bits(bits, widths[0])
    repeats, bits = _take_bits(bits, widths[1])
    max_tf, bits = _take_bits(bits, widths[2])
    postings, bits = _take_bits(bits, widths[3])
    return (df, repeats, max_tf, postings, _take_bits(bits, widths[4])[0]), at + (1 << form)


@inline
def _open_cursor(
    cursor: PostingCursor,
    segment: SegmentLexicon,
    counts: tuple[int, int, int, int, int],
    postings: int,
    positions: int,
) -> None:
    cursor.df, cursor.cf, cursor.max_tf = counts[0] + 1, counts[0] + 1 + counts[1], counts[2] + 1
    cursor.postings, cursor.postings_bytes = segment.postings + postings, counts[3]
    cursor.positions, cursor.positions_bytes = segment.positions + positions, counts[4]
    cursor.segment, cursor.stored = segment.number, segment.stored
    cursor.base, cursor.low, cursor.high = segment.base, segment.low, segment.high
    rewind(cursor)


@inline
def _may_read(segment: SegmentLexicon, group: int) -> bool:
    start, end = segment.offsets[3 * group], segment.offsets[3 * group + 3]
    return not segment.in_file or is_verified(segment.pages, segment.lexicon + start, end - start)


@inline
def find_group(segment: SegmentLexicon, term: Bytes, length: int) -> int:
    """Return the only group that could hold the term, or UNVERIFIED. Eight bytes after the term must be readable."""
    if not segment.terms:
        return 0
    keys, key = segment.keys, sort_key(term, length)
    group, count = 0, (segment.terms + GROUP - 1) // GROUP
    while count > 1:
        middle = group + (count >> 1)
        below = keys[middle] < key
        if keys[middle] == key:
            if not _may_read(segment, middle):
                return UNVERIFIED
            _, added, first = read_header(segment.lexicon + segment.offsets[3 * middle], 0)
            below = compare((first, added), (term, length)) <= 0
        group += (count >> 1) * below
        count -= count >> 1
    for line in range(2):
        fetch_ahead(segment.lexicon + (segment.offsets[3 * group] + 64 * line))
    return group if _may_read(segment, group) else UNVERIFIED


@helper
def find_in_group(segment: SegmentLexicon, group: int, term: Bytes, length: int, cursor: PostingCursor) -> None:
    """Open a cursor on the term. Its counts are zero if the term is not there."""
    row = segment.offsets + 3 * group
    at, postings, positions = segment.lexicon + row[0], row[1], row[2]
    matched = previous_length = 0  # The term starts with `matched` bytes of the previous one, so none is decoded.
    for _ in range(min(GROUP, segment.terms - group * GROUP)):
        shared, added, at = read_header(at, previous_length)
        if shared < matched:
            break
        previous_length = shared + added
        if shared == matched:
            matched += common_prefix(at, term + matched, min(added, length - matched))
        counts, at = _read_counts(at + added)
        if matched == length == previous_length:
            _open_cursor(cursor, segment, counts, postings, positions)
            return
        postings, positions = postings + counts[3], positions + counts[4]
    _open_cursor(cursor, segment, (-1, 0, -1, 0, 0), postings, positions)


@inline
def may_read_list(segment: SegmentLexicon, cursor: PostingCursor, positions: bool) -> bool:
    """Return whether the cursor's postings, or its positions, are verified."""
    start, size = (cursor.positions, cursor.positions_bytes) if positions else (cursor.postings, cursor.postings_bytes)
    return not cursor.df or is_verified(segment.pages, start, size)


@inline
def _term_length(term: Bytes) -> int:
    length = 0
    while term[length] != _END_OF_TERM:
        length += 1
    return length


def join_terms(terms: list[str]) -> bytes:
    """Return the terms as `look_up` takes them. Numba receives one bytes object sooner than it does two arrays."""
    return _SEPARATOR.join([*[term.encode("utf-8", "replace") for term in terms], _PADDING])


@kernel
def look_up(lexicons: np.ndarray, terms: np.ndarray, positions: bool, out: np.ndarray) -> bool:
    """Open a cursor for each term (a row) in each segment (a column). Return False if some pages are wanted first."""
    segments, verified = structs_of(lexicons), True
    term = ahead = bytes_of(terms)
    for first in range(0, len(out), _TERMS_AT_ONCE):
        rows = range(first, min(first + _TERMS_AT_ONCE, len(out)))
        for row in rows:  # The searches come first, so that the groups' cache misses overlap.
            length, cursors = _term_length(ahead), structs_of(out) + row * len(lexicons)
            for number in range(len(lexicons)):
                cursors[number].block = find_group(segments[number], ahead, length)
            ahead += length + 1
        for row in rows:
            length, cursors = _term_length(term), structs_of(out) + row * len(lexicons)
            for number in range(len(lexicons)):
                segment, cursor = segments[number], cursors[number]
                if cursor.block == UNVERIFIED:
                    verified = False
                    continue
                find_in_group(segment, cursor.block, term, length, cursor)
                verified &= may_read_list(segment, cursor, False)
                verified &= not positions or may_read_list(segment, cursor, True)
            term += length + 1
    return verified


@kernel
def may_read_lists(lexicons: np.ndarray, cursors: np.ndarray, positions: bool) -> bool:
    verified = True
    for index in range(len(cursors)):
        cursor = structs_of(cursors)[index]
        verified &= may_read_list(structs_of(lexicons)[cursor.segment], cursor, positions)
    return verified


@kernel
def mark_groups(lexicons: np.ndarray, number: int, low: Strings, high: Strings, marks: np.ndarray) -> bool:
    """Mark the groups that may have terms from each `low` up to its `high`. Return False if some pages are wanted."""
    segment, verified = structs_of(lexicons)[number], True
    for index in range(len(low.starts) - 1):
        start, end = string_at(low, index), string_at(high, index)
        first, last = find_group(segment, start[0], start[1]), find_group(segment, end[0], end[1])
        if first == UNVERIFIED or last == UNVERIFIED:
            verified = False
            continue
        for group in range(first, min(last + 1, len(marks))):
            marks[group] = True
            verified &= _may_read(segment, group)
    return verified


@kernel
def read_groups(lexicons: np.ndarray, number: int, groups: np.ndarray, terms: Strings, out: np.ndarray) -> int:
    """Decode the terms of these groups and open their cursors. Return the number of terms."""
    segment, starts, count = structs_of(lexicons)[number], longs_of(terms.starts), 0
    for group in groups:
        row, length = segment.offsets + 3 * group, 0
        at, postings, positions = segment.lexicon + row[0], row[1], row[2]
        for _ in range(min(GROUP, segment.terms - group * GROUP)):
            length, at = read_string(at, bytes_of(terms.text) + starts[count], length, length)
            counts, at = _read_counts(at)
            _open_cursor(structs_of(out)[count], segment, counts, postings, positions)
            postings, positions = postings + counts[3], positions + counts[4]
            starts[count + 1] = starts[count] + length
            count += 1
    return count
