"""A partition's dense vectors are in files of their own, each of which covers a span of its documents.

    present  whether each document has a vector                                  bool
    vectors  a row for each document                                             float32
    centre   the mean of the vectors                                             float32
    codes    128 + round((vector - centre) / scale), by tile of 64 documents,
             then by four dimensions, then by document                           uint8
    terms    for each tile: 64 scales, 64 norms of scale × code, and 64 norms
             of what the codes leave out; the norms are rounded up               float32

Search reads the codes, which are a quarter of the bytes, and then the vectors of only the few that could be results.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from testbed.storage.container import Container, write_container
from testbed.storage.manifest import PartitionRecord, VectorRecord

if TYPE_CHECKING:
    from testbed.storage.partition import Partition
    from testbed.storage.transaction import Transaction

TILE = 64
MOST_DIMENSIONS = 1 << 16  # A sum of so many products of bytes fits in 32 bits.
_FILE_BYTES = 1 << 26  # A file's vectors take no more, since it is made in memory. Stored spans depend on this.
_TILES_AT_ONCE = 4  # Their float64 copies stay in the processor's cache.
_LEAST_SCALE, _LEAST_NORM = 1e-30, 1e-35  # These keep the screen's arithmetic clear of subnormal numbers.


class VectorFile:
    def __init__(self, folder: Path, record: VectorRecord) -> None:
        self.low, self.high, self.missing = record.low, record.high, record.missing
        self.container = Container(folder, record.seal)


class Span(NamedTuple):
    """Documents low:high of the partition with this number have their vectors in one file, if any has one."""

    partition: int
    low: int
    high: int
    missing: int  # This many of them have none, deleted ones included.


def list_spans(records: Sequence[PartitionRecord], dimensions: int) -> list[Span]:
    step, spans = max(_FILE_BYTES // (4 * TILE * dimensions), 1) * TILE, []
    for number, record in enumerate(records):
        missing = {file.low: file.missing for file in record.vectors}
        for low in range(0, record.stored, step):
            high = min(low + step, record.stored)
            spans.append(Span(number, low, high, missing.get(low, high - low)))
    return spans


def quantise(vectors: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes and the terms."""
    tiles, dimensions = -(-len(vectors) // TILE), vectors.shape[1]
    codes, terms = np.zeros((tiles * TILE, -(-dimensions // 4) * 4), np.int8), np.zeros((3, tiles * TILE), np.float32)
    for start in range(0, len(vectors), _TILES_AT_ONCE * TILE):
        rows = slice(start, min(start + _TILES_AT_ONCE * TILE, len(vectors)))
        rest = vectors[rows].astype(np.float64) - centre
        terms[0, rows] = np.maximum(np.abs(rest).max(axis=1) / 127, _LEAST_SCALE)
        codes[rows, :dimensions] = np.rint(rest / terms[0, rows, None])
        coded = codes[rows, :dimensions] * terms[0, rows, None].astype(np.float64)
        for row, part in ((1, coded), (2, rest - coded)):
            terms[row, rows] = np.sqrt(np.vecdot(part, part)) * (1 + 1e-6) + _LEAST_NORM
    tiled = (codes.view(np.uint8) ^ 128).view(np.uint32).reshape(tiles, TILE, -1).swapaxes(1, 2).copy()
    return tiled.view(np.uint8), terms.reshape(3, tiles, TILE).swapaxes(0, 1).copy()


def write_vectors(change: "Transaction", low: int, vectors: np.ndarray, present: np.ndarray) -> VectorRecord:
    """Write the file of a span of documents, of which at least one has a vector. The others' rows are zero."""
    centre = (vectors.sum(axis=0, dtype=np.float64) / present.sum()).astype(np.float32)
    codes, terms = quantise(vectors, centre)
    arrays = {"present": present, "vectors": vectors, "centre": centre, "codes": codes, "terms": terms}
    seal = write_container(change.new_file(".vectors"), arrays, {})
    return VectorRecord(seal, low, low + len(vectors), int((~present).sum()))


def lacks_vector(segment: tuple["Partition", int, int]) -> np.ndarray:
    """Return whether each of a partition's documents low:high is live and has no vector."""
    partition, low, high = segment
    present = np.zeros(high - low, bool)
    for file in partition.vector_files:
        if (start := max(low, file.low)) < (end := min(high, file.high)):
            own = file.container["present"][start - file.low : end - file.low] if file.missing else True
            present[start - low : end - low] = own
    return partition.live[low:high] & ~present


def copy_vectors(files: Sequence[VectorFile], documents: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Copy the vector of each of a partition's documents into its row, and return which had one. -1 has none."""
    present = np.zeros(len(documents), bool)
    for file in files:
        if len(places := np.flatnonzero((file.low <= documents) & (documents < file.high))):
            rows = documents[places] - file.low
            vectors[places] = file.container.read_rows("vectors", rows)
            present[places] = file.container["present"][rows]
    return present


def carry_vectors(change: "Transaction", merged: "Partition", sources: Sequence["Partition"]) -> PartitionRecord:
    """Give a new partition the vectors that its documents had in the partitions from which it was merged."""
    dimensions, files = len(sources[0].vector_files[0].container["centre"]), []
    for _, low, high, _ in list_spans([merged.record], dimensions):
        docnos = merged.docnos_between(low, high)
        vectors, present = np.zeros((high - low, dimensions), np.float32), np.zeros(high - low, bool)
        for source in sources:
            present |= copy_vectors(source.vector_files, source.find(docnos), vectors)
        if present.any():
            files.append(write_vectors(change, low, vectors, present))
    return merged.record._replace(vectors=tuple(files))


def is_sound(file: VectorFile, dimensions: int) -> bool:
    """Verify a file's bytes, and return whether its codes are those of its vectors."""
    arrays = file.container
    arrays.verify_all()
    if arrays["vectors"].shape != (file.high - file.low, dimensions) or (~arrays["present"]).sum() != file.missing:
        return False
    codes, terms = quantise(arrays["vectors"], arrays["centre"])
    return np.array_equal(codes, arrays["codes"]) and np.allclose(terms, arrays["terms"], rtol=5e-7, atol=0)
