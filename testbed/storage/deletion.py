"""Deleting documents: a new bitmap beside the partition, which itself stays as it is."""

import numpy as np

from testbed.machine.world import world
from testbed.storage.container import write_sealed
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction
from testbed.strings import Strings


def without(change: Transaction, record: PartitionRecord, documents: np.ndarray) -> PartitionRecord:
    if not len(documents):
        return record
    partition = Partition(change.folder, record)
    live = partition.live.copy()
    live[documents] = False
    bits = np.packbits(~live, bitorder="little").tobytes()
    seal = write_sealed(change.new_file(".deleted"), bits, len(bits))
    return record._replace(documents=int(live.sum()), words=int(partition.lengths[live].sum()), deleted=seal)


def find_in(
    change: Transaction, records: list[PartitionRecord], docnos: Strings
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For this rank's turns among the partitions: which of the docnos each has, and as which documents."""
    ranks, found = world(), {}
    for number in range(ranks.rank, len(records), ranks.size):
        documents = Partition(change.folder, records[number]).find(docnos)
        found[number] = np.flatnonzero(documents >= 0), documents[documents >= 0]
    return found


def all_without(
    change: Transaction, records: list[PartitionRecord], doomed: dict[int, np.ndarray]
) -> list[PartitionRecord]:
    """The partitions after each rank has deleted from its own turns. One that is left empty is dropped."""
    with world().local_section():
        mine = {number: without(change, records[number], documents) for number, documents in doomed.items()}
    changed = {number: record for found in world().allgather(mine) for number, record in found.items()}
    return [record for record in map(changed.get, range(len(records)), records) if record.documents]
