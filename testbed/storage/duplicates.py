"""Finding docnos that were read twice, on any ranks, in memory that does not grow with the collection.

Each rank notes a 128-bit hash of each docno in a scratch file. Equal hashes then meet on one rank, a range of
hashes at a time.
"""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
from xxhash import xxh3_128_digest

from testbed.errors import UserError
from testbed.machine.world import world

SIGHTING = np.dtype(
    [(name, np.uint64) for name in ("hash", "more_hash")]
    + [(name, np.int64) for name in ("source", "place")]
    + [(name, np.int32) for name in ("rank", "partition", "document")],
    align=True,
)
_RANGES = 1 << 10
_A_ROUND = 1 << 20  # sightings a rank


class Sightings:
    def __init__(self, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._range_starts: list[np.ndarray] = []  # for each partition, in rows of the file
        self._count = 0

    def note(self, docnos: list[bytes], sources: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
        """A partition's documents as they arrived, and the order in which it stores them."""
        rows = np.empty(len(docnos), SIGHTING)
        rows["hash"], rows["more_hash"] = np.frombuffer(b"".join(map(xxh3_128_digest, docnos)), "<u8").reshape(-1, 2).T
        rows["source"], rows["place"] = sources, places
        rows["rank"], rows["partition"] = world().rank, len(self._range_starts)
        rows["document"][order] = np.arange(len(docnos))
        rows, starts = _grouped(rows, rows["more_hash"] % _RANGES, _RANGES)
        self._scratch.write(rows.tobytes())
        self._scratch.flush()
        self._range_starts.append(self._count + starts)
        self._count += len(rows)

    def _read(self, low: int, high: int) -> np.ndarray:
        parts = []
        for starts in self._range_starts:
            self._scratch.seek(starts[low] * SIGHTING.itemsize)
            parts.append(self._scratch.read((starts[high] - starts[low]) * SIGHTING.itemsize))
        return np.frombuffer(b"".join(parts), SIGHTING)

    def _repeats(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs of consecutive sightings of one docno, as the earlier ones and the later ones."""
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

    def losers(self, keep: str, describe: Callable[[np.void, np.void], str]) -> np.ndarray:
        """This rank's sightings that must go. `keep` is first or last; otherwise the earliest repeat is an error."""
        lost, clashes = [], []
        for earlier, later in self._repeats():
            if keep != "error":
                rows = later if keep == "first" else earlier
                lost.append(_send(rows, rows["rank"]))
            elif len(later):
                first = np.lexsort([later["place"], later["source"]])[0]
                clashes.append((earlier[first], later[first]))
        clashes = [clash for found in world().allgather(clashes) for clash in found]
        if clashes:
            pair = min(clashes, key=lambda clash: (clash[1]["source"], clash[1]["place"]))
            raise UserError(describe(*pair))
        return np.concatenate([np.empty(0, SIGHTING), *lost])


def _grouped(rows: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    groups = groups.astype(np.min_scalar_type(count))  # NumPy sorts small integers by radix
    order = np.argsort(groups, kind="stable")
    return rows.take(order), np.searchsorted(groups[order], np.arange(count + 1))


def _send(rows: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    rows, starts = _grouped(rows, ranks, world().size)
    return np.concatenate(world().exchange(np.split(rows, starts[1:-1])))
