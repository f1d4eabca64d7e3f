"""Term vectors wait in memory until they become a partition without positions. A slot holds one term of a vector."""

from pathlib import Path

import numpy as np

from testbed.formats.documents.batch import DocumentBatch
from testbed.native.buffers import bytes_of, fetch_ahead, ints_of, longs_of
from testbed.native.jit import kernel
from testbed.storage.bits import narrow
from testbed.storage.buffer import DocumentBuffer
from testbed.storage.inversion import TokenizedDocuments, number_terms
from testbed.storage.lexicon import COUNTS
from testbed.storage.lexicon_writer import write_lexicon
from testbed.storage.manifest import PartitionRecord
from testbed.storage.numbering import number_documents
from testbed.storage.postings import BLOCK
from testbed.storage.postings_writer import write_postings
from testbed.storage.texts import records_of
from testbed.storage.weights import FIRST_FLOAT, check_total, codes_of, total_of, units_of
from testbed.strings import PADDING, offsets_of
from testbed.text.analysis import Analysis

_BYTES_A_WEIGHT = 8
_CODE_MASK = (1 << 32) - 1


@kernel
def _count_terms(tokens: np.ndarray, counts: np.ndarray) -> None:
    for slot in range(len(tokens)):
        ints_of(counts)[tokens[slot]] += 1


@kernel
def _place(documents: TokenizedDocuments, codes: np.ndarray, cursors: np.ndarray, postings: np.ndarray) -> None:
    """Sort the postings by term. Each is its document << 32 | its code."""
    tokens, cursor, out = ints_of(documents.tokens), ints_of(cursors), longs_of(postings)
    for number in range(len(documents.order)):
        arrival = documents.order[number]
        for slot in range(documents.starts[arrival], documents.starts[arrival + 1]):
            at = cursor[tokens[slot]]
            cursor[tokens[slot]] = at + 1
            out[at] = number << 32 | ints_of(codes)[slot]
            fetch_ahead(out + (at + 8))


@kernel
def _encode(starts: np.ndarray, postings: np.ndarray, scratch: np.ndarray, counts: np.ndarray, out: np.ndarray) -> int:
    documents, ends, written = ints_of(scratch[0]) + 1, ints_of(scratch[1]) + 1, 0
    documents[-1], ends[-1] = -1, 0
    for term in range(len(counts)):
        own, df = longs_of(postings) + starts[term], starts[term + 1] - starts[term]
        cf = largest = 0
        for at in range(df):
            cf, largest = cf + (own[at] & _CODE_MASK), max(largest, own[at] & _CODE_MASK)
            documents[at], ends[at] = own[at] >> 32, cf  # The sum may wrap, as only its steps are written.
        if largest >= FIRST_FLOAT:
            cf = 0
            for at in range(df):
                cf += units_of(own[at] & _CODE_MASK)
        size = write_postings(bytes_of(out) + written, documents, ends, df, ints_of(scratch[2]))
        row = longs_of(counts) + COUNTS * term
        row[0], row[1], row[2], row[3], row[4] = df, cf, largest, size, 0
        written += size
    return written


class VectorBuffer(DocumentBuffer):
    """If it is not `weighted`, the vectors are the counts of some text's terms, which are being merged."""

    def __init__(self, budget: int, weighted: bool = True) -> None:
        super().__init__(budget, positions=False)
        self._weighted = weighted

    def _clear(self) -> None:
        super()._clear()
        self.weights: list[np.ndarray] = []
        self.lengths: list[np.ndarray] = []

    @property
    def cost(self) -> int:
        return super().cost + _BYTES_A_WEIGHT * self._used

    def add(self, batch: DocumentBatch, analysis: Analysis, store_text: bool) -> int:
        assert batch.vectors
        text, starts, ends, weights, sizes, lengths = batch.vectors
        self.room_for(len(weights))[:] = self.vocabulary.number(text, starts, ends)
        self.weights.append(weights)
        self.lengths.append(lengths)
        self.values.add(batch.values, batch.value_names, len(self.docnos))
        self.accept(batch.docnos, sizes, records_of(batch, store_text))
        return int((lengths == 0).sum())

    def write(self, path: Path | None, analysis: Analysis | None) -> tuple[PartitionRecord, np.ndarray]:
        """The terms are kept as they are, under any analysis."""
        sizes, lengths, weights = map(np.concatenate, (self._slots, self.lengths, self.weights))
        fractional = any((part != np.floor(part)).any() for part in (*self.weights, lengths))
        self.weights.clear()
        if fractional:
            check_total(max(weights.sum(dtype=np.float64), lengths.sum()))
        docnos, docno_order = self._sort_docnos()
        order = number_documents(lengths, docno_order)
        codes, lengths = codes_of(weights, fractional), codes_of(lengths[order], fractional)
        del weights
        arrays = self._invert(TokenizedDocuments(self._tokens, offsets_of(sizes), order), codes) | {
            "lengths": narrow(lengths)
        }
        if self._weighted:
            arrays["sizes"] = narrow(sizes[order])
        record = self._publish(path, arrays, (docnos, docno_order, order), -1)
        if self._weighted:
            record = record._replace(
                words=int(sizes.sum()), length=total_of(lengths, fractional), fractional=fractional
            )
        return record, order

    def _invert(self, documents: TokenizedDocuments, codes: np.ndarray) -> dict[str, np.ndarray]:
        df = np.zeros(len(self.vocabulary), np.int32)
        _count_terms(self._tokens[: self._used], df)
        terms, numbers = number_terms(self.vocabulary.words(), df)
        starts = offsets_of(np.bincount(numbers, df, terms.size)[: terms.size].astype(np.int64))
        _place(documents, codes, starts[numbers].astype(np.int32), self._occurrences)
        counts, out = np.empty((terms.size, COUNTS), np.int64), np.empty(14 * self._used + PADDING, np.uint8)
        scratch = np.empty((3, max(len(documents.order), BLOCK) + 2), np.int32)
        size = _encode(starts, self._occurrences, scratch, counts, out)
        return {**write_lexicon(terms, counts), "postings": out[:size], "positions": out[:0]}
