"""A batch's results, and how one rank's tops become them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from testbed.engine.score.top_k import TopK, capacity_for, cut, score_of
from testbed.machine.reduction import NO_RESULT
from testbed.native.buffers import fetch_ahead, floats_of, ints_of, longs_of
from testbed.native.jit import kernel
from testbed.native.structs import structs_of
from testbed.storage.positions import POSITION_MASK
from testbed.storage.shard import Shard
from testbed.storage.strings import gather
from testbed.strings import Strings, joined, offsets_of

_LOOK_AHEAD = 48  # results between asking for a cache line and reading it


class Ranking(NamedTuple):
    """Query i's results are rows offsets[i]:offsets[i + 1], best first. Every rank has the same."""

    offsets: np.ndarray
    scores: np.ndarray  # float32
    documents: np.ndarray  # int64, numbered through the whole open collection
    docnos: Callable[[], Strings]  # needs no other rank


def concatenate(parts: list[Ranking]) -> Ranking:
    if len(parts) == 1:
        return parts[0]
    return Ranking(
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.documents for part in parts]),
        lambda: joined([part.docnos() for part in parts]),
    )


@kernel
def _open(tops: np.ndarray, keys: np.ndarray, k: int) -> None:
    for number in range(len(tops)):
        top = structs_of(tops)[number]
        top.keys, top.count, top.k, top.capacity = longs_of(keys[number]), 0, k, keys.shape[1]
        top.threshold = top.guess = NO_RESULT


@kernel
def _close(tops: np.ndarray, offsets: np.ndarray) -> int:
    """Leave each top's results at the front of its buffer, then NO_RESULT. Return the most that any has."""
    most = 0
    for number in range(len(tops)):
        top = structs_of(tops)[number]
        cut(top)
        most, offsets[number + 1] = max(most, top.count), offsets[number] + top.count
    for number in range(len(tops)):
        top = structs_of(tops)[number]
        for place in range(top.count, most):
            top.keys[place] = NO_RESULT
    return most


@kernel
def _unpack(
    keys: np.ndarray, offsets: np.ndarray, by_docno: np.ndarray, scores: np.ndarray, documents: np.ndarray
) -> None:
    """Read the results from rows of ascending keys, backwards."""
    for query in range(len(keys)):
        last, first = longs_of(keys[query]) + (keys.shape[1] - 1), offsets[query]
        score, document = floats_of(scores) + first, longs_of(documents) + first
        for place in range(offsets[query + 1] - first):
            score[place], document[place] = score_of(last[-place]), last[-place] & POSITION_MASK
    for at in range(len(documents)):
        fetch_ahead(ints_of(by_docno) + documents[np.uint64(min(at + _LOOK_AHEAD, len(documents) - 1))])
        documents[at] = by_docno[np.uint64(documents[at])]


class Tops:
    def __init__(self, queries: int, k: int) -> None:
        self.k = k
        self.keys = np.empty((queries, capacity_for(k)), np.int64)
        self.records = np.empty(queries, TopK.dtype)

    def clear(self) -> None:
        _open(self.records, self.keys, self.k)

    def ranking(self, shard: Shard) -> Ranking:
        """Return this rank's results, whose documents have their numbers in the shard."""
        offsets = np.zeros(len(self.keys) + 1, np.int64)
        keys = np.sort(self.keys[:, : _close(self.records, offsets)])
        scores, documents = np.empty(offsets[-1], np.float32), np.empty(offsets[-1], np.int64)
        _unpack(np.ascontiguousarray(keys), offsets, shard.by_docno, scores, documents)
        return Ranking(offsets, scores, documents, lambda: gather(shard.docnos, documents))
