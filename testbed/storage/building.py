"""Documents are read into new partitions. Each rank reads its own share, and the ranks communicate only at the end."""

import re
import tempfile
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from testbed.errors import UserError
from testbed.formats.documents.reader import DocumentReader
from testbed.machine.progress import progress
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.storage.buffer import DocumentBuffer
from testbed.storage.deletion import delete_documents
from testbed.storage.duplicates import DocnoLog
from testbed.storage.manifest import POSITIONS, REBUILD, Manifest, PartitionRecord
from testbed.storage.merging import merge
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction
from testbed.storage.vector_buffer import VectorBuffer
from testbed.text.stemmer_releases import check_stemming

_OVERHEAD = 300 << 20  # Python, Numba, MPI and the batch being read take this much.
_SMALLEST_BUDGET = 1 << 16


class Built(NamedTuple):
    partitions: list[PartitionRecord]  # These are the partitions of all ranks.
    empty: int  # This many documents have no words.
    dropped: int  # This many were dropped by --duplicates.


def budget_of(memory: str | int) -> int:
    """Return how much buffers may take of a rank's memory, which is given in bytes or as 512M or 2G."""
    size = re.fullmatch(r"(\d+\.?\d*)\s*([KMGT]?)(?:I?B)?", str(memory).strip().upper())
    if not size or (not size[2] and float(size[1]) < _SMALLEST_BUDGET):  # A bare 512 is not meant as bytes.
        raise UserError(f"cannot read --memory {memory}; write it as 512M or 2G")
    total = int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " "))
    return max(total - _OVERHEAD, total // 8, _SMALLEST_BUDGET)


def _read_share(
    change: Transaction,
    reader: DocumentReader,
    manifest: Manifest,
    budget: int,
    docno_log: DocnoLog,
    stopwatch: Stopwatch,
) -> tuple[list[PartitionRecord], int]:
    ranks, buffer = world(), DocumentBuffer(budget, manifest.content == POSITIONS)
    written: list[PartitionRecord] = []
    origins: list[np.ndarray] = []
    empty = 0

    def flush() -> None:
        docnos = buffer.docnos
        record, order = buffer.write(change.new_file(".h5"), manifest.analysis)
        sources, places = np.concatenate(origins, axis=1)
        docno_log.note(docnos, sources, places, order)
        written.append(record)
        origins.clear()
        stopwatch.lap("invert")

    with progress("Indexing", "B") as show:
        for batch in reader.batches(ranks.rank, ranks.size, change.folder):
            ranks.stop_if_another_failed()
            stopwatch.lap("read")
            if batch.vectors and not isinstance(buffer, VectorBuffer):  # A reader's batches are all of one kind.
                buffer = VectorBuffer(budget)
            empty += buffer.add(batch, manifest.analysis, manifest.store_text)
            stopwatch.lap("scan")
            origins.append(np.stack([np.full(len(batch.places), batch.source), batch.places]))
            if buffer.docnos and buffer.cost >= buffer.budget:
                flush()
            show(reader.bytes_done, reader.total_bytes)
        if buffer.docnos:
            flush()
    return written, empty


def check_keep(keep: str) -> str:
    if keep not in ("error", "first", "last"):
        raise UserError(f"--duplicates is error, first or last, not {keep!r}")
    return keep


def describe_repeat(reader: DocumentReader, docno: str, *places: tuple[int, int]) -> str:
    """Say where two documents with one docno are, given the source and the place of each. All ranks call this."""
    if path := world().on_root(lambda: reader.file_given_twice(*(place for _, place in places))):
        return f"the file {path} is given twice, and so is its docno {docno}. Give it once, or use --duplicates first."
    one, other = world().on_root(lambda: [reader.describe(*place) for place in places])
    where = f"twice at {one}" if one == other else f"at {one} and again at {other}"
    return (
        f"the docno {docno} is {where}. If these are different documents, name the key that "
        "tells them apart with --docno. Otherwise keep one with --duplicates first or last."
    )


def build_partitions(
    change: Transaction, reader: DocumentReader, manifest: Manifest, budget: int, keep: str, stopwatch: Stopwatch
) -> Built:
    """Write every rank's share of the documents, without repeated docnos. `keep` is the value of --duplicates."""
    check_keep(keep)
    ranks = world()

    def describe(first: np.void, second: np.void) -> str:
        record = ranks.least([written[first["partition"]]] if ranks.rank == first["rank"] else [])[0]
        [docno] = Partition(change.folder, record).docnos_between(first["document"], first["document"] + 1).decode()
        return describe_repeat(reader, docno, *((int(at["source"]), int(at["place"])) for at in (first, second)))

    stemming = ranks.on_root(lambda: manifest.with_stemming().stemming)
    with ExitStack() as held:
        with ranks.local_section(), reader.dealing():
            check_stemming(manifest.analysis.stem, stemming, change.folder, REBUILD)  # Nodes may differ.
            docno_log = DocnoLog(held.enter_context(tempfile.TemporaryFile(dir=change.folder)))
            written, empty = _read_share(change, reader, manifest, budget, docno_log, stopwatch)
        stopwatch.lap("wait")
        to_drop = docno_log.find_repeats(keep, describe)
    with ranks.local_section():
        thinned = [
            delete_documents(change, record, to_drop["document"][to_drop["partition"] == number])
            for number, record in enumerate(written)
        ]
        share = [(number, 0, record.stored) for number, record in enumerate(thinned) if record.deleted]
        written = [record for record in thinned if not record.deleted] + merge(change, thinned, share, budget)
    stopwatch.lap("duplicates")
    empty, dropped = ranks.sum(np.array([empty, len(to_drop)])).tolist()
    return Built([record for records in ranks.allgather(written) for record in records], empty, dropped)
