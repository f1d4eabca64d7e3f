"""Documents are added and deleted, and an index is compacted. All ranks make the same call."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from testbed.api.writing import Reading, open_sources, read_into
from testbed.errors import UserError, some_of
from testbed.formats.documents.listing import list_once
from testbed.formats.documents.reader import Sources
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.reader.stemmers import find_stemming
from testbed.storage.building import budget_of
from testbed.storage.deletion import delete_everywhere, find_in, find_replaced
from testbed.storage.manifest import WEIGHTS, Manifest, PartitionRecord, read_manifest
from testbed.storage.merge_policy import due_for_compaction, due_for_merging, rewrite
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction, transaction
from testbed.strings import Strings, strings_of

_MOST_NAMED = 8


@contextmanager
def open_transaction(path: Path) -> Iterator[tuple[Transaction, Manifest]]:
    world().on_root(lambda: read_manifest(path))  # A mistyped path must not be made a folder.
    with transaction(path) as change:
        yield change, world().on_root(lambda: read_manifest(path))


def _find_docnos(
    change: Transaction, records: list[PartitionRecord], docnos: Strings
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Return which of the docnos the index has, and the documents that this rank would have to delete."""
    held = np.zeros(docnos.size, np.uint8)
    with world().local_section():
        found = find_in(change, records, docnos)
    for which, _ in found.values():
        held[which] = 1
    return world().maximum(held) > 0, {number: documents for number, (_, documents) in found.items()}


def name_some(docnos: Collection[bytes], count: int | None = None) -> str:
    """Name the least of all ranks' docnos, of which there are `count` if these are not all. All ranks call this."""
    rest = (count or world().total(len(docnos))) - _MOST_NAMED
    return some_of(map(bytes.decode, world().least(docnos, _MOST_NAMED))) + f" and {rest:,} more" * (rest > 0)


def _name_found(change: Transaction, records: list[PartitionRecord], found: dict[int, np.ndarray], count: int) -> str:
    docnos = []
    with world().local_section():
        for number, documents in found.items():
            partition = Partition(change.folder, records[number])
            docnos += partition.docnos_at(np.sort(partition.array("docno_ranks")[documents])[:_MOST_NAMED]).tolist()
    return name_some(docnos, count)


def add(path: Path, sources: Sources, replace: bool, reading: Reading) -> tuple[int, int]:
    """Return how many documents were read, and how many of those replaced others."""
    with open_transaction(path) as (change, manifest):
        # New stems would hide the signs that another release made the old ones, so a suspicion is recorded first.
        manifest = manifest._replace(stemming=find_stemming(path, manifest))
        reader = open_sources(
            list_once(sources), manifest.fields, reading, manifest, vectors=manifest.content == WEIGHTS
        )
        (added, _), old = read_into(change, reader, manifest, reading, Stopwatch(), adding=True), manifest.partitions
        to_delete = find_replaced(change, old, added)
        if (replaced := world().total(sum(map(len, to_delete.values())))) and not replace:
            names = _name_found(change, old, to_delete, replaced)
            raise UserError(f"{path} already has {names}. Nothing was added; to replace them, use --replace.")
        records, budget = delete_everywhere(change, old, to_delete) + added, budget_of(reading.memory)
        change.commit(manifest._replace(partitions=rewrite(change, records, due_for_merging(records, budget), budget)))
    return sum(record.documents for record in added), replaced


def delete(path: Path, docnos: list[str]) -> int:
    docnos = list(dict.fromkeys(docnos))
    with open_transaction(path) as (change, manifest):
        held, to_delete = _find_docnos(
            change, manifest.partitions, strings_of([docno.encode(errors="replace") for docno in docnos])
        )
        if not held.all():
            raise UserError(
                f"{path} does not have {some_of(docnos[at] for at in np.flatnonzero(~held))}. Nothing was deleted."
            )
        change.commit(manifest._replace(partitions=delete_everywhere(change, manifest.partitions, to_delete)))
    return len(docnos)


def compact(path: Path, memory: str | int) -> None:
    budget = budget_of(memory)
    with open_transaction(path) as (change, manifest):
        due = due_for_compaction(change.folder, manifest.partitions, budget)
        change.commit(manifest._replace(partitions=rewrite(change, manifest.partitions, due, budget)))
