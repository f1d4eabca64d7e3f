"""The weights of term vectors are quantised for the screen, whose tables have 15 columns.

A count of words is its own column. A list of weights is first made bytes, which are the weights themselves if those are
small and whole. The columns then divide the list's range of bytes evenly.
"""

import numpy as np

from testbed.engine.score.state import TermList
from testbed.native.buffers import Bytes, Ints
from testbed.native.casts import float32, int32, uint16
from testbed.native.jit import helper, inline
from testbed.native.lanes import TABLE
from testbed.storage.postings import LARGE_COUNT
from testbed.storage.weights import weight_of

_MOST_EXACT = 2 * LARGE_COUNT  # Few of such a list's weights are too large for a byte.


@inline
def fit_columns(term: TermList, is_fractional: bool) -> None:
    largest = max(weight_of(term.max_tf), 1e-30)
    term.is_rounded = is_fractional or largest > _MOST_EXACT
    term.byte_scale = LARGE_COUNT / largest if term.is_rounded else 1
    term.column_scale = (TABLE - 1 << 8) // (_byte_of(term.byte_scale, term.max_tf) + 1)


@inline
def _byte_of(scale: float, code: int) -> int:
    return int32(max(min(np.ceil(float32(weight_of(code)) * scale), float32(LARGE_COUNT)), float32(1)))


@inline
def _column_of(scale: int, byte: int) -> int:
    return (uint16(byte * scale) >> 8) + (byte > 0)


@helper
def make_bytes(term: TermList, codes: Ints, count: int, out: Bytes) -> None:
    scale = term.byte_scale
    for at in range(count if term.is_rounded else 0):
        out[at] = _byte_of(scale, codes[at])
    for at in range(0 if term.is_rounded else count):
        out[at] = min(codes[at], LARGE_COUNT)


@helper
def make_columns(term: TermList, counts: Bytes, count: int, out: Bytes) -> None:
    scale = term.column_scale
    for at in range(count):
        out[at] = _column_of(scale, counts[at])


@inline
def column_for(term: TermList, code: int) -> int:
    return _column_of(term.column_scale, _byte_of(term.byte_scale, code)) if term.column_scale else code


@inline
def largest_in_column(term: TermList, column: int) -> float:
    """Return a tf that no posting of that column exceeds."""
    largest = weight_of(term.max_tf)
    if column == TABLE - 1:
        return largest
    if not term.column_scale:
        return min(max(column, 1), largest)
    byte = max((256 * column - 1) // term.column_scale, 1)
    return min(byte / term.byte_scale * (1 + 1e-6 * term.is_rounded), largest)
