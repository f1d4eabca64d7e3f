"""CIFF wants terms and docnos in one order. A sample sort cuts that order into ranges, each for one rank to encode."""

from collections.abc import Iterator

import numpy as np

from testbed.ecosystem.ciff import lists, messages
from testbed.machine.parcels import ask, send_parcels
from testbed.machine.world import world
from testbed.storage.shard import Shard
from testbed.storage.strings import bisect, gather, merged_order, union_of
from testbed.strings import Strings, join_strings, offsets_of

_RANGES_A_RANK = 32  # With so many ranges of docnos, the ranks' shares are nearly even.
_POSTINGS_A_RANGE = 1 << 18


def _cut(own: Strings, weights: np.ndarray, stride: int) -> np.ndarray:
    """Return where each range starts and ends in this rank's sorted strings. Over all ranks, one weighs about `stride`.

    The ranks sample at different offsets, or those with like strings would all choose the same.
    """
    ranks, ends = world(), np.cumsum(weights)
    marks = np.arange(stride - stride * ranks.rank // ranks.size, int(weights.sum()), stride)
    sample = gather(own, np.unique(ends.searchsorted(marks, "right")))
    splitters = ranks.reduce(sample, lambda some, more: union_of([some, more])[0])
    return np.concatenate([[0], bisect(own, splitters)[0], [own.size]])


def number_documents(shard: Shard, documents: int) -> tuple[np.ndarray, bytes]:
    """Return each document's number in docno order, or -1 if it is deleted, and this rank's part of the records."""
    ranks, numbers, records = world(), np.full(shard.size, -1, np.int32), []
    with ranks.local_section():
        live = shard.by_docno[shard.live[shard.by_docno]]
        docnos, lengths = gather(shard.docnos, live), shard.lengths[live]
    sizes = np.diff(_cut(docnos, np.ones(len(live), np.int64), documents // (_RANGES_A_RANK * ranks.size) + 1))

    def number(parcels: list[tuple[Strings, np.ndarray]]) -> np.ndarray:
        joined = join_strings([docnos for docnos, _ in parcels])
        order = merged_order(joined, offsets_of(np.array([len(lengths) for _, lengths in parcels])))
        first, places = sum(ranks.allgather(joined.size)[: ranks.rank]), np.empty(joined.size, np.int32)
        places[order] = first + np.arange(joined.size)
        in_order = np.concatenate([lengths for _, lengths in parcels])[order]
        records.append(messages.document_records(first, gather(joined, order), in_order).tobytes())
        return places

    owners = np.repeat(np.arange(len(sizes)) * ranks.size // len(sizes), sizes)
    numbers[live] = ask(owners, lambda some: (gather(docnos, some), lengths[some]), number)
    return numbers, records[0]


def _merge_lists(parts: list[lists.Lists]) -> lists.Lists:
    if len(parts) == 1:
        return parts[0]
    terms, places = union_of([part.terms for part in parts])
    owners = np.repeat(places.astype(np.int64), np.concatenate([np.diff(part.offsets) for part in parts]))
    postings = np.concatenate([part.postings for part in parts])
    order = np.argsort(owners << 32 | postings >> 32, kind="stable")  # This merges the parts, which are sorted.
    return lists.Lists(terms, offsets_of(np.bincount(owners, minlength=terms.size)), postings[order])


def encode_lists(shard: Shard, terms: Strings, df: np.ndarray, numbers: np.ndarray) -> Iterator[tuple[bytes, float]]:
    """In each round, yield this rank's range of lists and the part of the work done. The ranges are in rank order."""
    ranks, cuts = world(), _cut(terms, df, _POSTINGS_A_RANGE).tolist()
    for first in range(0, len(cuts) - 1, ranks.size):
        some = cuts[first : first + ranks.size + 1]
        with ranks.local_section():
            parcels = {
                rank: list(lists.read_lists(shard, terms.between(some[rank], some[rank + 1]), numbers))
                for rank in range(len(some) - 1)
            }
        parts = [part for parcel in send_parcels(parcels).values() for part in parcel]
        with ranks.local_section():
            encoded = messages.postings_lists(*_merge_lists(parts)).tobytes() if parts else b""
        yield encoded, (first + len(some) - 1) / (len(cuts) - 1)
