"""One partition, open for reading. Its documents are numbered in docno order, which is what breaks ties."""

from functools import cached_property
from pathlib import Path

import numpy as np

from testbed.storage.container import Container, map_sealed
from testbed.storage.manifest import PartitionRecord
from testbed.storage.strings import Strings, bisect
from testbed.storage.structure import Sentences, read_sentences


class Partition:
    def __init__(self, folder: Path, record: PartitionRecord) -> None:
        self.record = record
        self.container = Container(folder, record.seal)
        self.fields: list[str] = self.container.attributes["fields"]
        self._deleted_bits = map_sealed(folder, record.deleted) if record.deleted else None

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.container["lengths"]

    @cached_property
    def docnos(self) -> Strings:
        return Strings(self.container["docnos"], self.container["docno_starts"].astype(np.int64))

    @cached_property
    def live(self) -> np.ndarray:
        if self._deleted_bits is None:
            return np.ones(self.record.stored, bool)
        return np.unpackbits(self._deleted_bits, count=self.record.stored, bitorder="little") == 0

    def find(self, docnos: Strings) -> np.ndarray:
        """The number of the live document with each docno, or -1."""
        places, equal = bisect(self.docnos, docnos)
        return np.where(equal & self.live.take(places, mode="clip"), places, -1)

    def sentences(self, low: int, high: int) -> Sentences:
        return read_sentences(self.container["structure"], self.lengths, low, high)

    def stretch(self, low: int, high: int, first_number: int) -> tuple[int, ...]:
        """A STRETCH row for documents low:high, numbered from `first_number`. Lists are verified as they are read."""
        container = self.container
        return (
            container["lexicon"].ctypes.data,
            container["lexicon_index"].ctypes.data,
            int(container["term_count"][0]),
            container.unverified("postings").ctypes.data,
            container.unverified("positions").ctypes.data,
            first_number - low,
            first_number,
            first_number + high - low,
        )
