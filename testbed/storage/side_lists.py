"""A term's side list counts its occurrences outside the partition's main field, as in titles.

It follows the term's postings, and a term with no such occurrence has none:

    the number of its documents     uint8 if the term's df is below 256, or else uint32
    those documents and counts      as any postings are

Most postings have no entry here, so their field is known without reading a position.
"""

import numpy as np

from testbed.native.buffers import Buffer, Bytes, Ints, as_ints, copy
from testbed.native.jit import helper, inline
from testbed.storage.postings import PostingCursor, list_bytes, rewind
from testbed.storage.postings_writer import write_postings

_LEAST_SHARE = 0.75  # With less of its text in the main field than this, a partition has no side lists,
_FEW_WORDS = 1 << 20  # unless it has no more words than this.


def choose_main_field(sizes: np.ndarray) -> int:
    """Return the largest field, or -1 if side lists would take too much space."""
    total = sizes.sum()
    return int(sizes.argmax()) if len(sizes) and (total <= _FEW_WORDS or sizes.max() >= _LEAST_SHARE * total) else -1


@inline
def _count_bytes(df: int) -> int:
    return 1 if df < 256 else 4


@helper
def write_side_list(out: Bytes, df: int, documents: Ints, ends: Ints, size: int, scratch: Ints) -> int:
    """Return the bytes written. `df` is the term's, and the rest is as for `write_postings`."""
    if not size:
        return 0
    as_ints(out)[0] = size
    return _count_bytes(df) + write_postings(out + _count_bytes(df), documents, ends, size, scratch)


@helper
def open_side_list(term: Buffer[PostingCursor], out: Buffer[PostingCursor]) -> None:
    """Open a cursor on the side list of a term that the segment has. Its df is zero if there is none."""
    copy(out, term, 1)
    side = out[0]
    end, df = list_bytes(side), side.df
    if end == side.postings_bytes:
        side.df = 0
    else:
        side.df = side.postings[end] if _count_bytes(df) == 1 else as_ints(side.postings + end)[0]
        side.postings += end + _count_bytes(df)
        rewind(side)
