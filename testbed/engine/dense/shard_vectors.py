"""A rank reads and searches the dense vectors of its own shard."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from testbed.engine.dense.screen import (
    TileSpan,
    find_thresholds,
    make_guesses,
    offer_scores,
    quantise_queries,
    score_pairs,
    screen,
)
from testbed.engine.ranking import Ranking, Tops
from testbed.machine.reduction import NO_RESULT
from testbed.machine.world import world
from testbed.native.dot_products import QUERY_GROUP
from testbed.native.structs import Instance
from testbed.storage.dense_vectors import TILE
from testbed.storage.pages import pages_of
from testbed.storage.shard import Shard

_GOLDEN_RATIO = 0.6180339887498949
_RUN = 4  # So many neighbouring tiles are read together.
_MOST_PRODUCTS = 1 << 18  # A call of the kernel takes so many tiles times queries, so that Ctrl-C is soon seen.


class ShardVectors:
    """Every live document of the shard must have a vector. Nothing here needs another rank."""

    def __init__(self, shard: Shard) -> None:
        self.shard, self._files, bounds = shard, [], []
        for (partition, low, high), first in zip(shard.segments, shard.starts.tolist(), strict=False):
            for own in partition.vector_files:
                if max(low, own.low) < min(high, own.high):
                    self._files.append(own.container)
                    bounds.append(np.array([own.low, max(low, own.low), min(high, own.high)]) + first - low)
        # These number a file's first row, the first that the shard has, and the end of those, as the shard does.
        self._firsts, self._starts, self._ends = np.array(bounds, np.int64).reshape(-1, 3).T
        self._spans = np.empty(len(bounds), TileSpan.dtype)
        for number, file in enumerate(self._files):
            arrays = {name: file.view_unverified(name) for name in ("codes", "terms", "vectors")}
            arrays["vectors"] = arrays["vectors"].view(np.uint8)
            self._spans[number] = Instance(TileSpan, **arrays, pages=pages_of(file), first=self._firsts[number]).array[
                0
            ]

    @cached_property
    def _centres(self) -> np.ndarray:
        return np.array([file["centre"] for file in self._files], np.float64)

    def _span_of(self, documents: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._starts, documents, "right") - 1

    def _verify_what_was_read(self) -> None:
        for file in self._files:
            file.verify_wanted()

    def read(self, documents: np.ndarray, out: np.ndarray) -> np.ndarray:
        numbers = self._span_of(documents)
        for number in np.unique(numbers).tolist():
            own = numbers == number
            out[own] = self._files[number].read_rows("vectors", documents[own] - self._firsts[number])
        return out

    def score(self, vectors: np.ndarray, queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
        """Return each document's score for the query beside it, which is a row of `vectors`."""
        scores = np.empty(len(documents), np.float32)
        score_pairs(self._spans, self._span_of(documents), documents.astype(np.int64), vectors, queries, scores)
        self._verify_what_was_read()
        return scores

    def list_tiles(self, allowed: np.ndarray) -> np.ndarray:
        """Return the tiles that have allowed documents, in an order of which any beginning is a fair sample."""
        parts = [np.zeros((0, 3), np.int64)]
        for number, file in enumerate(self._files):
            first, start, end = self._firsts[number], self._starts[number], self._ends[number]
            own = slice((start - first) // TILE, -((first - end) // TILE))
            for name in ("codes", "terms"):
                file.verify(file.view_unverified(name)[own])
            marks = np.pad(allowed[start:end], (start - first, (first - end) % TILE))
            bits = np.packbits(marks, bitorder="little").view(np.int64)
            used = np.flatnonzero(bits)
            parts.append(np.column_stack([np.full(len(used), number), used, bits[used]]))
        tiles = np.concatenate(parts)
        return tiles[np.argsort(np.arange(len(tiles)) // _RUN * _GOLDEN_RATIO % 1, kind="stable")]

    def _screen(self, vectors: np.ndarray, tops: np.ndarray, tiles: np.ndarray, may_guess: bool) -> np.ndarray:
        """Fill the tops, and return the highest guess that each query was screened against."""
        queries, highest = quantise_queries(vectors, self._centres), np.full(len(tops), NO_RESULT)
        space = np.empty(QUERY_GROUP * TILE, np.int32), np.empty(len(tops), np.int64)
        sizes = np.cumsum(np.bitwise_count(tiles[:, 2].view(np.uint64)))
        cuts = {*range(0, len(tiles), _MOST_PRODUCTS // len(tops)), len(tiles)}
        cuts |= {_RUN << power for power in range(((len(tiles) - 1) // _RUN).bit_length())}
        for start, end in pairwise(sorted(cuts)):
            world().stop_if_another_failed()
            if may_guess and start:
                make_guesses(tops, sizes[start - 1] / sizes[-1], highest)
            screen(self._spans, tiles[start:end], self.shard.docno_ranks, queries, tops, *space)
        self._verify_what_was_read()
        return highest

    def search(self, vectors: np.ndarray, k: int, tiles: np.ndarray, selections: dict[int, np.ndarray]) -> Ranking:
        """Return each query's best k among the tiles' documents or, if it has a selection, among those."""
        tops = Tops(len(vectors), k)
        for query, documents in selections.items():
            queries = np.full(len(documents), query)
            scores = self.score(vectors, queries, documents)
            offer_scores(tops.records, queries, scores, self.shard.docno_ranks[documents])
        left = np.array([query for query in range(len(vectors)) if query not in selections], np.int64)
        for may_guess in (True, False):
            if len(left) and len(tiles):
                records = tops.records[left]
                records["count"], records["threshold"], records["guess"] = 0, NO_RESULT, NO_RESULT
                highest = self._screen(vectors[left], records, tiles, may_guess)
                find_thresholds(records)
                tops.records[left] = records
                left = left[records["threshold"] < highest]  # Their guesses may have passed over results.
        return tops.ranking(self.shard)
