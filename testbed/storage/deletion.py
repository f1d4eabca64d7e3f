"""Deleting documents: a new bitmap beside the partition, which itself stays as it is."""

import numpy as np

from testbed.storage.container import write_sealed
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction


def without(change: Transaction, record: PartitionRecord, documents: np.ndarray) -> PartitionRecord:
    if not len(documents):
        return record
    partition = Partition(change.folder, record)
    live = partition.live.copy()
    live[documents] = False
    bits = np.packbits(~live, bitorder="little").tobytes()
    seal = write_sealed(change.new_file(".deleted"), bits, len(bits))
    return record._replace(documents=int(live.sum()), words=int(partition.lengths[live].sum()), deleted=seal)
