"""CIFF lists postings by term, and partitions divide them by document. They wait on disk to be turned round."""

from collections.abc import Iterator
from typing import IO

import numpy as np

_BUCKET, _MOST_BUCKETS = 1 << 11, 1 << 16  # NumPy sorts keys of 16 bits by radix.
_ROW_BYTES = 12


class Spill:
    """Each row is three int32, of which the first is a document. Runs of rows are written in buckets of documents."""

    def __init__(self, file: IO[bytes], documents: int, run_rows: int) -> None:
        self._file, self._documents, self._run_rows = file, documents, run_rows
        self._width = max(_BUCKET, -(-documents // _MOST_BUCKETS))
        self._buckets = -(-documents // self._width)
        self._held: list[np.ndarray] = []
        self._held_rows = 0
        self._runs: list[np.ndarray] = []  # Each has the offset of each bucket, and of its end.

    def add(self, rows: np.ndarray) -> None:
        self._held.append(rows)
        self._held_rows += len(rows)
        if self._held_rows >= self._run_rows:
            self._write_run()

    def _write_run(self) -> None:
        rows, self._held, self._held_rows = _join(self._held), [], 0
        buckets = (rows[:, 0] // self._width).astype(np.uint16)
        sizes = np.append(0, np.bincount(buckets, minlength=self._buckets))
        self._runs.append(self._file.tell() + _ROW_BYTES * sizes.cumsum())
        self._file.write(rows.take(buckets.argsort(kind="stable"), axis=0).tobytes())

    def _read(self, start: int, end: int) -> np.ndarray:
        self._file.seek(start)
        return np.frombuffer(self._file.read(end - start), np.int32).reshape(-1, 3)

    def by_document(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield each range of documents with its rows, which are sorted by document."""
        self._write_run()
        for bucket, low in enumerate(range(0, self._documents, self._width)):
            rows = _join([self._read(*run[bucket : bucket + 2].tolist()) for run in self._runs])
            order = (rows[:, 0] - low).astype(np.uint16).argsort(kind="stable")
            yield low, min(low + self._width, self._documents), rows.take(order, axis=0)


def _join(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros((0, 3), np.int32), *parts])
