"""Each rank's results are merged into those of the whole collection.

Docnos travel with the scores, to break ties. A record has room for all but the longest few. Each of those is sent once,
and its records carry its place among them.
"""

from bisect import bisect

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.engine.score.top_k import key_of, score_of
from testbed.machine.reduction import NO_RESULT, reduce_top
from testbed.machine.world import world
from testbed.native.bit_operations import swap_bytes
from testbed.native.buffers import fetch_ahead, longs_of
from testbed.native.jit import kernel
from testbed.storage.shard import Shard
from testbed.storage.strings import gather, sort_key, string_at
from testbed.strings import Strings, join_strings, offsets_of, pack, strings_of

_SHORT_DOCNO, _LONGEST_IN_A_RECORD = 32, 128  # These are in bytes.
_USUAL = 0.98  # A record has room for this share of the different docnos that were retrieved.
_DOCUMENT_BITS = 40  # A record ends with the number of its long docno, from 1, above its document.
_LOOK_AHEAD = 48  # This many results lie between asking for a cache line and reading it.

_Results = tuple[np.ndarray, np.ndarray, np.ndarray]  # These are offsets, scores and documents.


@kernel
def _to_records(ranking: _Results, floors: np.ndarray, docnos: Strings, labels: np.ndarray, out: np.ndarray) -> None:
    offsets, scores, documents = ranking
    starts, last = longs_of(docnos.starts), len(documents) - 1
    for query in range(len(out)):
        for at in range(offsets[query], min(offsets[query] + _LOOK_AHEAD, last)):
            fetch_ahead(starts + documents[at])
        for place in range(out.shape[1]):
            at = offsets[query] + place
            if at >= offsets[query + 1] or scores[at] < floors[query]:
                out[query, place, 0] = NO_RESULT
                continue
            fetch_ahead(starts + documents[min(at + _LOOK_AHEAD, last)])
            fetch_ahead(string_at(docnos, documents[min(at + _LOOK_AHEAD // 2, last)])[0])
            text, length = string_at(docnos, documents[at])
            out[query, place, 0], out[query, place, -1] = key_of(scores[at]), labels[at]
            for piece in range(out.shape[2] - 2):
                rest = max(length - 8 * piece, 0)
                out[query, place, 1 + piece] = sort_key(text + (length - rest), rest)


@kernel
def _from_records(records: np.ndarray, ranking: _Results, docnos: np.ndarray) -> None:
    offsets, scores, labels = ranking
    for query in range(len(records)):
        for place in range(offsets[query + 1] - offsets[query]):
            at = offsets[query] + place
            scores[at], labels[at] = score_of(records[query, place, 0]), records[query, place, -1]
            for piece in range(docnos.shape[1]):
                docnos[at, piece] = swap_bytes(records[query, place, 1 + piece] ^ NO_RESULT)


def _floors(local: Ranking, k: int) -> np.ndarray:
    """Return a score that every rank's share of k results reaches. No lower result's docno need be fetched."""
    share = -(-k // world().size)
    enough = np.diff(local.offsets) >= share
    floors = np.full(len(enough), -np.inf, np.float32)
    floors[enough] = local.scores[local.offsets[:-1][enough] + share - 1]
    return -world().maximum(-floors)


def _label(local: Ranking, shard: Shard) -> tuple[int, np.ndarray, list[bytes]]:
    """Return the pieces of eight bytes in a record, the last column of each result's record, and the long docnos."""
    ranks, labels = world(), local.documents + shard.first
    longest = int(ranks.maximum(np.array([shard.longest_docno]))[0])
    if longest <= _SHORT_DOCNO:
        return -(-longest // 8), labels, []
    documents, places = np.unique(local.documents, return_inverse=True)
    lengths = shard.docnos.starts[documents + 1] - shard.docnos.starts[documents]
    usual = min(int(np.sort(lengths)[int(_USUAL * (len(lengths) - 1))]), _LONGEST_IN_A_RECORD) if len(lengths) else 1
    pieces = -(-int(ranks.maximum(np.array([usual]))[0]) // 8)
    mine = gather(shard.docnos, documents[lengths > 8 * pieces]).tolist()
    long_docnos = sorted(docno for theirs in ranks.allgather(mine) for docno in theirs)
    numbers = np.zeros(len(documents), np.int64)
    numbers[lengths > 8 * pieces] = [bisect(long_docnos, docno) for docno in mine]
    return pieces, labels | numbers[places] << _DOCUMENT_BITS, long_docnos


def _whole_docnos(beginnings: np.ndarray, numbers: np.ndarray, long_docnos: list[bytes]) -> Strings:
    starts = np.arange(len(beginnings)) * beginnings.itemsize
    docnos = pack(beginnings.view(np.uint8), starts, np.strings.str_len(beginnings))
    if not long_docnos:
        return docnos
    chosen = np.where(numbers > 0, docnos.size + numbers - 1, np.arange(docnos.size))
    return gather(join_strings([docnos, strings_of(long_docnos)]), chosen)


def merge_results(local: Ranking, shard: Shard, k: int) -> Ranking:
    """Return the best k of all ranks' results."""
    if world().size == 1 or len(local.offsets) == 1:
        return local
    pieces, labels, long_docnos = _label(local, shard)
    records = np.empty((len(local.offsets) - 1, k, pieces + 2), np.int64)
    table, indexes = shard.docno_table(local.documents)
    _to_records((local.offsets, local.scores, indexes), _floors(local, k), table, labels, records)
    reduce_top(records)
    offsets = offsets_of((records[:, :, 0] != NO_RESULT).sum(axis=1))
    scores, labels = np.empty(offsets[-1], np.float32), np.empty(offsets[-1], np.int64)
    docnos = np.empty((offsets[-1], pieces), np.int64)
    _from_records(records, (offsets, scores, labels), docnos)
    beginnings, documents = docnos.view(f"S{8 * pieces}").reshape(-1), labels & (1 << _DOCUMENT_BITS) - 1
    return Ranking(offsets, scores, documents, lambda: _whole_docnos(beginnings, labels >> _DOCUMENT_BITS, long_docnos))
