"""The documents that one rank owns: segments of partitions, numbered from zero as one collection."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.native.buffers import Bytes, address_in
from testbed.native.jit import kernel
from testbed.native.structs import Instance, Struct, structs_of
from testbed.storage.lexicon import SegmentLexicon, list_terms, look_up
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.postings import PostingCursor
from testbed.storage.strings import merged_order
from testbed.strings import PADDING, Strings, joined, offsets_of


class Segment(NamedTuple):
    partition: Partition
    low: int
    high: int


def first_shared_docno(segment: Segment, others: Iterable[Partition]) -> str | None:
    """Return a docno that is live both in the segment and in one of the other partitions."""
    partition, low, high = segment
    for other in others:
        shared = np.flatnonzero((other.find(partition.docnos.between(low, high)) >= 0) & partition.live[low:high])
        if len(shared):
            return partition.docnos.at(low + shared[0]).decode()
    return None


def share_of(records: Sequence[PartitionRecord], rank: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Yield (partition, low, high) for one rank's run of documents, which holds an even share of the words."""
    weights = [record.words + record.stored for record in records]
    start, end = sum(weights) * rank // size, sum(weights) * (rank + 1) // size
    for number, (record, weight) in enumerate(zip(records, weights, strict=True)):
        low, high = (record.stored * min(max(cut, 0), weight) // weight for cut in (start, end))
        if low < high:
            yield number, low, high
        start, end = start - weight, end - weight


class _Pages(Struct):
    first_address: int
    page_bytes: int
    verified: Bytes


@kernel
def _list_unverified(cursors: np.ndarray, files: np.ndarray, positions: bool, out: np.ndarray) -> int:
    """Write the segment and the number of each page of these lists that is not verified, as far as there is room."""
    count = 0
    for index in range(len(cursors)):
        cursor = structs_of(cursors)[index]
        if cursor.df:
            pages = structs_of(files)[cursor.segment]
            start = address_in(cursor.positions if positions else cursor.postings) - pages.first_address
            end = start + (cursor.positions_bytes if positions else cursor.postings_bytes)
            for page in range(start // pages.page_bytes, (end - 1) // pages.page_bytes + 1):
                is_new = not count or out[count - 1, 0] != cursor.segment or out[count - 1, 1] != page
                if is_new and not pages.verified[page]:
                    out[count, 0], out[count, 1] = cursor.segment, page
                    count += 1
                    if count == len(out):
                        return count
    return count


class Shard:
    def __init__(self, segments: list[Segment], first: int = 0) -> None:
        self.segments = segments
        self.first = first  # the number of its first document in the whole collection
        self.starts = offsets_of(np.array([segment.high - segment.low for segment in segments], np.int64))
        self.size = int(self.starts[-1])

    @classmethod
    def of_rank(cls, partitions: Sequence[tuple[Path, PartitionRecord]], rank: int, size: int) -> "Shard":
        records = [record for _, record in partitions]
        segments: list[Segment] = []
        first = 0
        for number, *cuts in share_of(records, rank, size):
            partition = Partition(*partitions[number])
            low, high = map(partition.even_cut, cuts)
            if low < high:
                first = first if segments else sum(record.stored for record in records[:number]) + low
                segments.append(Segment(partition, low, high))
        return cls(segments, first)

    @cached_property
    def table(self) -> np.ndarray:
        table = np.empty(len(self.segments), SegmentLexicon.dtype)
        for number, (partition, low, high) in enumerate(self.segments):
            table[number] = partition.lexicon(low, high, int(self.starts[number])).array[0]
        return table

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.int32), *(part.lengths[low:high] for part, low, high in self.segments)])

    @cached_property
    def has_deletions(self) -> np.ndarray:
        """For each segment, whether its partition has."""
        return np.array([segment.partition.record.deleted is not None for segment in self.segments], bool)

    @cached_property
    def live(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, bool), *(part.live[low:high] for part, low, high in self.segments)])

    @cached_property
    def has_words(self) -> np.ndarray:
        """Whether each document is live and not empty."""
        return self.live & (self.lengths > 0)

    @cached_property
    def docnos(self) -> Strings:
        return joined([part.docnos.between(low, high) for part, low, high in self.segments])

    @cached_property
    def longest_docno(self) -> int:
        return int(np.diff(self.docnos.starts).max(initial=1))

    @cached_property
    def by_docno(self) -> np.ndarray:
        """Its documents in docno order."""
        orders = [np.zeros(0, np.int32)]
        for (partition, low, high), first in zip(self.segments, self.starts.tolist(), strict=False):
            order = partition.docno_order
            orders.append((order if high - low == len(order) else order[(low <= order) & (order < high)]) + first - low)
        return merged_order(self.docnos, self.starts, np.concatenate(orders))

    @cached_property
    def docno_ranks(self) -> np.ndarray:
        """Each document's place in that order, or -1 if it is deleted."""
        ranks = np.empty(self.size, np.int32)
        ranks[self.by_docno] = np.arange(self.size, dtype=np.int32)
        ranks[~self.live] = -1
        return ranks

    def find(self, docnos: Strings) -> np.ndarray:
        """Return the live document with each docno, or -1."""
        numbers = np.full(docnos.size, -1, np.int64)
        for (partition, low, high), first in zip(self.segments, self.starts, strict=False):
            found = partition.find(docnos)
            numbers = np.where((low <= found) & (found < high), found - low + first, numbers)
        return numbers

    def locate(self, document: int) -> tuple[Partition, int]:
        number = int(np.searchsorted(self.starts, document, "right")) - 1
        return self.segments[number].partition, document - int(self.starts[number]) + self.segments[number].low

    def cursors(self, terms: Strings) -> np.ndarray:
        """Open a cursor for each term (a row) in each segment (a column), and verify their postings."""
        cursors = np.empty((terms.size, len(self.segments)), PostingCursor.dtype)
        look_up(self.table, terms, cursors)
        return self.verified(cursors)

    def lexicon(self, segment: int) -> tuple[Strings, np.ndarray]:
        """Return all of a segment's terms and their cursors, whose postings are yet to be verified."""
        count = self.table["terms"][segment]
        text_bytes = len(self.segments[segment].partition.container.unverified("lexicon"))
        terms = Strings(np.empty(text_bytes + PADDING, np.uint8), np.zeros(count + 1, np.int64))
        cursors = np.empty(count, PostingCursor.dtype)
        if count:
            list_terms(self.table, segment, terms, cursors)
        return terms, cursors

    @cached_property
    def _files(self) -> np.ndarray:
        files = np.empty(len(self.segments), _Pages.dtype)
        for number, container in enumerate(segment.partition.container for segment in self.segments):
            about = {"first_address": container.first_page_address, "page_bytes": container.page_bytes}
            files[number] = Instance(_Pages, verified=container.verified, **about).array[0]
        return files

    def verified(self, cursors: np.ndarray, positions: bool = False) -> np.ndarray:
        """Kernels check no bounds, so no list is read before its pages have passed their checksums."""
        pages = np.empty((4096, 2), np.int64)
        while count := _list_unverified(cursors.reshape(-1), self._files, positions, pages):
            for segment, page in pages[:count].tolist():
                self.segments[segment].partition.container.verify_page(page)
        return cursors
