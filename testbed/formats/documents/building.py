"""Making batches: from documents one at a time, and from batches too small to be worth handing on."""

from collections.abc import Iterable, Iterator

import numpy as np

from testbed.formats.documents.batch import DocumentBatch
from testbed.strings import PADDING

Document = tuple[bytes, int, Iterable[tuple[str, bytes]]]  # its docno, its place, and its (field, text) pieces

_PIECE_BYTES = 32  # what a piece or a document weighs beside its text, so that empty ones also fill a batch


class BatchBuilder:
    def __init__(self) -> None:
        self._texts: list[bytes] = []
        self._field_numbers: list[int] = []
        self._fields: dict[str, int] = {}
        self._docnos: list[bytes] = []
        self._places: list[int] = []
        self._first_piece: list[int] = []
        self.size = 0

    def start(self, docno: bytes, place: int) -> None:
        self._docnos.append(docno)
        self._places.append(place)
        self._first_piece.append(len(self._texts))
        self.size += _PIECE_BYTES

    def add(self, field: str, text: bytes) -> None:
        self._texts.append(text)
        self._field_numbers.append(self._fields.setdefault(field, len(self._fields)))
        self.size += len(text) + _PIECE_BYTES

    def finish(self) -> DocumentBatch:
        first_piece = np.array([*self._first_piece, len(self._texts)], np.int64)
        return assemble(self._texts, self._field_numbers, first_piece, list(self._fields), self._docnos, self._places)


def assemble(
    texts: list[bytes],
    field_numbers: list[int],
    first_piece: np.ndarray,
    fields: list[str],
    docnos: list[bytes],
    places: list[int],
) -> DocumentBatch:
    """Make a batch from the text and the field number of each piece."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    pieces = np.empty((len(lengths), 3), np.int64)
    pieces[:, 1] = (lengths + 1).cumsum() - 1
    pieces[:, 0] = pieces[:, 1] - lengths
    pieces[:, 2] = field_numbers
    text = np.frombuffer(bytearray(b"\n").join([*texts, bytes(PADDING)]), np.uint8)
    return DocumentBatch(text, pieces, first_piece, fields, docnos, 0, np.array(places, np.int64))


def build_batches(documents: Iterable[Document], size: int) -> Iterator[DocumentBatch]:
    builder = BatchBuilder()
    for docno, place, pieces in documents:
        builder.start(docno, place)
        for field, text in pieces:
            builder.add(field, text)
        if builder.size >= size:
            yield builder.finish()
            builder = BatchBuilder()
    yield builder.finish()


def _join(batches: list[DocumentBatch]) -> DocumentBatch:
    if len(batches) == 1:
        return batches[0]
    piece_counts = [len(batch.pieces) for batch in batches]
    pieces = np.concatenate([batch.pieces for batch in batches])
    pieces[:, :2] += np.repeat(np.cumsum([0] + [len(batch.text) for batch in batches[:-1]]), piece_counts)[:, None]
    first_piece = np.concatenate([batch.first_piece[1:] for batch in batches])
    first_piece += np.repeat(np.cumsum([0, *piece_counts[:-1]]), [len(batch.docnos) for batch in batches])
    return batches[-1]._replace(
        text=np.concatenate([batch.text for batch in batches]),
        pieces=pieces,
        first_piece=np.append(0, first_piece),
        docnos=[docno for batch in batches for docno in batch.docnos],
        places=np.concatenate([batch.places for batch in batches]),
    )


def join_small(batches: Iterator[DocumentBatch], batch_bytes: int) -> Iterator[DocumentBatch]:
    """Gather the batches of small files. Later batches must keep the field numbers of earlier ones."""
    held: list[DocumentBatch] = []
    size = 0
    for batch in batches:
        large = len(batch.text) >= batch_bytes // 8
        if held and (large or size >= batch_bytes // 2):
            yield _join(held)
            held, size = [], 0
        if large:
            yield batch
        else:
            held.append(batch)
            size += len(batch.text) + 1024  # the arrays' own weight
    if held:
        yield _join(held)
