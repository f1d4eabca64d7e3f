"""The attributes of a record's own tag, as in <doc id="7" year="2020">, may be values. They are never indexed."""

import re

import numpy as np

from testbed.formats.documents.batch import VALUE_ONLY, DocumentBatch
from testbed.formats.documents.building import build_batch
from testbed.formats.documents.stream import Chunk

_ATTRIBUTE = re.compile(rb"""\s+([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*))""")
_TAG_NAME = re.compile(rb"<[^\s>]*")


def _attributes_at(content: bytearray, at: int, skipped: tuple[str | None, ...]) -> list[tuple[str, bytes]]:
    pieces, found = [], _TAG_NAME.match(content, at)
    while found and (found := _ATTRIBUTE.match(content, found.end())):
        if (name := found[1].decode().lower()) not in skipped:
            pieces.append((name + VALUE_ONLY, found[2] or found[3] or found[4] or b""))
    return pieces


def add_attributes(batch: DocumentBatch, chunk: Chunk, docno_key: str | None) -> DocumentBatch:
    """Give each record of a chunk a piece for each attribute, after its other pieces."""
    skipped = ("url", docno_key or "newid")
    starts = (batch.places - chunk.offset).tolist()
    more = build_batch((b"", 0, _attributes_at(chunk.content, start, skipped)) for start in starts)
    places = np.repeat(batch.first_piece[1:], np.diff(more.first_piece))
    shifts = np.array([len(batch.text), len(batch.text), len(batch.fields)])
    return batch._replace(
        text=np.concatenate([batch.text, more.text]),
        pieces=np.insert(batch.pieces, places, more.pieces + shifts, axis=0),
        first_piece=batch.first_piece + more.first_piece,
        fields=batch.fields + more.fields,
    )
