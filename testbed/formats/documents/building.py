"""Batches are made from documents one at a time, and from batches too small to be worth handing on."""

import sys
from collections.abc import Iterable, Iterator

import numpy as np

from testbed.formats.documents.batch import VALUE_ROW, DocumentBatch
from testbed.formats.documents.stream import check_record_size
from testbed.strings import PADDING

RawDocument = tuple[bytes, int, Iterable[tuple[str, bytes]]]  # It has a docno, a place, and (field, text) pieces.

_PIECE_BYTES = 32  # A piece or a document weighs this beside its text, so that empty ones also fill a batch.


def build_batch(documents: Iterable[RawDocument], size: int = sys.maxsize) -> DocumentBatch:
    """Take documents until there are `size` bytes of them."""
    docnos, places, texts, names, first_piece, held = [], [], [], [], [0], 0
    for docno, place, pieces in documents:
        before, held = held, held + _PIECE_BYTES
        for field, text in pieces:
            texts.append(text)
            names.append(field)
            held += len(text) + _PIECE_BYTES
        docnos.append(docno)
        places.append(place)
        first_piece.append(len(texts))
        if held >= size:
            check_record_size(held - before, place)
            break
    fields = {name: number for number, name in enumerate(dict.fromkeys(names))}
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    ends = (lengths + 1).cumsum() - 1
    spans = np.stack([ends - lengths, ends, np.fromiter(map(fields.get, names), np.int64, len(names))], axis=1)
    joined = np.frombuffer(bytearray(b"\n").join([*texts, bytes(PADDING)]), np.uint8)
    return DocumentBatch(joined, spans, np.array(first_piece), list(fields), docnos, 0, np.array(places, np.int64))


PAUSE = build_batch([])  # A reader of pipes gives this very batch before it waits for more.


def build_batches(documents: Iterator[RawDocument], size: int) -> Iterator[DocumentBatch]:
    while (batch := build_batch(documents, size)).docnos:
        yield batch


def _join(batches: list[DocumentBatch]) -> DocumentBatch:
    if len(batches) == 1:
        return batches[0]
    piece_counts = [len(batch.pieces) for batch in batches]
    pieces = np.concatenate([batch.pieces for batch in batches])
    pieces[:, :2] += np.repeat(np.cumsum([0] + [len(batch.text) for batch in batches[:-1]]), piece_counts)[:, None]
    first_piece = np.concatenate([batch.first_piece[1:] for batch in batches])
    first_piece += np.repeat(np.cumsum([0, *piece_counts[:-1]]), [len(batch.docnos) for batch in batches])
    values = np.concatenate([batch.values for batch in batches], dtype=VALUE_ROW)
    firsts = np.cumsum([0] + [len(batch.docnos) for batch in batches[:-1]])
    values["document"] += np.repeat(firsts, [len(batch.values) for batch in batches])
    return batches[-1]._replace(
        values=values,
        text=np.concatenate([batch.text for batch in batches]),
        pieces=pieces,
        first_piece=np.append(0, first_piece),
        docnos=[docno for batch in batches for docno in batch.docnos],
        places=np.concatenate([batch.places for batch in batches]),
    )


def join_small(batches: Iterator[DocumentBatch], batch_bytes: int) -> Iterator[DocumentBatch]:
    """Gather the batches of small files. Later batches must keep the field and value numbers of earlier ones."""
    held: list[DocumentBatch] = []
    size = 0
    for batch in batches:
        large = len(batch.text) >= batch_bytes // 8 or batch.vectors is not None
        if held and (large or size >= batch_bytes // 2):
            yield _join(held)
            held, size = [], 0
        if large:
            yield batch
        else:
            held.append(batch)
            size += len(batch.text) + 1024  # The arrays themselves weigh this much.
    if held:
        yield _join(held)
