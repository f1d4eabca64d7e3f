"""An index that stores no text is encoded from its sources.

Reading is far quicker than encoding. So each rank reads all of them, and keeps its own documents' texts in a
temporary file, from which they are encoded in the same pieces as stored text would be.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from testbed.errors import UserError, some_of
from testbed.formats.documents.reader import DocumentReader
from testbed.machine.world import world
from testbed.storage.manifest import POSITIONS, Manifest
from testbed.storage.partition import Partition
from testbed.storage.texts import fields_of, join_fields, records_of
from testbed.text.words import find_words


def _docnos(partition: Partition, documents: np.ndarray) -> list[bytes]:
    return partition.docnos_at(partition.array("docno_ranks")[documents]).tolist()


@contextmanager
def spool_texts(
    reader: DocumentReader, pieces: list[tuple[Partition, np.ndarray]], keep: str, folder: Path, manifest: Manifest
) -> Iterator[Callable[[Partition, np.ndarray], list[str]]]:
    """Give a function that returns a piece's texts. `keep` is the value of --duplicates.

    The sources may have a document as it was before it was replaced. So a text of another length than the indexed one
    is passed over, unless the index may have been built from counts or weights that were made elsewhere.
    """
    wanted: dict[bytes, int] = {}
    for partition, documents in pieces:
        wanted |= zip(_docnos(partition, documents), partition.array("lengths")[documents].tolist(), strict=True)
    others: set[bytes] = set()
    places: dict[bytes, tuple[int, int]] = {}
    with tempfile.TemporaryFile(dir=folder) as spool:

        def read(docno: bytes) -> bytes:
            spool.seek(places[docno][0])
            return spool.read(places[docno][1])

        for batch in reader.batches(0, 1):
            world().stop_if_another_failed()
            records = records_of(batch, whole=True)
            words = find_words(batch.text, batch.pieces, manifest.analysis.legacy)
            lengths = np.diff(words.first_word[batch.first_piece])
            for at in [at for at, docno in enumerate(batch.docnos) if docno in wanted]:
                docno, text = batch.docnos[at], join_fields(fields_of(records.at(at)[:-1])).encode()
                if manifest.content == POSITIONS and lengths[at] != wanted[docno]:
                    others.add(docno)
                elif docno not in places or keep == "last":
                    places[docno] = spool.seek(0, os.SEEK_END), len(text)
                    spool.write(text)
                elif keep != "first" and read(docno) != text:
                    raise UserError(
                        f"the sources have two texts for {docno.decode()}. Choose with --duplicates first or last."
                    )
        if changed := sorted(others - places.keys()):
            raise UserError(
                f"the sources' text of {some_of(map(bytes.decode, changed))} is not what {folder} indexed. "
                "Name the files that it was built from, and any that were added."
            )
        if absent := sorted(wanted.keys() - places.keys()):
            raise UserError(
                f"the sources lack {some_of(map(bytes.decode, absent))}. Name the files that have them too."
            )
        yield lambda partition, documents: [read(docno).decode() for docno in _docnos(partition, documents)]
