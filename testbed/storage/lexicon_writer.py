"""This module writes a partition's lexicon. `lexicon.py` gives the layout."""

import numpy as np

from testbed.native.buffers import Bytes, Longs, as_ints, bytes_of, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.storage.bits import distance, write_varint
from testbed.storage.front_coding import GROUP, MOST_HEADER_BYTES, write_string
from testbed.storage.lexicon import COUNT_WIDTHS, COUNTS, VARINT_FORM
from testbed.storage.strings import sort_key, string_at
from testbed.strings import PADDING, Strings

_MOST_COUNT_BYTES = 6 + 5 * COUNTS


@inline
def _write_counts(out: Bytes, counts: Longs) -> Bytes:
    """Write a term's counts in the smallest form that holds them, and return the place after them."""
    values = counts[0] - 1, counts[1] - counts[0], counts[2] - 1, counts[3], counts[4]
    for form in range(VARINT_FORM):
        bits, used, excess = form, 2, 0
        for field in range(COUNTS):
            bits |= values[field] << used
            used += COUNT_WIDTHS[form, field]
            excess |= values[field] >> COUNT_WIDTHS[form, field]
        if not excess:
            as_ints(out)[0] = bits
            return out + (1 << form)
    out = write_varint(out, values[0] << 2 | VARINT_FORM)
    for field in range(1, COUNTS):
        out = write_varint(out, values[field])
    return out


@kernel
def _write(terms: Strings, counts: np.ndarray, lexicon: np.ndarray, keys: np.ndarray, offsets: np.ndarray) -> None:
    start = out = bytes_of(lexicon)
    postings = positions = 0
    for term in range(len(counts)):
        text, length = string_at(terms, term)
        if term % GROUP == 0:
            keys[term // GROUP] = sort_key(text, length)
        own, next_row = longs_of(counts) + COUNTS * term, ints_of(offsets) + 3 * (term // GROUP + 1)
        out = _write_counts(write_string(out, terms, term), own)
        postings, positions = postings + own[3], positions + own[4]
        next_row[0], next_row[1], next_row[2] = distance(start, out), postings, positions


def write_lexicon(terms: Strings, counts: np.ndarray) -> dict[str, np.ndarray]:
    """Return the lexicon's arrays. Each term has a row: df, cf, max tf, and the bytes of its postings and positions."""
    groups, text_bytes = -(-terms.size // GROUP), int(terms.starts[-1])
    lexicon = np.empty(text_bytes + (MOST_HEADER_BYTES + _MOST_COUNT_BYTES) * terms.size + PADDING, np.uint8)
    keys, offsets = np.empty(groups, np.int64), np.zeros((groups + 1, 3), np.int32)
    _write(terms, counts, lexicon, keys, offsets)
    return {
        "lexicon": np.pad(lexicon[: offsets[-1, 0]], (0, 8)),  # Strings are read eight bytes at a time.
        "lexicon_keys": keys,
        "lexicon_offsets": offsets,
        "lexicon_size": np.array([terms.size, text_bytes], np.int64),
    }
