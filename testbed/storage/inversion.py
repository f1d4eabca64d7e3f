"""A stream of tokens is inverted: the words are counted, the occurrences sorted by term, and the lists encoded."""

from typing import NamedTuple

import numpy as np

from testbed.native.buffers import Ints, Longs, bytes_of, fetch_ahead, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.storage.bits import distance, narrow
from testbed.storage.compression import compress
from testbed.storage.lexicon import COUNTS
from testbed.storage.lexicon_writer import write_lexicon
from testbed.storage.positions import POSITION_MASK
from testbed.storage.postings import BLOCK
from testbed.storage.postings_writer import write_positions, write_postings
from testbed.storage.side_lists import choose_main_field, write_side_list
from testbed.storage.strings import distinct
from testbed.storage.structure import write_structure
from testbed.storage.tokens import BREAK_BITS
from testbed.strings import PADDING, Strings, offsets_of, strings_of_words

_MINOR = 1 << 31  # This bit marks an occurrence that belongs in its term's side list.


class TokenizedDocuments(NamedTuple):
    tokens: np.ndarray  # int32
    starts: np.ndarray  # int64
    order: np.ndarray  # Document order[i] gets the number i.


class TermSlots(NamedTuple):
    """Each slot has the number of its term. The empty one that opens a field has the number of the terms."""

    terms: Strings
    slots: np.ndarray


class _Counted(NamedTuple):
    arrays: dict[str, np.ndarray]  # These are the lengths, and the structure if it is wanted.
    field_slots: np.ndarray
    terms: Strings
    term_numbers: np.ndarray  # There is one for each word.
    word_counts: np.ndarray


class _Streams(NamedTuple):
    counts: np.ndarray  # Each term has a row, as `write_lexicon` takes it.
    postings: np.ndarray
    positions: np.ndarray  # This is empty if they are not wanted.


@inline
def _tokens_of(documents: TokenizedDocuments, number: int) -> tuple[Ints, int]:
    """Return the tokens that become this document, and their count."""
    arrival = documents.order[number]
    start = documents.starts[arrival]
    return ints_of(documents.tokens) + start, documents.starts[arrival + 1] - start


@kernel
def _count_words(
    documents: TokenizedDocuments, counts: np.ndarray, fields: np.ndarray, lengths: np.ndarray, structure: np.ndarray
) -> int:
    """Count each word and each field's slots, and write the structure, while a document's tokens are in the cache."""
    at, tally = bytes_of(structure), ints_of(counts)
    for number in range(len(documents.order)):
        tokens, slots = _tokens_of(documents, number)
        field = start = 0
        for slot in range(slots):
            if tokens[slot] >= 0:
                tally[tokens[slot] >> BREAK_BITS] += 1
            else:
                fields[field] += slot - start
                field, start = ~tokens[slot], slot
        fields[field] += slots - start
        at, lengths[number] = write_structure(at, tokens, slots)
    return distance(bytes_of(structure), at)


@kernel
def _place(
    documents: TokenizedDocuments,
    term_numbers: np.ndarray,
    cursors: np.ndarray,
    main_field: int,
    occurrences: np.ndarray,
) -> None:
    """Sort the occurrences by term. A counting sort is stable, so each term's come out ascending."""
    term_of, cursor, out = ints_of(term_numbers), ints_of(cursors), longs_of(occurrences)
    for number in range(len(documents.order)):
        tokens, slots = _tokens_of(documents, number)
        document = number << 32
        for slot in range(slots):
            if tokens[slot] < 0:
                document = number << 32 | (_MINOR if 0 <= main_field != ~tokens[slot] else 0)
            else:
                term = term_of[tokens[slot] >> BREAK_BITS]
                at = cursor[term]
                cursor[term] = at + 1
                out[at] = document | slot
                fetch_ahead(out + (at + 8))


@kernel
def _number_slots(documents: TokenizedDocuments, term_numbers: np.ndarray, empty: int, slots: np.ndarray) -> None:
    term_of, out = ints_of(term_numbers), ints_of(slots)
    for number in range(len(documents.order)):
        tokens, count = _tokens_of(documents, number)
        for slot in range(count):
            out[slot] = empty if tokens[slot] < 0 else term_of[tokens[slot] >> BREAK_BITS]
        out += count


@inline
def _list_minor(occurrences: Longs, cf: int, documents: Ints, ends: Ints) -> int:
    """List the documents of the marked occurrences as `_split` does, clear the marks, and return their number."""
    documents[-1], ends[-1], size, count = -1, 0, 0, 0
    for index in range(cf):
        if occurrences[index] & _MINOR:
            occurrences[index] ^= _MINOR
            size, count = size + (documents[size - 1] != occurrences[index] >> 32), count + 1
            documents[size - 1], ends[size - 1] = occurrences[index] >> 32, count
    return size


@inline
def _split(occurrences: Longs, gaps: Ints, cf: int, documents: Ints, ends: Ints) -> tuple[int, int]:
    """List a term's documents and write its gaps, which may overwrite its occurrences. Return df and max tf."""
    documents[-1], ends[-1] = -1, 0
    posting, previous = -1, -1 << 32
    for index in range(cf):
        occurrence = occurrences[index]
        posting += (occurrence ^ previous) >> 32 != 0
        documents[posting], ends[posting] = occurrence >> 32, index + 1
        gaps[index] = min(occurrence - previous, occurrence & POSITION_MASK) - 1
        previous = occurrence
    max_tf = 0
    for index in range(posting + 1):
        max_tf = max(max_tf, ends[index] - ends[index - 1])
    return posting + 1, max_tf


@kernel
def _encode(
    starts: np.ndarray, occurrences: np.ndarray, gaps: np.ndarray, scratch: np.ndarray, out: _Streams
) -> tuple[int, int]:
    """Return the bytes of the postings and of the positions. `gaps` is a view of `occurrences`."""
    postings = positions = 0
    documents, ends, spare = ints_of(scratch[0]) + 1, ints_of(scratch[1]) + 1, ints_of(scratch[2])
    side_documents, side_ends = ints_of(scratch[3]) + 1, ints_of(scratch[4]) + 1
    for number in range(len(starts) - 1):
        own_gaps, cf = ints_of(gaps) + 2 * starts[number], starts[number + 1] - starts[number]
        side_df = _list_minor(longs_of(occurrences) + starts[number], cf, side_documents, side_ends)
        df, max_tf = _split(longs_of(occurrences) + starts[number], own_gaps, cf, documents, ends)
        postings_bytes = write_postings(bytes_of(out.postings) + postings, documents, ends, df, spare)
        side = bytes_of(out.postings) + (postings + postings_bytes)
        postings_bytes += write_side_list(side, df, side_documents, side_ends, side_df, spare)
        positions_bytes = 0
        if len(out.positions):
            positions_bytes = write_positions(bytes_of(out.positions) + positions, own_gaps, ends, df)
        row = longs_of(out.counts) + COUNTS * number
        row[0], row[1], row[2], row[3], row[4] = df, cf, max_tf, postings_bytes, positions_bytes
        postings, positions = postings + postings_bytes, positions + positions_bytes
    return postings, positions


def number_terms(term_of_word: list[str], word_counts: np.ndarray) -> tuple[Strings, np.ndarray]:
    """Return the sorted terms that occur, and each word's number among them."""
    occurring = np.flatnonzero(word_counts)
    terms, numbers = distinct(strings_of_words(term_of_word).take(occurring))
    term_numbers = np.zeros(len(term_of_word), np.int32)
    term_numbers[occurring] = numbers
    return terms, term_numbers


def _count(documents: TokenizedDocuments, term_of_word: list[str], fields: int, positions: bool) -> _Counted:
    word_counts, lengths = np.zeros(len(term_of_word), np.int32), np.empty(len(documents.order), np.int32)
    structure, field_slots = np.empty(2 * int(documents.starts[-1]) + PADDING, np.uint8), np.zeros(fields + 1, np.int64)
    structure_bytes = _count_words(documents, word_counts, field_slots, lengths, structure)
    arrays = {"lengths": narrow(lengths)}
    if positions:
        arrays["structure"] = np.frombuffer(compress(structure[:structure_bytes].data), np.uint8)
    terms, term_numbers = number_terms(term_of_word, word_counts)
    return _Counted(arrays, field_slots, terms, term_numbers, word_counts)


def leave_uninverted(
    documents: TokenizedDocuments, term_of_word: list[str], fields: int
) -> tuple[dict[str, np.ndarray], TermSlots]:
    """Return the arrays of a partition that has the documents but no terms, and their terms in order."""
    arrays, _, terms, term_numbers, _ = _count(documents, term_of_word, fields, True)
    _number_slots(documents, term_numbers, terms.size, slots := np.empty(documents.starts[-1], np.int32))
    arrays |= write_lexicon(strings_of_words([]), np.empty((0, COUNTS), np.int64))
    return arrays | dict.fromkeys(["postings", "positions"], np.empty(0, np.uint8)), TermSlots(terms, slots)


def invert(
    documents: TokenizedDocuments, term_of_word: list[str], fields: int, workspace: np.ndarray, positions: bool
) -> tuple[dict[str, np.ndarray], int]:
    """Return the arrays, and the main field or -1. `workspace` has an int64 for each token.

    Outputs are sized for the worst case, as untouched pages cost nothing.
    """
    slots, count = int(documents.starts[-1]), len(documents.order)
    arrays, field_slots, terms, term_numbers, word_counts = _count(documents, term_of_word, fields, positions)
    cf = np.bincount(term_numbers, word_counts, terms.size)[: terms.size].astype(np.int64)
    main_field = choose_main_field(field_slots[:fields]) if positions else -1
    starts = offsets_of(cf)
    _place(documents, term_numbers, starts.astype(np.int32), main_field, workspace)

    most_postings = int(np.minimum(cf, count).sum())
    most_postings += min(most_postings, slots - int(field_slots[main_field])) if main_field >= 0 else 0
    out = _Streams(
        np.empty((terms.size, COUNTS), np.int64),
        np.empty(14 * most_postings + 8 * terms.size + PADDING, np.uint8),
        np.empty(5 * slots + 3 * terms.size + PADDING if positions else 0, np.uint8),
    )
    scratch = np.empty((5, max(count, BLOCK) + 2), np.int32)
    postings_bytes, positions_bytes = _encode(starts, workspace, workspace.view(np.int32), scratch, out)
    arrays |= {
        **write_lexicon(terms, out.counts),
        "postings": out.postings[:postings_bytes],
        "positions": out.positions[:positions_bytes],
    }
    return arrays, main_field
