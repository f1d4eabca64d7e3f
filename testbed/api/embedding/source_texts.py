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
from testbed.storage.partition import Partition
from testbed.storage.texts import fields_of, join_fields, records_of


def _docnos(partition: Partition, documents: np.ndarray) -> list[bytes]:
    return partition.docnos_at(partition.array("docno_ranks")[documents]).tolist()


@contextmanager
def spool_texts(
    reader: DocumentReader, pieces: list[tuple[Partition, np.ndarray]], keep: str, folder: Path
) -> Iterator[Callable[[Partition, np.ndarray], list[str]]]:
    """Give a function that returns a piece's texts. `keep` is the value of --duplicates."""
    wanted = {docno for piece in pieces for docno in _docnos(*piece)}
    places: dict[bytes, tuple[int, int]] = {}
    with tempfile.TemporaryFile(dir=folder) as spool:

        def read(docno: bytes) -> bytes:
            spool.seek(places[docno][0])
            return spool.read(places[docno][1])

        for batch in reader.batches(0, 1):
            world().stop_if_another_failed()
            records = records_of(batch, whole=True)
            for at in [at for at, docno in enumerate(batch.docnos) if docno in wanted]:
                docno, text = batch.docnos[at], join_fields(fields_of(records.at(at)[:-1])).encode()
                if docno not in places or keep == "last":
                    places[docno] = spool.seek(0, os.SEEK_END), len(text)
                    spool.write(text)
                elif keep != "first" and read(docno) != text:
                    raise UserError(
                        f"the sources have two texts for {docno.decode()}. Choose with --duplicates first or last."
                    )
        if absent := sorted(wanted - places.keys()):
            raise UserError(
                f"the sources lack {some_of(map(bytes.decode, absent))}. Name the files that have them too."
            )
        yield lambda partition, documents: [read(docno).decode() for docno in _docnos(partition, documents)]
