"""Deleting documents writes a new bitmap beside their partition, which itself stays as it is."""

import numpy as np

from testbed.machine.world import world
from testbed.storage.container import write_file
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction
from testbed.strings import Strings


def delete_documents(change: Transaction, record: PartitionRecord, documents: np.ndarray) -> PartitionRecord:
    if not len(documents):
        return record
    partition = Partition(change.folder, record)
    live = partition.live.copy()
    live[documents] = False
    bits = np.packbits(~live, bitorder="little").tobytes()
    file = write_file(change.new_file(".deleted"), bits, len(bits))
    return partition.record_for(live)._replace(deleted=file)


def find_in(
    change: Transaction, records: list[PartitionRecord], docnos: Strings
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Return, for each partition that falls to this rank, the indexes of the docnos that it has and their documents."""
    ranks, found = world(), {}
    for number in range(ranks.rank, len(records), ranks.size):
        documents = Partition(change.folder, records[number]).find(docnos)
        found[number] = np.flatnonzero(documents >= 0), documents[documents >= 0]
    return found


def delete_everywhere(
    change: Transaction, records: list[PartitionRecord], to_delete: dict[int, np.ndarray]
) -> list[PartitionRecord]:
    """Delete from the partitions that fall to this rank. Return those of all ranks that still have documents."""
    with world().local_section():
        mine = {number: delete_documents(change, records[number], documents) for number, documents in to_delete.items()}
    changed = {number: record for found in world().allgather(mine) for number, record in found.items()}
    return [record for record in map(changed.get, range(len(records)), records) if record.documents]
