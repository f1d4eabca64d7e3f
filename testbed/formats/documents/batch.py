"""Every format of documents is read into batches."""

from typing import NamedTuple

import numpy as np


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
