"""One partition, open for reading."""

from functools import cached_property
from pathlib import Path

import numpy as np

from testbed.native.structs import Instance
from testbed.storage.container import Container, map_sealed
from testbed.storage.lexicon import SegmentLexicon
from testbed.storage.manifest import PartitionRecord
from testbed.storage.numbering import stratum_starts
from testbed.storage.strings import bisect
from testbed.storage.structure import Sentences, read_sentences
from testbed.strings import Strings, offsets_of


class Partition:
    def __init__(self, folder: Path, record: PartitionRecord) -> None:
        self.record = record
        self.container = Container(folder, record.seal)
        self.fields: list[str] = self.container.attributes["fields"]
        self._deleted_bits = map_sealed(folder, record.deleted) if record.deleted else None
        # Format 1 has no strata. It numbers the documents in docno order.
        self.format = 2 if "strata" in self.container.attributes else 1
        self.stratum_starts = stratum_starts(record.stored, self.container.attributes.get("strata", 1))

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.container["lengths"]

    @cached_property
    def docnos(self) -> Strings:
        if self.format == 1:
            return Strings(self.container["docnos"], self.container["docno_starts"].astype(np.int64))
        return Strings(self.container["docnos"], offsets_of(self.container["docno_lengths"].astype(np.int64)))

    @cached_property
    def docno_order(self) -> np.ndarray:
        """The documents, sorted by docno."""
        return self.container["docno_order"] if self.format > 1 else np.arange(self.record.stored, dtype=np.int32)

    @cached_property
    def live(self) -> np.ndarray:
        if self._deleted_bits is None:
            return np.ones(self.record.stored, bool)
        return np.unpackbits(self._deleted_bits, count=self.record.stored, bitorder="little") == 0

    def find(self, docnos: Strings) -> np.ndarray:
        """Return the number of the live document with each docno, or -1."""
        places, equal = bisect(self.docnos, docnos, self.docno_order)
        documents = self.docno_order.take(places, mode="clip").astype(np.int64)
        return np.where(equal & self.live[documents], documents, -1)

    def sentences(self, low: int, high: int) -> Sentences:
        return read_sentences(self.container["structure"], self.lengths, low, high)

    def even_cut(self, documents: int) -> int:
        """Return the cut that leaves as much work before it as that many average documents would be."""
        if documents in (0, self.record.stored):
            return documents
        work = offsets_of(self.lengths.astype(np.int64) + (int(self.lengths.sum()) // (4 * self.record.stored) + 1))
        return int(np.searchsorted(work, int(work[-1]) * documents // self.record.stored))

    def lexicon(self, low: int, high: int, first_number: int) -> Instance:
        """Describe documents low:high, numbered from `first_number`. Their lists are verified as they are read."""
        container = self.container
        return Instance(
            SegmentLexicon,
            lexicon=container["lexicon"].ctypes.data,
            index=container["lexicon_index"],
            terms=container["term_count"][0],
            postings=container.padded("postings"),
            positions=container.padded("positions"),
            stored=self.record.stored,
            base=first_number - low,
            low=first_number,
            high=first_number + high - low,
        )
