"""Deleting documents writes a new bitmap beside their partition, which itself stays as it is."""

import numpy as np

from testbed.machine.world import world
from testbed.storage.container import write_file
from testbed.storage.docno_directory import DocnoDirectory
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction
from testbed.strings import Strings, join_strings, strings_of

_FEW_DOCNOS = 1 << 10  # So few are sent to every rank, which costs less than sending the old ones to their owners.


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


def find_replaced(
    change: Transaction, old: list[PartitionRecord], added: list[PartitionRecord]
) -> dict[int, np.ndarray]:
    """Return, for each old partition that falls to this rank, its live documents whose docnos have been added."""
    ranks = world()
    with ranks.local_section():
        docnos = join_strings([Partition(change.folder, one).sorted_docnos for one in added[ranks.rank :: ranks.size]])
    if ranks.size == 1 or sum(record.stored for record in added) <= _FEW_DOCNOS:
        docnos = join_strings(ranks.allgather(docnos))
        with ranks.local_section():
            return {number: documents for number, (_, documents) in find_in(change, old, docnos).items()}
    directory, replaced = DocnoDirectory(docnos, np.zeros(docnos.size, np.int8)), {}
    for first in range(0, len(old), ranks.size):
        number = first + ranks.rank  # A rank that has no partition left must still answer the others.
        with ranks.local_section():
            docnos, documents, live = strings_of([]), np.zeros(0, int), np.zeros(0, bool)
            if number < len(old):
                partition = Partition(change.folder, old[number])
                docnos, documents, live = partition.sorted_docnos, partition.docno_order, partition.live
        if len(documents := documents[(directory.find(docnos) >= 0) & live[documents]]):
            replaced[number] = documents
    return replaced


def delete_everywhere(
    change: Transaction, records: list[PartitionRecord], to_delete: dict[int, np.ndarray]
) -> list[PartitionRecord]:
    """Delete from the partitions that fall to this rank. Return those of all ranks that still have documents."""
    with world().local_section():
        mine = {
            number: delete_documents(change, records[number], documents)
            for number, documents in to_delete.items()
            if len(documents)
        }
    changed = {number: record for found in world().allgather(mine) for number, record in found.items()}
    return [record for record in map(changed.get, range(len(records)), records) if record.documents]
