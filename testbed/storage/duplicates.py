"""Docnos that were read twice, on any ranks, are found in memory that does not grow with the collection.

Each rank notes a 128-bit hash of each docno in a scratch file. Equal hashes then meet on one rank, a range of
hashes at a time.
"""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
from xxhash import xxh3_128_digest

from testbed.errors import UserError
from testbed.machine.world import world

LOG_ROW = np.dtype(
    [(name, np.uint64) for name in ("hash", "more_hash")]
    + [(name, np.int64) for name in ("source", "place")]
    + [(name, np.int32) for name in ("rank", "partition", "document")],
    align=True,
)
_RANGES = 1 << 10
_A_ROUND = 1 << 20  # A rank sends about this many rows in one round.


class DocnoLog:
    def __init__(self, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._range_starts: list[np.ndarray] = []  # Each partition's ranges start at these rows of the file.
        self._count = 0

    def note(self, docnos: list[bytes], sources: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
        """Log a partition's documents as they arrived. It stores them in `order`."""
        rows = np.empty(len(docnos), LOG_ROW)
        rows["hash"], rows["more_hash"] = np.frombuffer(b"".join(map(xxh3_128_digest, docnos)), "<u8").reshape(-1, 2).T
        rows["source"], rows["place"] = sources, places
        rows["rank"], rows["partition"] = world().rank, len(self._range_starts)
        rows["document"][order] = np.arange(len(docnos))
        rows, starts = _group(rows, rows["more_hash"] % _RANGES, _RANGES)
        self._scratch.write(rows.tobytes())
        self._scratch.flush()
        self._range_starts.append(self._count + starts)
        self._count += len(rows)

    def _read(self, low: int, high: int) -> np.ndarray:
        parts = []
        for starts in self._range_starts:
            self._scratch.seek(starts[low] * LOG_ROW.itemsize)
            parts.append(self._scratch.read((starts[high] - starts[low]) * LOG_ROW.itemsize))
        return np.frombuffer(b"".join(parts), LOG_ROW)

    def _repeats(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield pairs of consecutive rows with one docno, as an array of the earlier ones and one of the later."""
        ranks = world()
        rounds = min(int(ranks.maximum(np.array([self._count]))[0]) // _A_ROUND + 1, _RANGES)
        for turn in range(rounds):
            rows = self._read(turn * _RANGES // rounds, (turn + 1) * _RANGES // rounds)
            rows = _send(rows, rows["hash"] % ranks.size)
            hashes = np.sort(rows["hash"])
            rows = rows[np.isin(rows["hash"], hashes[1:][hashes[1:] == hashes[:-1]])]
            rows = rows[np.lexsort([rows[name] for name in ("place", "source", "more_hash", "hash")])]
            same = (rows["hash"][1:] == rows["hash"][:-1]) & (rows["more_hash"][1:] == rows["more_hash"][:-1])
            yield rows[:-1][same], rows[1:][same]

    def find_repeats(self, keep: str, describe: Callable[[np.void, np.void], str]) -> np.ndarray:
        """Return this rank's rows to drop. Unless `keep` is first or last, the earliest repeat is an error."""
        lost, clashes = [], []
        for earlier, later in self._repeats():
            if keep != "error":
                rows = later if keep == "first" else earlier
                lost.append(_send(rows, rows["rank"]))
            elif len(later):
                first = np.lexsort([later["place"], later["source"]])[0]
                clashes.append((earlier[first], later[first]))
        if clashes := world().least(clashes, key=lambda clash: (clash[1]["source"], clash[1]["place"])):
            raise UserError(describe(*clashes[0]))
        return np.concatenate([np.empty(0, LOG_ROW), *lost])


def _group(rows: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    groups = groups.astype(np.min_scalar_type(count))  # NumPy sorts small integers by radix.
    order = np.argsort(groups, kind="stable")
    return rows.take(order), np.searchsorted(groups[order], np.arange(count + 1))


def _send(rows: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    rows, starts = _group(rows, ranks, world().size)
    return np.concatenate(world().exchange(np.split(rows, starts[1:-1])))
