"""A shard is the documents that one rank owns. Its segments of partitions are numbered from zero as one collection."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.errors import UserError
from testbed.storage.front_coding import GROUP
from testbed.storage.lexicon import SegmentLexicon, join_terms, look_up, mark_groups, may_read_lists, read_groups
from testbed.storage.manifest import PartitionRecord
from testbed.storage.numbering import inverse_permutation
from testbed.storage.partition import Partition
from testbed.storage.postings import PostingCursor
from testbed.storage.strings import merged_order
from testbed.storage.weights import codes_of, weights_of
from testbed.strings import PADDING, Strings, join_strings, offsets_of

# Decoding one docno, and calling one partition to do so, cost as much as these many docnos do when all are decoded.
_DOCNO_COST, _CALL_COST = 4, 2000


class Segment(NamedTuple):
    partition: Partition
    low: int
    high: int


def share_of(records: Sequence[PartitionRecord], rank: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Yield (partition, low, high) for one rank's run of documents, which holds an even share of the words."""
    weights = [record.words + record.stored for record in records]
    start, end = sum(weights) * rank // size, sum(weights) * (rank + 1) // size
    for number, (record, weight) in enumerate(zip(records, weights, strict=True)):
        low, high = (record.stored * min(max(cut, 0), weight) // weight for cut in (start, end))
        if low < high:
            yield number, low, high
        start, end = start - weight, end - weight


class Shard:
    def __init__(self, segments: list[Segment], first: int = 0, records: Sequence[PartitionRecord] = ()) -> None:
        """`records` are those of the whole collection, if that is more than these segments."""
        self.segments, records = segments, records or [segment.partition.record for segment in segments]
        # These three describe the whole collection, so all ranks have the same.
        self.has_positions = all(record.positions for record in records)
        self.is_weighted = any(record.length is not None for record in records)  # Its documents are term vectors.
        self.is_fractional = any(record.fractional for record in records)
        self.first = first  # This is its first document's number in the whole collection.
        self.starts = offsets_of(np.array([segment.high - segment.low for segment in segments], np.int64))
        self.size = int(self.starts[-1])
        self._docno_costs = 0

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
        return cls(segments, first, records)

    @cached_property
    def table(self) -> np.ndarray:
        table = np.empty(len(self.segments), SegmentLexicon.dtype)
        for number, (partition, low, high) in enumerate(self.segments):
            table[number] = partition.lexicon(number, low, high, int(self.starts[number])).array[0]
        return table

    @cached_property
    def lengths(self) -> np.ndarray:
        """Return the lengths that a model sees, as codes (`weights.py`) that rise with them."""
        parts = (part.array("lengths")[low:high] for part, low, high in self.segments)
        codes = np.concatenate([np.zeros(0, np.int32), *parts], dtype=np.int32)
        return codes_of(weights_of(codes), True) if self.is_fractional else codes

    @cached_property
    def sizes(self) -> np.ndarray:
        """Count each document's words or, for term vectors, its terms. These measure work and memory."""
        if not self.is_weighted:
            return self.lengths
        return np.concatenate([np.zeros(0, np.int32), *(part.sizes[low:high] for part, low, high in self.segments)])

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Return frequencies or lengths as numbers, which are floats if the collection has any fraction."""
        return weights_of(codes) if self.is_fractional else codes

    def require_positions(self, purpose: str = "this") -> None:
        if self.is_weighted:
            raise UserError(f"{purpose} needs word positions, and an index of term vectors or from CIFF has none.")
        if not self.has_positions:
            raise UserError(
                f"{purpose} needs word positions, and the index was built with --no-positions. "
                "Build it again without that option."
            )

    @cached_property
    def has_deletions(self) -> np.ndarray:
        """Mark the segments whose partitions have deleted documents."""
        return np.array([segment.partition.record.deleted is not None for segment in self.segments], bool)

    @cached_property
    def live(self) -> np.ndarray:
        if not self.has_deletions.any():
            return np.ones(self.size, bool)
        return np.concatenate([part.live[low:high] for part, low, high in self.segments])

    @cached_property
    def has_words(self) -> np.ndarray:
        """Mark the documents that are live and not empty."""
        return self.live & (self.sizes > 0)

    @cached_property
    def docnos(self) -> Strings:
        return join_strings([part.docnos_between(low, high) for part, low, high in self.segments])

    def docno_table(self, documents: np.ndarray) -> tuple[Strings, np.ndarray]:
        """Return some docnos, and the index of each document's among them.

        Only those that are asked for are decoded, until that has cost as much as decoding them all would.
        """
        self._docno_costs += _DOCNO_COST * len(documents) + _CALL_COST * len(self.segments)
        if self._docno_costs >= self.size:
            return self.docnos, documents
        distinct, indexes = np.unique(documents, return_inverse=True)
        shares = np.split(distinct, np.searchsorted(distinct, self.starts[1:-1]))
        parts = [
            part.docnos_at(part.array("docno_ranks")[share - first + low])
            for (part, low, _), first, share in zip(self.segments, self.starts, shares, strict=False)
            if len(share)
        ]
        return join_strings(parts), indexes

    @cached_property
    def longest_docno(self) -> int:
        """Return the greatest length of a docno in the shard's partitions."""
        return max((int(part.array("docno_size")[1]) for part, _, _ in self.segments), default=1)

    @cached_property
    def _docno_sort(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the documents in docno order, and each one's place in that order."""
        bounds = [part.docnos_at(np.unique([0, part.record.stored - 1])).tolist() for part, _, _ in self.segments]
        sequence = sorted(range(len(bounds)), key=bounds.__getitem__)
        ranks, runs = np.empty(self.size, np.int32), offsets_of(np.diff(self.starts)[sequence])
        for number, first_rank in zip(sequence, runs.tolist(), strict=False):
            part, low, high = self.segments[number]
            own = part.array("docno_ranks")[low:high]
            if len(own) < part.record.stored:
                own = np.cumsum(np.bincount(own))[own] - 1
            np.add(own, first_rank, ranks[self.starts[number] : self.starts[number + 1]], dtype=np.int32)
        order = inverse_permutation(ranks)
        if all(bounds[before][-1] < bounds[after][0] for before, after in pairwise(sequence)):
            return order, ranks  # The partitions' docnos do not interleave, so no others need be read.
        order = merged_order(self.docnos, runs, order)
        return order, inverse_permutation(order)

    @property
    def by_docno(self) -> np.ndarray:
        """Return the shard's documents in docno order."""
        return self._docno_sort[0]

    @cached_property
    def docno_ranks(self) -> np.ndarray:
        """Return each document's place in docno order, or -1 if it is deleted."""
        return np.where(self.live, self._docno_sort[1], -1) if self.has_deletions.any() else self._docno_sort[1]

    def find(self, docnos: Strings) -> np.ndarray:
        """Return the live document with each docno, or -1."""
        numbers = np.full(docnos.size, -1, np.int64)
        for (partition, low, high), first in zip(self.segments, self.starts, strict=False):
            found = partition.find(docnos)
            numbers = np.where((low <= found) & (found < high), found - low + first, numbers)
        return numbers

    def by_partition(self, documents: list[int]) -> Iterator[tuple[Partition, list[int]]]:
        """Yield each partition that has some of these ascending documents, with its own numbers for them."""
        for (partition, low, high), first in zip(self.segments, self.starts.tolist(), strict=False):
            if own := documents[bisect_left(documents, first) : bisect_left(documents, first + high - low)]:
                yield partition, [document - first + low for document in own]

    def cursors(self, terms: list[str], positions: bool = False) -> np.ndarray:
        """Open a cursor for each term (a row) in each segment (a column), and verify the lists that will be read."""
        if positions:
            self.require_positions()
        text, cursors = join_terms(terms), np.empty((len(terms), len(self.segments)), PostingCursor.dtype)
        while not look_up(self.table, text, positions, cursors):
            self.verify_wanted()
        return cursors

    def lexicon(self, segment: int, ranges: tuple[Strings, Strings] | None = None) -> tuple[Strings, np.ndarray]:
        """Return a segment's terms and their cursors, whose postings are yet to be verified.

        With `ranges` of lower and upper bounds, only the groups of terms that reach into one are read.
        """
        partition = self.segments[segment].partition
        sizes = np.diff(partition.array("lexicon_offsets")[:, 0])
        marks = np.full(len(sizes), ranges is None)
        if ranges is None:
            partition.array("lexicon")  # This verifies all of it.
        while ranges is not None and not mark_groups(self.table, segment, *ranges, marks):
            partition.container.verify_wanted()
        groups = np.flatnonzero(marks)
        text_bytes = min(partition.array("lexicon_size")[1], GROUP * sizes[groups].sum())
        terms = Strings(np.empty(text_bytes + PADDING, np.uint8), np.zeros(GROUP * len(groups) + 1, np.int64))
        cursors = np.empty(GROUP * len(groups), PostingCursor.dtype)
        count = read_groups(self.table, segment, groups, terms, cursors)
        return terms.between(0, count), cursors[:count]

    def verify_wanted(self) -> None:
        """Verify the pages that kernels have asked for."""
        for segment in self.segments:
            segment.partition.container.verify_wanted()

    def verify_lists(self, cursors: np.ndarray, positions: bool = False) -> np.ndarray:
        """Verify the postings or the positions of these lists. Kernels check no bounds, so this must come first."""
        if positions:
            self.require_positions()
        while not may_read_lists(self.table, cursors.ravel(), positions):
            self.verify_wanted()
        return cursors
