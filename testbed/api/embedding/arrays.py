"""Vectors may come from a user's array. Each rank finds the rows of its own documents, and reads no others."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from testbed.api.writing import Reading
from testbed.errors import UserError, count_noun, notes
from testbed.formats.files import Decoding
from testbed.formats.vector_arrays import docno_blocks, name_of, open_vectors, read_rows
from testbed.machine.world import world
from testbed.storage.dense_vectors import Span
from testbed.storage.docno_directory import address_finder, send_to_addresses
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.shard import Segment, Shard
from testbed.strings import strings_of


def _with_first_rows(blocks: Iterator[list[str]]) -> Iterator[tuple[int, list[str]]]:
    first = 0
    for docnos in blocks:
        yield first, docnos
        first += len(docnos)


class GivenVectors:
    def __init__(self, vectors: Any, docnos: Any) -> None:
        self._name, self._docnos = name_of(vectors, "vectors"), docnos
        with world().local_section():
            self._array = open_vectors(vectors, self._name)
        self._rows: dict[Span, np.ndarray] = {}  # Each document has its row, or -1.

    def find(self, path: Path, records: list[PartitionRecord], own: list[Span], reading: Reading, skip: bool) -> None:
        """Match the docnos with the documents of this rank's consecutive spans. All ranks call this."""
        ranks, name = world(), name_of(self._docnos, "docnos")
        bounds: dict[int, tuple[int, int]] = {}
        for span in own:
            bounds[span.partition] = bounds.get(span.partition, (span.low,))[0], span.high
        with ranks.local_section():
            shard = Shard([Segment(Partition(path, records[number]), *cuts) for number, cuts in bounds.items()])
        rows, find, count, unknown = np.full(shard.size, -1), address_finder(shard), 0, 0
        unknown_rows: list[tuple[int, str]] = []
        blocks = docno_blocks(self._docnos, Decoding(reading.encoding, reading.encoding_errors))
        for block in ranks.deal(_with_first_rows(blocks)):
            first, docnos = block or (0, [])
            addresses = find(strings_of([docno.encode() for docno in docnos]))
            absent = np.flatnonzero(addresses < 0)
            unknown_rows = unknown_rows or [(first + at, docnos[at]) for at in absent[:1].tolist()]
            count, unknown = count + len(docnos), unknown + len(absent)
            documents, given = send_to_addresses(addresses, first + np.arange(len(docnos)))
            with ranks.local_section():
                firsts = np.unique(documents, return_index=True)[1]
                firsts = firsts[rows[documents[firsts]] < 0]
                rows[documents[firsts]] = given[firsts]
                twice = [
                    (given[at], shard.docnos.at(documents[at])) for at in np.flatnonzero(rows[documents] != given)[:1]
                ]
            for row, docno in ranks.least(twice):
                raise UserError(f"{name}:{row + 1}: {docno.decode()} comes twice; give it one vector")
        count, unknown = ranks.sum(np.array([count, unknown])).tolist()
        first_unknown = "".join(
            f"{name}:{row + 1}: {path} has no document {docno:.80}" for row, docno in ranks.least(unknown_rows)
        )
        if count != len(self._array):
            raise UserError(
                f"{self._name} has {count_noun(len(self._array), 'vector')}, but {name} has "
                f"{count_noun(count, 'docno')}. Give one docno for each row, with no heading."
            )
        if unknown == count > 0:
            raise UserError(f"{first_unknown}, nor any of the others")
        if unknown and not skip:
            raise UserError(f"{first_unknown}. It lacks {unknown:,} in all; leave them out with --skip-unknown.")
        if unknown and ranks.rank == 0:
            notes.info(f"Skipped {count_noun(unknown, 'vector')} of unknown documents.")
        self._rows = dict(zip(own, np.split(rows, np.cumsum([span.high - span.low for span in own])), strict=False))

    def vectors_for(self, partition: Partition, span: Span) -> tuple[np.ndarray, np.ndarray]:
        """Return the span's documents that were given a vector, and those vectors."""
        rows = self._rows[span]
        places = np.flatnonzero(rows >= 0)
        return span.low + places, read_rows(self._array, rows[places], self._name)
