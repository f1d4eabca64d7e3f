"""From each rank's tops to the batch's results."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from testbed.engine.top_k import TOP, capacity_for, cut, key_of, score_of
from testbed.machine.reduction import NO_RESULT, reduce_top
from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.native.memory import address_of, f32_at, i64_at, prefetch, swap_bytes
from testbed.storage.positions import POSITION_MASK
from testbed.storage.shard import Shard
from testbed.storage.strings import Strings, offsets_of, sort_key, string_at

_SHORT_DOCNO = 32  # bytes
_LOOK_AHEAD = 48  # results between asking for a cache line and reading it


class Ranking(NamedTuple):
    """Query i's results are rows offsets[i]:offsets[i + 1], best first. The same on every rank."""

    offsets: np.ndarray
    scores: np.ndarray  # float32
    documents: np.ndarray  # int64, numbered through the whole open collection
    docnos: Callable[[], np.ndarray]  # needs no other rank


def concatenated(parts: list[Ranking]) -> Ranking:
    if len(parts) == 1:
        return parts[0]
    return Ranking(
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.documents for part in parts]),
        lambda: np.concatenate([part.docnos() for part in parts]),
    )


@kernel
def _open(tops: np.ndarray, keys: np.ndarray, k: int) -> None:
    for number in range(len(tops)):
        top = tops[number]
        top.keys, top.count, top.k, top.capacity = address_of(keys[number]), 0, k, keys.shape[1]
        top.floor = top.guess = NO_RESULT


@kernel
def _close(tops: np.ndarray, offsets: np.ndarray) -> int:
    """Leave each top's results at the front of its buffer, then NO_RESULT. Returns the most that any has."""
    most = 0
    for number in range(len(tops)):
        cut(tops[number])
        most = max(most, tops[number].count)
        offsets[number + 1] = offsets[number] + tops[number].count
    for top in tops:
        for place in range(top.count, most):
            i64_at(top.keys)[place] = NO_RESULT
    return most


@kernel
def _unpack(
    keys: np.ndarray, offsets: np.ndarray, by_docno: np.ndarray, scores: np.ndarray, documents: np.ndarray
) -> None:
    """From rows of ascending keys."""
    for query in range(len(keys)):
        last, first = i64_at(address_of(keys[query]) + 8 * (keys.shape[1] - 1)), offsets[query]
        score, document = f32_at(address_of(scores) + 4 * first), i64_at(address_of(documents) + 8 * first)
        for place in range(offsets[query + 1] - first):
            score[place], document[place] = score_of(last[-place]), last[-place] & POSITION_MASK
    for at in range(len(documents)):
        prefetch(address_of(by_docno) + 4 * documents[np.uint64(min(at + _LOOK_AHEAD, len(documents) - 1))])
        documents[at] = by_docno[np.uint64(documents[at])]


@kernel
def _to_records(
    ranking: tuple[np.ndarray, np.ndarray, np.ndarray], docnos: Strings, first: int, out: np.ndarray
) -> None:
    offsets, scores, documents = ranking
    last = len(documents) - 1
    for query in range(len(out)):
        for place in range(out.shape[1]):
            at = offsets[query] + place
            if at >= offsets[query + 1]:
                out[query, place, 0] = NO_RESULT
                continue
            prefetch(address_of(docnos.starts) + 8 * documents[min(at + _LOOK_AHEAD, last)])
            prefetch(address_of(docnos.text) + docnos.starts[documents[min(at + _LOOK_AHEAD // 2, last)]])
            address, length = string_at(docnos, documents[at])
            out[query, place, 0], out[query, place, -1] = key_of(scores[at]), first + documents[at]
            for piece in range(out.shape[2] - 2):
                rest = max(length - 8 * piece, 0)
                out[query, place, 1 + piece] = sort_key(address + length - rest, rest)


@kernel
def _from_records(records: np.ndarray, ranking: tuple[np.ndarray, np.ndarray, np.ndarray], docnos: np.ndarray) -> None:
    offsets, scores, documents = ranking
    for query in range(len(records)):
        for place in range(offsets[query + 1] - offsets[query]):
            at = offsets[query] + place
            scores[at], documents[at] = score_of(records[query, place, 0]), records[query, place, -1]
            for piece in range(docnos.shape[1]):
                docnos[at, piece] = swap_bytes(records[query, place, 1 + piece] ^ NO_RESULT)


class Tops:
    def __init__(self, queries: int, k: int) -> None:
        self.k = k
        self.keys = np.empty((queries, capacity_for(k)), np.int64)
        self.records = np.empty(queries, TOP)
        _open(self.records, self.keys, k)

    def ranking(self, shard: Shard) -> Ranking:
        """Of this rank's documents, by their numbers in the shard."""
        offsets = np.zeros(len(self.keys) + 1, np.int64)
        keys = np.sort(self.keys[:, : _close(self.records, offsets)])
        scores, documents = np.empty(offsets[-1], np.float32), np.empty(offsets[-1], np.int64)
        _unpack(np.ascontiguousarray(keys), offsets, shard.by_docno, scores, documents)
        return Ranking(offsets, scores, documents, lambda: shard.docnos.fixed_width(documents))


def reduced(local: Ranking, shard: Shard, k: int) -> Ranking:
    """The best k of all ranks' results. Docnos travel with the scores, to break ties."""
    ranks = world()
    if ranks.size == 1 or len(local.offsets) == 1:
        return local
    longest = shard.longest_docno
    if longest > _SHORT_DOCNO:  # one long docno that is not retrieved must not widen every record
        longest = (shard.docnos.starts[local.documents + 1] - shard.docnos.starts[local.documents]).max(initial=1)
    pieces = -(-int(ranks.maximum(np.array([longest], np.int64))[0]) // 8)
    records = np.empty((len(local.offsets) - 1, k, pieces + 2), np.int64)
    _to_records(local[:3], shard.docnos, shard.first, records)
    reduce_top(records)
    offsets = offsets_of((records[:, :, 0] != NO_RESULT).sum(axis=1))
    merged = offsets, np.empty(offsets[-1], np.float32), np.empty(offsets[-1], np.int64)
    docnos = np.empty((offsets[-1], pieces), np.int64)
    _from_records(records, merged, docnos)
    return Ranking(*merged, lambda: docnos.view(f"S{8 * pieces}").reshape(-1))
