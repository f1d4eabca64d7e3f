"""Vectors may come from a user's array. Each rank finds the rows of its own documents, and reads no others."""

from pathlib import Path
from typing import Any

import numpy as np

from testbed.api.writing import Reading
from testbed.errors import UserError, count_noun, notes
from testbed.formats.files import Decoding
from testbed.formats.vector_arrays import docno_blocks, name_of, open_vectors, read_rows
from testbed.machine.world import world
from testbed.storage.dense_vectors import Span
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.shard import Segment, Shard
from testbed.strings import strings_of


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
        rows, count, unknown, first_unknown = np.full(shard.size, -1), 0, 0, ""
        blocks = docno_blocks(self._docnos, Decoding(reading.encoding, reading.encoding_errors))
        while docnos := ranks.on_root(lambda: next(blocks, None)):
            with ranks.local_section():
                found = shard.find(strings_of([docno.encode() for docno in docnos]))
                mine = np.flatnonzero(found >= 0)
                earlier, rows[found[mine]] = rows[found[mine]], count + mine
                if len(twice := mine[(earlier >= 0) | (rows[found[mine]] != count + mine)]):
                    raise UserError(
                        f"{name}:{count + twice[0] + 1}: {docnos[twice[0]]} comes twice; give it one vector"
                    )
            if len(absent := np.flatnonzero(ranks.maximum(found) < 0)) and not unknown:
                first_unknown = f"{name}:{count + absent[0] + 1}: {path} has no document {docnos[absent[0]]:.80}"
            count, unknown = count + len(docnos), unknown + len(absent)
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
