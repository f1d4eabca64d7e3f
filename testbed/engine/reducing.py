"""From each rank's results to those of the whole collection."""

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.engine.top_k import key_of, score_of
from testbed.machine.reduction import NO_RESULT, reduce_top
from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.native.memory import address_of, prefetch, swap_bytes
from testbed.storage.shard import Shard
from testbed.storage.strings import sort_key, string_at
from testbed.strings import Strings, offsets_of, pack

_SHORT_DOCNO = 32  # bytes
_LOOK_AHEAD = 48  # results between asking for a cache line and reading it


@kernel
def _to_records(
    ranking: tuple[np.ndarray, np.ndarray, np.ndarray], floors: np.ndarray, docnos: Strings, first: int, out: np.ndarray
) -> None:
    offsets, scores, documents = ranking
    last = len(documents) - 1
    for query in range(len(out)):
        for at in range(offsets[query], min(offsets[query] + _LOOK_AHEAD, last)):
            prefetch(address_of(docnos.starts) + 8 * documents[at])
        for place in range(out.shape[1]):
            at = offsets[query] + place
            if at >= offsets[query + 1] or scores[at] < floors[query]:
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


def _floors(local: Ranking, k: int) -> np.ndarray:
    """A score that every rank's share of k results reaches. No lower one is wanted, so its docno is not fetched."""
    share = -(-k // world().size)
    enough = np.diff(local.offsets) >= share
    floors = np.full(len(enough), -np.inf, np.float32)
    floors[enough] = local.scores[local.offsets[:-1][enough] + share - 1]
    return -world().maximum(-floors)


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
    _to_records(local[:3], _floors(local, k), shard.docnos, shard.first, records)
    reduce_top(records)
    offsets = offsets_of((records[:, :, 0] != NO_RESULT).sum(axis=1))
    merged = offsets, np.empty(offsets[-1], np.float32), np.empty(offsets[-1], np.int64)
    docnos = np.empty((offsets[-1], pieces), np.int64)
    _from_records(records, merged, docnos)
    return Ranking(*merged, lambda: _unpad(docnos.view(f"S{8 * pieces}").reshape(-1)))


def _unpad(docnos: np.ndarray) -> Strings:
    return pack(docnos.view(np.uint8), np.arange(len(docnos)) * docnos.itemsize, np.strings.str_len(docnos))
