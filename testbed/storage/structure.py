"""The starts of sentences, paragraphs and fields are stored once a document, and not with each occurrence.

Each sentence of each document in turn is a varint: its words << 2 | opens a field << 1 | opens a paragraph.
If it opens a field, the field's number follows. A document's length tells where its sentences end.
In the file, these bytes are one Zstandard frame.
"""

from typing import NamedTuple

import numpy as np

from testbed.native.buffers import Bytes, Ints, bytes_of
from testbed.native.jit import helper, kernel
from testbed.storage.bits import read_varint, write_varint
from testbed.storage.tokens import BREAK_MASK
from testbed.text.words import PARAGRAPH, SENTENCE

OPENS_PARAGRAPH, OPENS_FIELD = 1, 2


class Sentences(NamedTuple):
    slots: np.ndarray  # int32. A sentence has a slot for each word, and an empty one first if it opens a field.
    opens: np.ndarray  # These are uint8 flags.
    first: np.ndarray  # int64. Document i has the sentences first[i]:first[i + 1].
    fields: np.ndarray  # int32. There is one for each sentence that opens a field.


@helper
def write_structure(at: Bytes, tokens: Ints, slots: int) -> tuple[Bytes, int]:
    """Write one document's sentences. Return the place after them, and the document's length in words."""
    slot = words = 0
    while slot < slots:
        field = ~tokens[slot]
        opens = OPENS_FIELD if field >= 0 else 0
        first = slot + (field >= 0)
        opens |= OPENS_PARAGRAPH if tokens[first] & BREAK_MASK == PARAGRAPH else 0
        slot = first + 1
        while slot < slots and tokens[slot] >= 0 and tokens[slot] & BREAK_MASK < SENTENCE:
            slot += 1
        at = write_varint(at, (slot - first) << 2 | opens)
        if field >= 0:
            at = write_varint(at, field)
        words += slot - first
    return at, words


@kernel
def _read(structure: np.ndarray, lengths: np.ndarray, low: int, sentences: Sentences) -> int:
    at, count, fields = bytes_of(structure), 0, 0
    for document in range(len(lengths)):
        remaining = lengths[document]
        while remaining > 0:
            code, at = read_varint(at)
            remaining -= code >> 2
            sentences.slots[count], sentences.opens[count] = (code >> 2) + (code >> 1 & 1), code & 3
            count += 1
            if code & OPENS_FIELD:
                sentences.fields[fields], at = read_varint(at)
                fields += 1
        if document < low:
            count = fields = 0
        else:
            sentences.first[document - low + 1] = count
    return fields


def read_sentences(structure: np.ndarray, lengths: np.ndarray, low: int, high: int) -> Sentences:
    """Return the sentences of documents low:high."""
    most = len(structure)
    room = Sentences(
        np.empty(most, np.int32), np.empty(most, np.uint8), np.zeros(high - low + 1, np.int64), np.empty(most, np.int32)
    )
    fields = _read(structure, lengths[:high], low, room)
    return Sentences(room.slots[: room.first[-1]], room.opens[: room.first[-1]], room.first, room.fields[:fields])
