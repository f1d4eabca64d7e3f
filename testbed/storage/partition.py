"""A Partition is one partition's files, open for reading."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from testbed.native.structs import Instance
from testbed.storage.compression import decompress
from testbed.storage.container import Container, map_file
from testbed.storage.dense_vectors import VectorFile
from testbed.storage.docnos import read_docnos
from testbed.storage.format_1 import convert
from testbed.storage.lexicon import SegmentLexicon
from testbed.storage.manifest import PartitionRecord
from testbed.storage.maps import check_map
from testbed.storage.numbering import inverse_permutation, stratum_starts
from testbed.storage.pages import pages_of
from testbed.storage.strings import bisect, gather
from testbed.storage.structure import Sentences, read_sentences
from testbed.storage.texts import FieldTexts, read_fields
from testbed.storage.values import ValueReader
from testbed.storage.weights import total_of
from testbed.strings import Strings, offsets_of


class Partition:
    def __init__(self, folder: Path, record: PartitionRecord) -> None:
        self.folder, self.record = folder, record
        self.container = Container(folder, record.seal)
        self.fields: list[str] = self.container.attributes["fields"]
        main_field = self.container.attributes.get("main_field", -1)
        self.main_field = self.fields[main_field] if main_field >= 0 else ""  # Without one it has no side lists.
        self._deleted_bits = map_file(folder, record.deleted) if record.deleted else None
        self.format = 2 if "strata" in self.container.attributes else 1
        self.stratum_starts = stratum_starts(record.stored, self.container.attributes.get("strata", 1))
        self.values = ValueReader(self.container)
        self.vector_files = [VectorFile(folder, file) for file in record.vectors]
        self._arrays: dict[str, np.ndarray] = {}

    def check_files(self) -> None:
        """Raise if one of its files is known to have been taken away."""
        for container in (self.container, *(file.container for file in self.vector_files)):
            container.check_file()
        if self._deleted_bits is not None:
            check_map(self._deleted_bits)

    def array(self, name: str) -> np.ndarray:
        """Return one of the partition's arrays, verified and in the present format."""
        if name not in self._arrays:
            made = {name: self.container[name]} if self.format > 1 else convert(self.container, name)
            for other, array in made.items():
                array.flags.writeable = False  # Numba would compile a kernel again for a writable array.
                self._arrays.setdefault(other, array)  # Kernels of another thread may be using an earlier one.
        return self._arrays[name]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Return the documents' lengths, as codes."""
        return self.array("lengths").astype(np.int32)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Count each document's words or, for term vectors, its terms. These measure work and memory."""
        return self.lengths if self.record.length is None else self.array("sizes").astype(np.int32)

    def record_for(self, live: np.ndarray) -> PartitionRecord:
        """Return the record with the totals of these documents."""
        length = None if self.record.length is None else total_of(self.lengths[live], self.record.fractional)
        return self.record._replace(documents=int(live.sum()), words=int(self.sizes[live].sum()), length=length)

    def docnos_at(self, ranks: np.ndarray) -> Strings:
        """Return the docnos that have these distinct places in the docno order. Ascending places are quickest."""
        return read_docnos(self.array, ranks)

    def docnos_between(self, low: int, high: int) -> Strings:
        """Return the docnos of documents low:high."""
        ranks = self.array("docno_ranks")[low:high]
        if 4 * len(ranks) < self.record.stored:
            return self.docnos_at(ranks)
        return gather(self.docnos_at(np.arange(self.record.stored, dtype=np.int32)), ranks)

    @cached_property
    def sorted_docnos(self) -> Strings:
        return self.docnos_at(np.arange(self.record.stored, dtype=np.int32))

    @cached_property
    def docno_order(self) -> np.ndarray:
        """Return the documents, sorted by docno."""
        return inverse_permutation(self.array("docno_ranks").astype(np.int32))

    @cached_property
    def live(self) -> np.ndarray:
        if self._deleted_bits is None:
            return np.ones(self.record.stored, bool)
        return np.unpackbits(self._deleted_bits, count=self.record.stored, bitorder="little") == 0

    def find(self, docnos: Strings) -> np.ndarray:
        """Return the number of the live document with each docno, or -1."""
        places, equal = bisect(self.sorted_docnos, docnos)
        documents = self.docno_order.take(places, mode="clip").astype(np.int64)
        return np.where(equal & self.live[documents], documents, -1)

    def sentences(self, low: int, high: int) -> Sentences:
        structure = self.array("structure")
        if self.format > 1:
            structure = np.frombuffer(decompress(structure.data), np.uint8)
        return read_sentences(structure, self.lengths, low, high)

    def stored_fields(self, documents: list[int]) -> Iterator[FieldTexts]:
        """Yield the stored fields of each of these ascending documents."""
        return read_fields(self.container, self.array("text_frames"), documents)

    def even_cut(self, documents: int) -> int:
        """Return the cut that leaves as much work before it as that many average documents would be."""
        if documents in (0, self.record.stored):
            return documents
        work = offsets_of(self.sizes.astype(np.int64) + (int(self.sizes.sum()) // (4 * self.record.stored) + 1))
        return int(np.searchsorted(work, int(work[-1]) * documents // self.record.stored))

    def lexicon(self, number: int, low: int, high: int, first_document: int) -> Instance:
        """Describe documents low:high as the segment with this number, where they count from `first_document`."""
        container = self.container
        return Instance(
            SegmentLexicon,
            lexicon=container.view_unverified("lexicon") if self.format > 1 else self.array("lexicon"),
            keys=self.array("lexicon_keys"),
            offsets=self.array("lexicon_offsets"),
            terms=self.array("lexicon_size")[0],
            in_file=self.format > 1,
            pages=pages_of(container),
            postings=container.view_padded("postings"),
            positions=container.view_padded("positions"),
            number=number,
            stored=self.record.stored,
            base=first_document - low,
            low=first_document,
            high=first_document + high - low,
        )
