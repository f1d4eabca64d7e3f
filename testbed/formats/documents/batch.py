"""Every format of documents is read into batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

VALUE_ONLY = " (value)"  # A format adds this to the name of a field that may be a value, but is no text.
VALUE_ROW = np.dtype([("document", np.int32), ("name", np.int32), ("number", np.float64), ("is_date", bool)])


class TermVectors(NamedTuple):
    """It has the documents' terms and weights, end to end. A term is text[start:end], and no weight is zero."""

    text: np.ndarray
    starts: np.ndarray  # These two are int32.
    ends: np.ndarray
    weights: np.ndarray  # These are float32.
    sizes: np.ndarray  # Each document has this many terms,
    lengths: np.ndarray  # and this float32 length.


class DocumentBatch(NamedTuple):
    """A batch holds a few megabytes of documents as arrays. A piece is an unbroken stretch of one field.

    The text is valid UTF-8 without markup, but with its lines and indents, from which paragraphs are found;
    markup that starts a paragraph has become a blank line. At least 64 readable bytes follow the last piece.
    """

    text: np.ndarray  # The bytes are writable and contiguous.
    pieces: np.ndarray  # Each int64 row is (start, end, index into fields). They are in reading order.
    first_piece: np.ndarray  # Document i has the pieces first_piece[i]:first_piece[i + 1].
    fields: list[str]  # Names are in lower case. The title is "title" and the body is "text".
    docnos: list[bytes]
    source: int  # Every rank numbers the sources alike, in input order.
    places: np.ndarray  # These ascending int64 tell where each document starts in its source.
    values: np.ndarray = np.zeros(0, VALUE_ROW)  # The reader finds these in the pieces that a format gives.
    value_names: Sequence[str] = ()
    vectors: TermVectors | None = None  # If there are any, they are indexed and the pieces are only stored.

    def with_pieces(self, kept: np.ndarray) -> "DocumentBatch":
        """Return the batch with only the pieces that are marked."""
        return self._replace(pieces=self.pieces[kept], first_piece=np.append(0, kept.cumsum())[self.first_piece])
