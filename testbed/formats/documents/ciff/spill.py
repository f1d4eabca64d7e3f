"""CIFF lists postings by term, and partitions divide them by document. They are sorted anew on disk."""

from collections.abc import Iterator
from itertools import pairwise
from typing import IO

import numpy as np

_BUCKET, _MOST_BUCKETS = 1 << 11, 1 << 16  # NumPy sorts keys of 16 bits by radix.
_ROW_BYTES = 12


class Spill:
    """Each row is three int32, of which the first is a document. Runs of rows are written in buckets of documents."""

    def __init__(self, file: IO[bytes], documents: int, run_rows: int) -> None:
        self._file, self._run_rows = file, run_rows
        self._width = max(_BUCKET, -(-documents // _MOST_BUCKETS))
        self._held: list[np.ndarray] = []
        self._held_rows = 0
        self._runs: list[np.ndarray] = []  # Each has the offset of each bucket up to its last, and of its end.

    def add(self, rows: np.ndarray) -> None:
        self._held.append(rows)
        self._held_rows += len(rows)
        if self._held_rows >= self._run_rows:
            self._write_run()

    def _write_run(self) -> None:
        rows, self._held, self._held_rows = _join(self._held), [], 0
        buckets = (rows[:, 0] // self._width).astype(np.uint16)
        sizes = np.append(0, np.bincount(buckets))
        self._runs.append(self._file.tell() + _ROW_BYTES * sizes.cumsum())
        self._file.write(rows.take(buckets.argsort(kind="stable"), axis=0).tobytes())

    def _read(self, start: int, end: int) -> np.ndarray:
        self._file.seek(start)
        return np.frombuffer(self._file.read(end - start), np.int32).reshape(-1, 3)

    def by_document(self, documents: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield ranges of these ascending documents, with the rows of their buckets sorted by document."""
        self._write_run()
        buckets = max([*(len(run) - 1 for run in self._runs), int(documents.max(initial=0)) // self._width + 1])
        for bucket, (start, end) in enumerate(pairwise(documents.searchsorted(np.arange(buckets + 1) * self._width))):
            rows = _join(
                [self._read(*run[bucket : bucket + 2].tolist()) for run in self._runs if bucket + 1 < len(run)]
            )
            order = (rows[:, 0] - bucket * self._width).astype(np.uint16).argsort(kind="stable")
            yield int(start), int(end), rows.take(order, axis=0)


def _join(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros((0, 3), np.int32), *parts])
