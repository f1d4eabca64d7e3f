"""An index that stores no text is encoded from its sources.

Each rank reads its share of them, and sends each text to the rank that is to encode it. That rank keeps its texts in
a temporary file, from which they are encoded in the same pieces as stored text would be.
"""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from testbed.api.changes import name_some
from testbed.api.embedding.term_digests import digest_postings, digest_texts
from testbed.errors import UserError
from testbed.formats.documents.reader import DocumentReader
from testbed.machine.world import world
from testbed.storage.docno_directory import DocnoDirectory, send_to_addresses
from testbed.storage.manifest import POSITIONS, Manifest
from testbed.storage.partition import Partition
from testbed.storage.texts import fields_of, join_fields, records_of
from testbed.strings import strings_of


class _Texts(NamedTuple):
    docnos: list[bytes]
    places: np.ndarray
    digests: np.ndarray
    records: np.ndarray  # Each is a document's fields, as bytes.


_NO_TEXTS = _Texts([], np.zeros(0, np.int64), np.zeros(0, np.uint64), np.zeros(0, object))


def _docnos(partition: Partition, documents: np.ndarray) -> list[bytes]:
    return partition.docnos_at(partition.array("docno_ranks")[documents]).tolist()


def _read_share(reader: DocumentReader, folder: Path, manifest: Manifest) -> Iterator[_Texts]:
    for batch in reader.batches(world().rank, world().size, folder):
        world().stop_if_another_failed()
        records = np.array(records_of(batch, whole=True).tolist(), object)
        yield _Texts(batch.docnos, batch.places, digest_texts(batch, manifest.analysis), records)


def _read_in_rounds(reader: DocumentReader, folder: Path, manifest: Manifest, waiting: IO[bytes]) -> Iterator[_Texts]:
    """Yield as many batches on each rank. Ranks cannot meet while they read, so the batches wait in a nameless file."""
    ranks, starts = world(), []
    if ranks.size == 1:
        yield from _read_share(reader, folder, manifest)
        return
    with ranks.local_section(), reader.dealing():
        for texts in _read_share(reader, folder, manifest):
            starts.append(waiting.tell())
            pickle.dump(texts, waiting)
    while ranks.total(len(starts)):
        texts = _NO_TEXTS
        with ranks.local_section():
            if starts:  # The file shrinks from its end, so that no text takes room twice.
                waiting.seek(starts[-1])
                texts = pickle.load(waiting)
                waiting.truncate(starts.pop())
        yield texts


@contextmanager
def spool_texts(
    reader: DocumentReader, pieces: list[tuple[Partition, np.ndarray]], keep: str, folder: Path, manifest: Manifest
) -> Iterator[Callable[[Partition, np.ndarray], list[str]]]:
    """Give a function that returns a piece's texts. `keep` is the value of --duplicates. All ranks call this.

    The sources may have a document as it was before it was replaced. So a text with other terms than the indexed one
    is passed over, unless the index may have been built from counts or weights that were made elsewhere.
    """
    ranks, docnos, digests = world(), list[bytes](), list[int]()
    is_checked, digests_of = manifest.content == POSITIONS, lru_cache(1)(digest_postings)
    others: set[bytes] = set()
    # Each text has its offset and size in the spool, and its place in the sources.
    kept: dict[bytes, tuple[int, int, int]] = {}
    with ExitStack() as held:
        with ranks.local_section():
            spool, waiting = (held.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in range(2))
            for partition, documents in pieces:
                docnos += _docnos(partition, documents)
                digests += digests_of(partition, manifest.analysis)[documents].tolist() if is_checked else []

        def read(docno: bytes) -> bytes:
            spool.seek(kept[docno][0])
            return spool.read(kept[docno][1])

        def offer(number: int, place: int, digest: int, record: bytes) -> None:
            docno, text = docnos[number], join_fields(fields_of(record[:-1])).encode()
            if is_checked and digest != digests[number]:
                others.add(docno)
            elif docno not in kept or keep == ("last" if place > kept[docno][2] else "first"):
                kept[docno] = spool.seek(0, os.SEEK_END), len(text), place
                spool.write(text)
            elif keep not in ("first", "last") and read(docno) != text:
                raise UserError(
                    f"the sources have two texts for {docno.decode()}. Choose with --duplicates first or last."
                )

        directory = DocnoDirectory(strings_of(docnos), np.arange(len(docnos)) + (ranks.rank << 32))
        for found, *columns in _read_in_rounds(reader, folder, manifest, waiting):
            rows = send_to_addresses(directory.find(strings_of(found)), *columns)
            with ranks.local_section():
                for row in zip(*(column.tolist() for column in rows), strict=True):
                    offer(*row)
        if changed := name_some(others - kept.keys()):
            raise UserError(
                f"the sources' text of {changed} is not what {folder} indexed. "
                "Name the files that it was built from, and any that were added."
            )
        if absent := name_some(set(docnos) - kept.keys()):
            raise UserError(f"the sources lack {absent}. Name the files that have them too.")
        yield lambda partition, documents: [read(docno).decode() for docno in _docnos(partition, documents)]
