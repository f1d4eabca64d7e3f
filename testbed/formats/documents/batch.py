"""What every document format turns into."""

from typing import NamedTuple

import numpy as np


class DocumentBatch(NamedTuple):
    """A few megabytes of documents, as arrays. A piece is an unbroken stretch of one field.

    The text is valid UTF-8 without markup, but with its lines and indents, from which paragraphs are found;
    markup that starts a paragraph has become a blank line. At least 64 readable bytes follow the last piece.
    """

    text: np.ndarray  # uint8, writable, contiguous
    pieces: np.ndarray  # int64 rows of (start, end, index into fields), in reading order
    first_piece: np.ndarray  # int64; document i has pieces first_piece[i]:first_piece[i + 1]
    fields: list[str]  # lower case; the title is "title" and the body "text"
    docnos: list[bytes]
    source: int  # which source, counted alike on every rank, in input order
    places: np.ndarray  # int64; where each document starts in its source, ascending
