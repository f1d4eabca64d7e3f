"""An index stores each document's title or, with --store-text, all its fields.

    texts        Zstandard frames, each of the records of some consecutive documents
    text_frames  for each frame, and for the end: (first document, offset) as int64

A record is `name FF text FF` for each field, then FE. UTF-8 has neither byte.
"""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from testbed.formats.documents.batch import DocumentBatch
from testbed.native.buffers import bytes_of, copy
from testbed.native.jit import kernel
from testbed.storage.compression import compress, decompress
from testbed.storage.container import Container
from testbed.storage.strings import string_at
from testbed.strings import PADDING, Strings, offsets_of, strings_of

FieldTexts = list[tuple[str, str]]  # Each is a name and a text.

_SEPARATOR, _END = 0xFF, 0xFE
_SEPARATOR_BYTE, _END_BYTE = bytes([_SEPARATOR]), bytes([_END])
_FRAME_BYTES, _FRAME_DOCUMENTS = 1 << 13, 192  # Showing one title decompresses a whole frame, so frames are small.


@kernel
def _write_records(text: np.ndarray, pieces: np.ndarray, first_piece: np.ndarray, names: Strings, out: Strings) -> None:
    at = 0
    for document in range(len(first_piece) - 1):
        for piece in range(first_piece[document], first_piece[document + 1]):
            name = string_at(names, pieces[piece, 2])
            if name[1]:
                for part in (name, (bytes_of(text) + pieces[piece, 0], pieces[piece, 1] - pieces[piece, 0])):
                    copy(bytes_of(out.text) + at, part[0], part[1])
                    out.text[at + part[1]] = _SEPARATOR
                    at += part[1] + 1
        out.text[at] = _END
        at += 1
        out.starts[document + 1] = at


def records_of(batch: DocumentBatch, whole: bool) -> Strings:
    names = strings_of([name.encode() if whole or name == "title" else b"" for name in batch.fields])
    name_bytes = np.diff(names.starts)[batch.pieces[:, 2]]
    size = int((batch.pieces[:, 1] - batch.pieces[:, 0] + name_bytes + 2)[name_bytes > 0].sum()) + len(batch.docnos)
    records = Strings(np.empty(size + PADDING, np.uint8), np.zeros(len(batch.docnos) + 1, np.int64))
    _write_records(batch.text, batch.pieces, batch.first_piece, names, records)
    return records


def write_texts(records: Strings) -> dict[str, np.ndarray]:
    # A frame ends where the running cost passes a multiple of its size. A short record costs a share of the frame.
    costs = offsets_of(np.maximum(np.diff(records.starts), _FRAME_BYTES // _FRAME_DOCUMENTS))
    firsts = np.array(sorted({*np.searchsorted(costs, np.arange(0, costs[-1], _FRAME_BYTES)).tolist(), records.size}))
    frames = [compress(records.text[start:end].data) for start, end in pairwise(records.starts[firsts])]
    return {
        "texts": np.frombuffer(b"".join(frames), np.uint8),
        "text_frames": np.stack([firsts, offsets_of(np.array(list(map(len, frames))))], axis=1),
    }


def read_records(container: Container, low: int, high: int) -> Strings:
    """Return the records of documents low:high."""
    frames = container["text_frames"]
    first, end = (np.searchsorted(frames[:, 0], [low + 1, high]) - [1, 0]).tolist()
    cuts = pairwise(frames[first : end + 1, 1].tolist())
    parts = [decompress(container.read("texts", start, stop)) for start, stop in cuts]
    text = np.frombuffer(bytearray().join([*parts, bytes(PADDING)]), np.uint8)
    starts = np.append(0, np.flatnonzero(text == _END) + 1)
    return Strings(text, starts).between(low - frames[first, 0], high - frames[first, 0])


def fields_of(record: bytes) -> FieldTexts:
    """Return a record's fields, the title first."""
    parts = map(bytes.decode, record.split(_SEPARATOR_BYTE)[:-1])
    fields = list(zip(parts, parts, strict=True))
    return sorted(fields, key=lambda field: field[0] != "title") if len(fields) > 1 else fields


def join_fields(fields: FieldTexts) -> str:
    return "\n\n".join([text for _, text in fields if text])


def read_fields(container: Container, frames: np.ndarray, documents: list[int]) -> Iterator[FieldTexts]:
    """Yield the fields of each of these ascending documents. A frame is decompressed once for all that it holds."""
    firsts, offsets = frames[:, 0].data, frames[:, 1].data
    first = end = 0
    for document in documents:
        if document >= end:
            frame = bisect(firsts, document) - 1
            first, end = firsts[frame], firsts[frame + 1]
            records = decompress(container.read("texts", offsets[frame], offsets[frame + 1])).split(_END_BYTE)
        yield fields_of(records[document - first])
