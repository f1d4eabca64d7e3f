"""Vectors may come from an encoder. Each rank takes some pieces of the collection, and saves each as a checkpoint.

A checkpoint is named after the encoder and the documents, so any later job finds it, with any number of ranks. It holds
the XXH3 of its texts, their float32 vectors, and the XXH3 of both. A job whose sources have other texts makes it again.
Neighbouring documents are of like length, so a piece needs little padding.

An encoder's last bits depend on its batch. With all-MiniLM-L6-v2 on 141 documents of NFCorpus, no component differed by
more than 2e-7 between `embed`, a later replacement, and sentence-transformers on single texts.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from testbed.api.embedding.source_texts import spool_texts
from testbed.api.writing import Reading, open_sources
from testbed.errors import UserError, count_noun, notes
from testbed.formats.documents.listing import list_once
from testbed.learning.encoders import Encoder
from testbed.machine.cores import threads_of_rank
from testbed.machine.parcels import own_slice
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.storage.checkpoints import CHECKPOINTS, checkpoint_path
from testbed.storage.dense_vectors import Span, lacks_vector
from testbed.storage.manifest import Embedding, Manifest
from testbed.storage.partition import Partition
from testbed.storage.texts import join_fields

_PIECE = 64  # A kill loses no more than this many documents' work on each rank.
_FIRST_NOTE, _LONGEST_SILENCE = 5, 300  # A log gets progress lines at intervals that grow between these seconds.
_ReadTexts = Callable[[Partition, np.ndarray], list[str]]


def _stored_texts(partition: Partition, documents: np.ndarray) -> list[str]:
    return list(map(join_fields, partition.stored_fields(documents.tolist())))


def _digest(texts: list[str]) -> bytes:
    return xxh3_64_digest(ascii(texts).encode())


class EncodedVectors:
    def __init__(self, path: Path, manifest: Manifest, embedding: Embedding) -> None:
        self._path, self._manifest, self._embedding = path, manifest, embedding

    def _checkpoint(self, partition: Partition, documents: np.ndarray) -> Path:
        key = self._embedding.weights, self._embedding.document_prompt, documents.tolist()
        return checkpoint_path(self._path, xxh3_128_hexdigest(ascii(key).encode()), partition.record.seal.file)

    def _read_checkpoint(self, partition: Partition, documents: np.ndarray) -> bytes:
        """Return the digest of the piece's texts and then its vectors, or nothing unless it was saved whole."""
        with suppress(FileNotFoundError):
            content = self._checkpoint(partition, documents).read_bytes()
            if xxh3_64_digest(content[:-8]) == content[-8:]:
                return content[:-8]
        return b""

    def _is_saved(self, read: _ReadTexts, partition: Partition, documents: np.ndarray) -> bool:
        content = self._read_checkpoint(partition, documents)
        return bool(content) and content.startswith(_digest(read(partition, documents)))

    @staticmethod
    def _piece(partition: Partition, low: int, span: Span) -> np.ndarray:
        return low + np.flatnonzero(lacks_vector((partition, low, min(low + _PIECE, span.high))))

    def _own_pieces(self, spans: list[Span]) -> Iterator[tuple[Partition, np.ndarray]]:
        """Yield an even share of the pieces, from as few partitions as can be."""
        size, counts = world().size, Counter[int]()
        for span in spans:
            counts[span.partition] += len(range(span.low, span.high, _PIECE))
        own, before = own_slice(counts.total()), 0
        for number, some in groupby(spans, lambda span: span.partition):
            start, stop, before = max(own.start - before, 0), own.stop - before, before + counts[number]
            if start < min(stop, counts[number]):
                partition = Partition(self._path, self._manifest.partitions[number])
                pieces = [(low, span) for span in some for low in range(span.low, span.high, _PIECE)]
                # Later pieces have longer documents, so they are ordered by turns that go back and forth.
                order = sorted(range(len(pieces)), key=lambda at: min(at % (2 * size), ~at % (2 * size)))
                for at in sorted(order[start:stop]):
                    if len(documents := self._piece(partition, *pieces[at])):
                        yield partition, documents

    def encode(self, spans: list[Span], sources: Any, reading: Reading, batch_size: int) -> None:
        """Make a checkpoint of every piece that has none. All ranks call this."""
        ranks, threads = world(), threads_of_rank()
        with ranks.local_section():
            pieces = list(self._own_pieces(spans))
        if not (lacking := ranks.total(sum(len(documents) for _, documents in pieces))):
            return
        if sources is None and not self._manifest.store_text:
            raise UserError(
                f"{self._path} does not store its documents' text. Name the files that it was built from, as in "
                f"`testbed embed {self._path} SOURCE... --encoder NAME` (sources= in Python)."
            )
        with ExitStack() as held:
            read: _ReadTexts = _stored_texts
            if sources is not None:
                reader = open_sources(list_once(sources), self._manifest.fields, reading, self._manifest)
                read = held.enter_context(spool_texts(reader, pieces, reading.duplicates, self._path, self._manifest))
            with ranks.local_section():
                left = [piece for piece in pieces if not self._is_saved(read, *piece)]
            total = ranks.total(own := sum(len(documents) for _, documents in left))
            if ranks.rank == 0:
                resumed = f", after {lacking - total:,} that an earlier job saved" * (total < lacking)
                notes.info(f"Encoding {count_noun(total, 'document')}{resumed}.")
            with ranks.local_section():
                if left:
                    encode = partial(Encoder(self._embedding).encode_documents, batch_size=batch_size, threads=threads)
                    self._encode_pieces(left, read, encode, total / own, total)

    def _encode_pieces(
        self, pieces: list[Any], read: _ReadTexts, encode: Callable[[list[str]], np.ndarray], scale: float, total: int
    ) -> None:
        """The first rank shows progress, and takes the others to be as far on as it is."""
        (self._path / CHECKPOINTS).mkdir(0o700, exist_ok=True)  # Vectors tell much of the text.
        done, started, due = 0, monotonic(), float(_FIRST_NOTE)
        with progress("Encoding", " documents") as show:
            for partition, documents in pieces:
                world().stop_if_another_failed()
                texts = read(partition, documents)
                content = _digest(texts) + encode(texts).astype("<f4").tobytes()
                self._checkpoint(partition, documents).write_bytes(content + xxh3_64_digest(content))
                show(round(scale * (done := done + len(documents))), total)
                if (spent := monotonic() - started) > due and world().rank == 0 and not sys.stderr.isatty():
                    notes.info(f"Encoded {scale * done / total:.0%} of {total:,}.")
                    due = spent + min(spent, _LONGEST_SILENCE)

    def vectors_for(self, partition: Partition, span: Span) -> tuple[np.ndarray, np.ndarray]:
        """Return the span's documents that were encoded, and their vectors."""
        pieces = [self._piece(partition, low, span) for low in range(span.low, span.high, _PIECE)]
        parts = [np.zeros((0, self._embedding.dimensions), np.float32)]
        for documents in filter(len, pieces):
            if not (content := self._read_checkpoint(partition, documents)):
                raise UserError(f"a file in {self._path / CHECKPOINTS} is lost or damaged. Run the command again.")
            parts.append(np.frombuffer(content, "<f4", offset=8).reshape(len(documents), -1))
        return np.concatenate(pieces), np.concatenate(parts)
