"""A partition's terms, in byte order, with its own counts of each.

lexicon        for each term: length, bytes, df, cf - df, max tf, bytes of postings, bytes of positions (varints)
lexicon_index  for every 16th term: its sort key and its offsets in lexicon, postings and positions (int64)
"""

from typing import Any

import numpy as np

from testbed.native.jit import helper, inline, kernel
from testbed.native.memory import address_of, copy_bytes, i64_at, prefetch
from testbed.storage.bits import read_varint, write_varint
from testbed.storage.postings import Entry, rewind
from testbed.storage.strings import Strings, compare, sort_key, string_at

GROUP = 16
MOST_BYTES_A_TERM = 30  # besides its text

# A rank's stretch of one partition, as kernels see it: addresses, then what its entries inherit.
STRETCH = np.dtype(
    [(name, np.int64) for name in ("lexicon", "lexicon_index", "terms", "postings", "positions", "base", "low", "high")]
)
Stretch = Any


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
def _next_entry(term: tuple[int, int], entry: Entry) -> int:
    """Move the entry on to this term, from the one before it. Returns where the following term starts."""
    entry.postings += entry.postings_bytes
    entry.positions += entry.positions_bytes
    entry.df, at = read_varint(term[0] + term[1])
    repeats, at = read_varint(at)
    entry.cf = entry.df + repeats
    entry.max_tf, at = read_varint(at)
    entry.postings_bytes, at = read_varint(at)
    entry.positions_bytes, at = read_varint(at)
    rewind(entry)
    return at


@inline
def _open_group(stretch: Stretch, group: int, entry: Entry) -> int:
    row = i64_at(stretch.lexicon_index + 32 * group)
    entry.postings, entry.positions = stretch.postings + row[2], stretch.positions + row[3]
    entry.postings_bytes = entry.positions_bytes = 0
    entry.base, entry.low, entry.high = stretch.base, stretch.low, stretch.high
    return stretch.lexicon + row[1]


@inline
def _find_group(stretch: Stretch, wanted: tuple[int, int]) -> int:
    if not stretch.terms:
        return 0
    rows, key = i64_at(stretch.lexicon_index), sort_key(wanted[0], wanted[1])
    group, count = 0, (stretch.terms + GROUP - 1) // GROUP
    while count > 1:
        middle = group + (count >> 1)
        below = rows[4 * middle] < key
        if rows[4 * middle] == key:
            below = compare(_term_at(stretch.lexicon + rows[4 * middle + 1]), wanted) <= 0
        group += (count >> 1) * below
        count -= count >> 1
    for line in range(4):
        prefetch(stretch.lexicon + rows[4 * group + 1] + 64 * line)
    return group


@helper
def _find(stretch: Stretch, group: int, wanted: tuple[int, int], entry: Entry) -> None:
    """Fill in the entry; its counts are zero if the term is not there."""
    at = _open_group(stretch, group, entry) if stretch.terms else 0
    for _ in range(min(GROUP, stretch.terms - group * GROUP)):
        term = _term_at(at)
        order = compare(term, wanted)
        if order > 0:
            break
        at = _next_entry(term, entry)
        if order == 0:
            return
    entry.df = entry.cf = entry.max_tf = 0


@kernel
def look_up(stretches: np.ndarray, terms: Strings, entries: np.ndarray) -> None:
    """`entries` has a row for each term and a column for each stretch."""
    for stretch in range(len(stretches)):
        for term in range(len(entries)):  # all the searches first, so that the groups' cache misses overlap
            entries[term, stretch].block = _find_group(stretches[stretch], string_at(terms, term))
        for term in range(len(entries)):
            _find(stretches[stretch], entries[term, stretch].block, string_at(terms, term), entries[term, stretch])
            entries[term, stretch].stretch = stretch


@kernel
def list_terms(stretches: np.ndarray, stretch: int, terms: Strings, entries: np.ndarray) -> None:
    """A stretch's whole lexicon, which must not be empty."""
    at = _open_group(stretches[stretch], 0, entries[0])
    entries[0].stretch = stretch
    for index in range(len(entries)):
        term = _term_at(at)
        entries[index] = entries[max(index - 1, 0)]
        at = _next_entry(term, entries[index])
        copy_bytes(address_of(terms.text) + terms.starts[index], term[0], term[1])
        terms.starts[index + 1] = terms.starts[index] + term[1]
