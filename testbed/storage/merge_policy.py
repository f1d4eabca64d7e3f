"""The merge policy chooses the partitions to rewrite, and shares that work among the ranks."""

from bisect import bisect
from itertools import accumulate
from pathlib import Path

from testbed.machine.parcels import own_slice
from testbed.machine.world import world
from testbed.storage.buffer import BYTES_A_SLOT
from testbed.storage.manifest import PartitionRecord
from testbed.storage.merging import merge
from testbed.storage.partition import Partition
from testbed.storage.shard import share_of
from testbed.storage.transaction import Transaction

_SMALL = 1 << 23  # A partition of more words than this adds little to a query beside its own work.
_FEWEST_TO_MERGE = 4
_MOST_MERGED = 4 * _SMALL  # One add merges no more, as an index built on many ranks may be all small partitions.


def _size(record: PartitionRecord) -> int:
    return record.words + record.documents


def _small(records: list[PartitionRecord], budget: int) -> list[PartitionRecord]:
    limit = min(_SMALL, budget // BYTES_A_SLOT // 4)
    return sorted((record for record in records if _size(record) < limit), key=_size)


def due_for_merging(records: list[PartitionRecord], budget: int) -> list[PartitionRecord]:
    """Choose small partitions of like size. A merge at least triples a partition, so a document is seldom rewritten."""
    small = _small(records, budget)
    small = small[: bisect(list(accumulate(map(_size, small))), _MOST_MERGED)]
    while len(small) >= _FEWEST_TO_MERGE and sum(map(_size, small)) < 3 * _size(small[-1]):
        small.pop()
    return small if len(small) >= _FEWEST_TO_MERGE else []


def due_for_compaction(folder: Path, records: list[PartitionRecord], budget: int) -> list[PartitionRecord]:
    """Choose the partitions that are small, have deletions, or are of format 1, which is slower to search."""
    with world().local_section():
        own = [record.seal for record in records[own_slice(len(records))] if Partition(folder, record).format == 1]
    outdated = world().union(own)
    due = outdated | {record.seal for record in _small(records, budget)}
    chosen = [record for record in records if record.deleted or record.seal in due]
    return chosen if len(chosen) > 1 or outdated or any(record.deleted for record in chosen) else []


def rewrite(
    change: Transaction, records: list[PartitionRecord], chosen: list[PartitionRecord], budget: int
) -> list[PartitionRecord]:
    """Merge the chosen partitions, and return all. Few ranks share a small merge, or its result would be small too."""
    if not chosen:
        return records
    ranks, seals = world(), {record.seal for record in chosen}
    chosen = [record for record in records if record.seal in seals]
    writers = min(max(sum(map(_size, chosen)) // _SMALL, 1), ranks.size)
    with ranks.local_section():
        written = merge(change, chosen, list(share_of(chosen, ranks.rank, writers)), budget)
    return [record for record in records if record.seal not in seals] + [
        new for news in ranks.allgather(written) for new in news
    ]
