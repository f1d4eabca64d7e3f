"""From a stream of tokens to a partition's arrays: count, place each occurrence by its term, and encode."""

from typing import NamedTuple

import numpy as np

from testbed.native.buffers import Ints, Longs, bytes_of, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.native.memory import address_of, i32_at, i64_at, prefetch
from testbed.storage.lexicon import GROUP, MOST_BYTES_A_TERM, write_term
from testbed.storage.positions import POSITION_MASK
from testbed.storage.postings import BLOCK
from testbed.storage.postings_writer import write_positions, write_postings
from testbed.storage.strings import distinct, sort_key, string_at
from testbed.storage.structure import write_structure
from testbed.storage.tokens import BREAK_BITS
from testbed.strings import PADDING, Strings, offsets_of, strings_of_words


class Documents(NamedTuple):
    tokens: np.ndarray  # int32, with slack after the last
    starts: np.ndarray  # int64
    order: np.ndarray  # which of them becomes document 0, 1, ...


class _Streams(NamedTuple):
    lexicon: np.ndarray
    lexicon_index: np.ndarray
    postings: np.ndarray
    positions: np.ndarray


@inline
def _tokens_of(documents: Documents, number: int) -> tuple[int, int]:
    """The address and the count of the tokens that become this document."""
    arrival = documents.order[number]
    start = documents.starts[arrival]
    return address_of(documents.tokens) + 4 * start, documents.starts[arrival + 1] - start


@kernel
def _survey(documents: Documents, counts: np.ndarray, lengths: np.ndarray, structure: np.ndarray) -> int:
    """Count each word and write the structure, while a document's tokens are in the cache."""
    at, tally = address_of(structure), i32_at(address_of(counts))
    for number in range(len(documents.order)):
        address, slots = _tokens_of(documents, number)
        tokens = i32_at(address)
        for slot in range(slots):
            if tokens[slot] >= 0:
                tally[tokens[slot] >> BREAK_BITS] += 1
        at, lengths[number] = write_structure(at, tokens, slots)
    return at - address_of(structure)


@kernel
def _place(documents: Documents, term_numbers: np.ndarray, cursors: np.ndarray, occurrences: np.ndarray) -> None:
    """A stable counting sort, so each term's occurrences come out ascending."""
    term_of, cursor = i32_at(address_of(term_numbers)), i32_at(address_of(cursors))
    out = address_of(occurrences)
    for number in range(len(documents.order)):
        address, slots = _tokens_of(documents, number)
        tokens = i32_at(address)
        for slot in range(slots):
            if tokens[slot] >= 0:
                term = term_of[tokens[slot] >> BREAK_BITS]
                at = cursor[term]
                cursor[term] = at + 1
                i64_at(out)[at] = number << 32 | slot
                prefetch(out + 8 * at + 64)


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
    terms: Strings, starts: np.ndarray, occurrences: np.ndarray, gaps: np.ndarray, scratch: np.ndarray, out: _Streams
) -> tuple[int, int, int]:
    """Return the bytes of the lexicon, the postings and the positions. `gaps` is a view of `occurrences`."""
    lexicon, postings, positions = address_of(out.lexicon), 0, 0
    documents, ends, spare = ints_of(scratch[0]) + 1, ints_of(scratch[1]) + 1, ints_of(scratch[2])
    for number in range(len(starts) - 1):
        term = string_at(terms, number)
        if number % GROUP == 0:
            row = longs_of(out.lexicon_index) + 4 * (number // GROUP)
            row[0], row[1] = sort_key(term[0], term[1]), lexicon - address_of(out.lexicon)
            row[2], row[3] = postings, positions
        own_gaps, cf = ints_of(gaps) + 2 * starts[number], starts[number + 1] - starts[number]
        df, max_tf = _split(longs_of(occurrences) + starts[number], own_gaps, cf, documents, ends)
        postings_bytes = write_postings(bytes_of(out.postings) + postings, documents, ends, df, spare)
        positions_bytes = write_positions(bytes_of(out.positions) + positions, own_gaps, ends, df)
        lexicon = write_term(lexicon, term, (df, cf - df, max_tf, postings_bytes, positions_bytes))
        postings, positions = postings + postings_bytes, positions + positions_bytes
    return lexicon - address_of(out.lexicon), postings, positions


def _number_terms(term_of_word: list[str], word_counts: np.ndarray) -> tuple[Strings, np.ndarray]:
    """The sorted terms that occur, and each word's number among them."""
    occurring = np.flatnonzero(word_counts)
    terms, numbers = distinct(strings_of_words(term_of_word).take(occurring))
    term_numbers = np.zeros(len(term_of_word), np.int32)
    term_numbers[occurring] = numbers
    return terms, term_numbers


def invert(documents: Documents, term_of_word: list[str], workspace: np.ndarray) -> dict[str, np.ndarray]:
    """`workspace` has an int64 for each token. Outputs are sized for the worst case: untouched pages cost nothing."""
    slots, count = int(documents.starts[-1]), len(documents.order)
    word_counts, lengths = np.zeros(len(term_of_word), np.int32), np.empty(count, np.int32)
    structure = np.empty(2 * slots + PADDING, np.uint8)
    structure_bytes = _survey(documents, word_counts, lengths, structure)

    terms, term_numbers = _number_terms(term_of_word, word_counts)
    cf = np.bincount(term_numbers, word_counts, terms.size)[: terms.size].astype(np.int64)
    starts = offsets_of(cf)
    _place(documents, term_numbers, starts.astype(np.int32), workspace)

    out = _Streams(
        np.empty(len(terms.text) + MOST_BYTES_A_TERM * terms.size, np.uint8),
        np.empty((-(-terms.size // GROUP), 4), np.int64),
        np.empty(14 * int(np.minimum(cf, count).sum()) + 4 * terms.size + PADDING, np.uint8),
        np.empty(5 * slots + 3 * terms.size + PADDING, np.uint8),
    )
    scratch = np.empty((3, max(count, BLOCK) + 2), np.int32)
    lexicon_bytes, postings_bytes, positions_bytes = _encode(
        terms, starts, workspace, workspace.view(np.int32), scratch, out
    )
    return {
        "lengths": lengths,
        "structure": structure[:structure_bytes],
        "term_count": np.array([terms.size], np.int64),
        "lexicon": out.lexicon[:lexicon_bytes],
        "lexicon_index": out.lexicon_index,
        "postings": out.postings[:postings_bytes],
        "positions": out.positions[:positions_bytes],
    }
