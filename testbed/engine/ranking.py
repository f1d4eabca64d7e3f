"""A ranking holds a batch's results. Each rank makes its own from the top k of each query."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.match.arrays import sort_by_key
from testbed.engine.score.top_k import TopK, capacity_for, clear, cut, key_of, score_of
from testbed.machine.reduction import NO_RESULT
from testbed.native.buffers import fetch_ahead, floats_of, ints_of, longs_of
from testbed.native.jit import kernel
from testbed.native.structs import structs_of
from testbed.storage.positions import POSITION_MASK
from testbed.storage.shard import Shard
from testbed.storage.strings import gather
from testbed.strings import Strings, join_strings, offsets_of

_LOOK_AHEAD = 48  # This many results lie between asking for a cache line and reading it.
_FEW = 32  # A kernel sorts this many keys sooner than Python can ask NumPy to.


class Ranking(NamedTuple):
    """Query i's results are rows offsets[i]:offsets[i + 1], best first. Every rank has the same."""

    offsets: np.ndarray
    scores: np.ndarray  # These are float32.
    documents: np.ndarray  # These are int64, and are numbered through the whole open collection.
    docnos: Callable[[], Strings]  # It needs no other rank.


def concatenate(parts: list[Ranking]) -> Ranking:
    if len(parts) == 1:
        return parts[0]
    return Ranking(
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.documents for part in parts]),
        lambda: join_strings([part.docnos() for part in parts]),
    )


@kernel
def _open(tops: np.ndarray, keys: np.ndarray, k: int) -> None:
    for number in range(len(tops)):
        top = structs_of(tops)[number]
        top.keys, top.k, top.capacity, top.floor = longs_of(keys[number]), k, keys.shape[1], NO_RESULT
        clear(top)


@kernel
def _set_floors(tops: np.ndarray, scores: np.ndarray) -> None:
    for number in range(len(tops)):
        structs_of(tops)[number].floor = key_of(scores[number]) | POSITION_MASK


@kernel
def _close(tops: np.ndarray, offsets: np.ndarray) -> int:
    """Cut each top to its results, sort them if they are few, and return the number of all."""
    offsets[0] = 0
    for number in range(len(tops)):
        top = structs_of(tops)[number]
        if top.count > top.k:
            cut(top, 0)
        if top.count <= _FEW:
            sort_by_key(top.keys, top.keys, top.count)
        offsets[number + 1] = offsets[number] + top.count
    return offsets[len(tops)]


@kernel
def _unpack(tops: np.ndarray, by_docno: np.ndarray, scores: np.ndarray, documents: np.ndarray) -> bool:
    """Read the results from the tops' ascending keys, backwards. Return whether all the scores are finite."""
    first, are_finite = 0, True
    for number in range(len(tops)):
        top, score, document = structs_of(tops)[number], floats_of(scores) + first, longs_of(documents) + first
        last, first = top.keys + (top.count - 1), first + top.count
        for place in range(top.count):
            score[place], document[place] = score_of(last[-place]), last[-place] & POSITION_MASK
            are_finite &= abs(score[place]) < np.inf
    for at in range(len(documents)):
        fetch_ahead(ints_of(by_docno) + documents[np.uint64(min(at + _LOOK_AHEAD, len(documents) - 1))])
        documents[at] = by_docno[np.uint64(documents[at])]
    return are_finite


class Tops:
    """It holds a TopK for each query of a batch."""

    def __init__(self, queries: int, k: int) -> None:
        self.k, self._keys = k, np.empty((queries, capacity_for(k)), np.int64)
        self.records, self.are_finite = np.empty(queries, TopK.dtype), True
        _open(self.records, self._keys, k)

    def keep_above(self, thresholds: np.ndarray) -> None:
        """Have each query start from its own threshold, and keep only higher scores."""
        thresholds = np.clip(thresholds, -(most := np.finfo(np.float32).max), most) + 0.0
        nearest = thresholds.astype(np.float32)
        _set_floors(self.records, np.where(nearest > thresholds, np.nextafter(nearest, -most), nearest))

    def ranking(self, shard: Shard) -> Ranking:
        """Return this rank's results, whose documents have their numbers in the shard."""
        offsets = np.empty(len(self.records) + 1, np.int64)
        total = _close(self.records, offsets)
        if self.k > _FEW and total > _FEW:
            for query, (start, end) in enumerate(pairwise(offsets.tolist())):
                if end - start > _FEW:
                    self._keys[query, : end - start].sort()
        scores, documents = np.empty(total, np.float32), np.empty(total, np.int64)
        self.are_finite = _unpack(self.records, shard.by_docno, scores, documents)
        return Ranking(offsets, scores, documents, lambda: gather(*shard.docno_table(documents)))
