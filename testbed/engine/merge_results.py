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
from testbed.native.buffers import bytes_of, fetch_ahead, floats_of, longs_of
from testbed.native.jit import kernel
from testbed.storage.shard import Shard
from testbed.storage.strings import gather, sort_key
from testbed.strings import Strings, join_strings, pack, strings_of

_SHORT_DOCNO, _LONGEST_IN_A_RECORD = 32, 128  # These are in bytes.
_USUAL = 0.98  # A record has room for this share of the different docnos that were retrieved.
_DOCUMENT_BITS = 40  # A record ends with the number of its long docno, from 1, above its document.
_BYTES_A_RANK = 1 << 18

_Results = tuple[np.ndarray, np.ndarray, np.ndarray]  # These are offsets, scores and documents.


@kernel
def _to_records(ranking: _Results, floors: np.ndarray, docnos: Strings, labels: np.ndarray, out: np.ndarray) -> None:
    (offsets, scores, documents), (_, k, width) = ranking, out.shape
    starts, text = longs_of(docnos.starts), bytes_of(docnos.text)
    for query in range(len(out)):
        first, records, count = offsets[query], longs_of(out[query]), 0
        own_scores, own_documents = floats_of(scores) + first, longs_of(documents) + first
        while count < min(offsets[query + 1] - first, k) and not own_scores[count] < floors[query]:
            fetch_ahead(starts + own_documents[count])
            count += 1
        for place in range(count):
            fetch_ahead(text + starts[own_documents[place]])
        for place in range(count):
            record, start, end = records + place * width, starts[own_documents[place]], starts[own_documents[place] + 1]
            record[0], record[width - 1], column = key_of(own_scores[place]), longs_of(labels)[first + place], 1
            while column < width - 1:
                record[column] = sort_key(text + start, end - start)
                start, column = min(start + 8, end), column + 1
        for place in range(count, k):
            records[place * width] = NO_RESULT


@kernel
def _from_records(records: np.ndarray, ranking: _Results, docnos: np.ndarray) -> None:
    """Append the records' results. `offsets` begins with the number of those that are there already."""
    (offsets, scores, labels), (_, k, width) = ranking, records.shape
    all_scores, all_labels, pieces, at = floats_of(scores), longs_of(labels), longs_of(docnos), offsets[0]
    for query in range(len(records)):
        for place in range(k):
            record, column = longs_of(records) + (query * k + place) * width, 0
            if record[0] == NO_RESULT:
                break
            all_scores[at], all_labels[at] = score_of(record[0]), record[width - 1]
            while column < width - 2:
                pieces[at * (width - 2) + column] = swap_bytes(record[1 + column] ^ NO_RESULT)
                column += 1
            at += 1
        offsets[query + 1] = at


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
    pieces, own_labels, long_docnos = _label(local, shard)
    (table, indexes), floors = shard.docno_table(local.documents), _floors(local, k)
    total = int(world().sum(np.diff(local.offsets)).clip(max=k).sum())
    offsets, scores, labels = np.zeros_like(local.offsets), np.empty(total, np.float32), np.empty(total, np.int64)
    docnos = np.empty((total, pieces), np.int64)
    # A few queries at a time stay in the cache. With many ranks there are more, so that no message is tiny.
    step = max(_BYTES_A_RANK * world().size // (8 * k * (pieces + 2)), 1)
    records = np.empty((min(step, len(floors)), k, pieces + 2), np.int64)
    for start in range(0, len(floors), step):
        some = records[: len(floors) - start]
        _to_records((local.offsets[start:], local.scores, indexes), floors[start:], table, own_labels, some)
        reduce_top(some)
        _from_records(some, (offsets[start:], scores, labels), docnos)
    beginnings, documents = (
        docnos.view(f"S{8 * pieces}").reshape(-1),
        labels & (1 << _DOCUMENT_BITS) - 1 if long_docnos else labels,
    )
    return Ranking(offsets, scores, documents, lambda: _whole_docnos(beginnings, labels >> _DOCUMENT_BITS, long_docnos))
