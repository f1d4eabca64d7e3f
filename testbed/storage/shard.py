"""The documents that one rank owns: stretches of partitions, numbered from zero as one collection."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.native.byte_vectors import PADDING
from testbed.native.jit import kernel
from testbed.native.memory import u8_at
from testbed.storage.container import PAGE
from testbed.storage.lexicon import STRETCH, list_terms, look_up
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.postings import ENTRY
from testbed.storage.strings import Strings, joined, merged_order, offsets_of


class Stretch(NamedTuple):
    partition: Partition
    low: int
    high: int


def first_shared_docno(stretch: Stretch, others: Iterable[Partition]) -> str | None:
    """A docno that is live both in the stretch and in one of the other partitions."""
    partition, low, high = stretch
    for other in others:
        shared = np.flatnonzero((other.find(partition.docnos.between(low, high)) >= 0) & partition.live[low:high])
        if len(shared):
            return partition.docnos.at(low + shared[0]).decode()
    return None


def share_of(records: Sequence[PartitionRecord], rank: int, size: int) -> Iterator[tuple[int, int, int]]:
    """(partition, low, high) for one rank's run of documents, which holds an even share of the words."""
    weights = [record.words + record.stored for record in records]
    start, end = sum(weights) * rank // size, sum(weights) * (rank + 1) // size
    for number, (record, weight) in enumerate(zip(records, weights, strict=True)):
        low, high = (record.stored * min(max(cut, 0), weight) // weight for cut in (start, end))
        if low < high:
            yield number, low, high
        start, end = start - weight, end - weight


@kernel
def _next_unverified(entries: np.ndarray, start: int, files: np.ndarray, positions: bool) -> tuple[int, int]:
    """The first entry from `start` with a page that has not been verified, and that page."""
    for index in range(start, len(entries)):
        entry = entries[index]
        first_page, verified = files[entry.stretch, 0], u8_at(files[entry.stretch, 1])
        at = (entry.positions if positions else entry.postings) - first_page
        if entry.df:
            end = at + (entry.positions_bytes if positions else entry.postings_bytes)
            for page in range(at // PAGE, (end - 1) // PAGE + 1):
                if not verified[page]:
                    return index, page
    return -1, -1


class Shard:
    def __init__(self, stretches: list[Stretch], first: int = 0) -> None:
        self.stretches = stretches
        self.first = first  # the number of its first document in the whole collection
        self.starts = offsets_of(np.array([stretch.high - stretch.low for stretch in stretches], np.int64))
        self.size = int(self.starts[-1])

    @classmethod
    def of_rank(cls, partitions: Sequence[tuple[Path, PartitionRecord]], rank: int, size: int) -> "Shard":
        records = [record for _, record in partitions]
        share = list(share_of(records, rank, size))
        first = sum(record.stored for record in records[: share[0][0]]) + share[0][1] if share else 0
        return cls([Stretch(Partition(*partitions[number]), low, high) for number, low, high in share], first)

    @cached_property
    def table(self) -> np.ndarray:
        firsts = self.starts.tolist()
        rows = [
            part.stretch(low, high, first) for (part, low, high), first in zip(self.stretches, firsts, strict=False)
        ]
        return np.array(rows, STRETCH)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.int32), *(part.lengths[low:high] for part, low, high in self.stretches)])

    @cached_property
    def has_deletions(self) -> np.ndarray:
        """For each stretch, whether its partition has."""
        return np.array([stretch.partition.record.deleted is not None for stretch in self.stretches], bool)

    @cached_property
    def live(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, bool), *(part.live[low:high] for part, low, high in self.stretches)])

    @cached_property
    def docnos(self) -> Strings:
        return joined([part.docnos.between(low, high) for part, low, high in self.stretches])

    @cached_property
    def longest_docno(self) -> int:
        return int(np.diff(self.docnos.starts).max(initial=1))

    @cached_property
    def by_docno(self) -> np.ndarray:
        """Its documents in docno order."""
        return merged_order(self.docnos, self.starts)

    @cached_property
    def docno_ranks(self) -> np.ndarray:
        """Each document's place in that order, or -1 if it is deleted."""
        ranks = np.empty(self.size, np.int32)
        ranks[self.by_docno] = np.arange(self.size, dtype=np.int32)
        ranks[~self.live] = -1
        return ranks

    def find(self, docnos: Strings) -> np.ndarray:
        """The live document with each docno, or -1."""
        numbers = np.full(docnos.size, -1, np.int64)
        for (partition, low, high), first in zip(self.stretches, self.starts, strict=False):
            found = partition.find(docnos)
            numbers = np.where((low <= found) & (found < high), found - low + first, numbers)
        return numbers

    def locate(self, document: int) -> tuple[Partition, int]:
        number = int(np.searchsorted(self.starts, document, "right")) - 1
        return self.stretches[number].partition, document - int(self.starts[number]) + self.stretches[number].low

    def entries(self, terms: Strings) -> np.ndarray:
        """A row for each term and a column for each stretch, with their postings verified."""
        entries = np.empty((terms.size, len(self.stretches)), ENTRY)
        look_up(self.table, terms, entries)
        return self.verified(entries)

    def lexicon(self, stretch: int) -> tuple[Strings, np.ndarray]:
        """All of a stretch's terms, and their entries, whose postings are yet to be verified."""
        count = self.table["terms"][stretch]
        text_bytes = len(self.stretches[stretch].partition.container.unverified("lexicon"))
        terms = Strings(np.empty(text_bytes + PADDING, np.uint8), np.zeros(count + 1, np.int64))
        entries = np.empty(count, ENTRY)
        if count:
            list_terms(self.table, stretch, terms, entries)
        return terms, entries

    @cached_property
    def _files(self) -> np.ndarray:
        containers = [stretch.partition.container for stretch in self.stretches]
        rows = [(container.first_page_address, container.verified.ctypes.data) for container in containers]
        return np.array(rows, np.int64).reshape(-1, 2)

    def verified(self, entries: np.ndarray, positions: bool = False) -> np.ndarray:
        """Kernels check no bounds, so no list is read before its pages have passed their checksums."""
        flat = entries.reshape(-1)
        index, page = _next_unverified(flat, 0, self._files, positions)
        while index >= 0:
            self.stretches[flat["stretch"][index]].partition.container.verify_page(page)
            index, page = _next_unverified(flat, index, self._files, positions)
        return entries
