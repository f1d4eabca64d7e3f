"""Documents wait in memory until they become a partition."""

from pathlib import Path

import numpy as np

from testbed.formats.documents.batch import DocumentBatch
from testbed.storage.container import write_container
from testbed.storage.docnos import write_docnos
from testbed.storage.inversion import TermSlots, TokenizedDocuments, invert, leave_uninverted
from testbed.storage.manifest import PartitionRecord
from testbed.storage.numbering import inverse_permutation, number_documents, strata_for
from testbed.storage.strings import gather, merged_order
from testbed.storage.texts import records_of, write_texts
from testbed.storage.tokens import OTHER, ROLES, write_tokens
from testbed.storage.values import ValueWriter
from testbed.strings import Strings, join_strings, offsets_of, strings_of
from testbed.text.analysis import Analysis
from testbed.text.vocabulary import WordTable
from testbed.text.words import find_words

# These are the peak costs while a partition is written. A token is 4 bytes, its occurrence 8, and it is about
# 2 in the encoded arrays and 2 more in the file's image; words and docnos pass through Python objects.
BYTES_A_SLOT, _BYTES_A_WORD, _BYTES_A_DOCUMENT, _BYTES_A_TEXT_BYTE = 16, 320, 260, 4
_KEPT_BYTES_A_SLOT = 12
MOST_BYTES = 6 << 30  # This keeps every count and offset inside a partition within 31 bits.


class DocumentBuffer:
    def __init__(self, budget: int, positions: bool = True) -> None:
        self.budget, self._positions = min(budget, MOST_BYTES), positions
        # These are kept from one partition to the next, as clearing fresh pages costs as much as filling them.
        self._tokens, self._occurrences = np.empty(0, np.int32), np.empty(0, np.int64)
        self._most_used = 0
        self._clear()

    def _clear(self) -> None:
        self.vocabulary = WordTable()
        self.docnos: list[bytes] = []
        self.values = ValueWriter()
        self._fields: dict[str, int] = {}
        self._slots: list[np.ndarray] = []
        self._records: list[Strings] = []
        self._used = self._text_bytes = 0

    @property
    def cost(self) -> int:
        return (
            BYTES_A_SLOT * self._used
            + _KEPT_BYTES_A_SLOT * max(self._most_used - self._used, 0)
            + _BYTES_A_WORD * len(self.vocabulary)
            + _BYTES_A_DOCUMENT * len(self.docnos)
            + _BYTES_A_TEXT_BYTE * (self._text_bytes + 2 * self.vocabulary.text_bytes)
            + self.values.cost
        )

    def field_numbers(self, names: list[str]) -> np.ndarray:
        return np.array([self._fields.setdefault(name, len(self._fields)) for name in names], np.int32)

    def room_for(self, slots: int) -> np.ndarray:
        """Return the room for the next documents' tokens, which are written before `accept` is called."""
        if self._used + slots > len(self._tokens):
            larger = np.empty(self.budget // BYTES_A_SLOT + 4 * slots + self._used, np.int32)
            larger[: self._used] = self._tokens[: self._used]
            self._tokens, self._occurrences = larger, np.empty(len(larger), np.int64)
        return self._tokens[self._used : self._used + slots]

    def accept(self, docnos: list[bytes], slots: np.ndarray, records: Strings) -> None:
        self.docnos += docnos
        self._slots.append(slots)
        self._records.append(records)
        self._used += int(slots.sum())
        self._text_bytes += len(records.text) + sum(map(len, docnos))

    def add(self, batch: DocumentBatch, analysis: Analysis, store_text: bool) -> int:
        """Add the documents, and return how many of them have no words."""
        words = find_words(batch.text, batch.pieces, analysis.legacy)
        numbers = self.vocabulary.number(batch.text, words.starts, words.ends)
        roles = np.array([ROLES.get(name, OTHER) for name in batch.fields], np.int32)
        tokens, slots = self.room_for(len(numbers) + len(batch.pieces)), np.empty(len(batch.docnos), np.int64)
        fields = self.field_numbers(batch.fields)
        write_tokens(batch.pieces, batch.first_piece, fields, roles, words, numbers, tokens, slots)
        self.values.add(batch.values, batch.value_names, len(self.docnos))
        self.accept(batch.docnos, slots, records_of(batch, store_text))
        return int((slots == 0).sum())

    def write(self, path: Path | None, analysis: Analysis | None) -> tuple[PartitionRecord, np.ndarray]:
        """Empty the buffer into a file, or with no path into memory. With no analysis, the words are terms already.

        Return its record, and the order in which the documents were stored.
        """
        (documents, orders), words = self._number_documents(), self.vocabulary.words()
        terms = analysis.terms(words) if analysis else words
        arrays, main_field = invert(documents, terms, len(self._fields), self._occurrences, self._positions)
        return self._publish(path, arrays, orders, main_field), documents.order

    def write_uninverted(self, analysis: Analysis) -> tuple[PartitionRecord, np.ndarray, TermSlots]:
        """Do as `write` does with no path, but leave the terms out of the partition, and return them in order."""
        documents, orders = self._number_documents()
        arrays, text = leave_uninverted(documents, analysis.terms(self.vocabulary.words()), len(self._fields))
        return self._publish(None, arrays, orders, -1), documents.order, text

    def _number_documents(self) -> tuple[TokenizedDocuments, tuple[Strings, np.ndarray, np.ndarray]]:
        slots, (docnos, docno_order) = np.concatenate(self._slots), self._sort_docnos()
        order = number_documents(slots, docno_order)
        return TokenizedDocuments(self._tokens, offsets_of(slots), order), (docnos, docno_order, order)

    def _sort_docnos(self) -> tuple[Strings, np.ndarray]:
        arrived = strings_of(self.docnos)
        return gather(arrived, order := merged_order(arrived)), order

    def _publish(
        self,
        path: Path | None,
        arrays: dict[str, np.ndarray],
        orders: tuple[Strings, np.ndarray, np.ndarray],
        main_field: int,
    ) -> PartitionRecord:
        """Write the inverted arrays with the rest. `orders` has what `_sort_docnos` gives, and the order of storing."""
        (docnos, docno_order, order), fields = orders, list(self._fields)
        arrays |= write_docnos(docnos, inverse_permutation(docno_order)[order])
        arrays |= write_texts(gather(join_strings(self._records), order))
        arrays |= self.values.arrays(order)
        attributes = {"fields": fields, "strata": strata_for(len(order)), "main_field": main_field}
        seal = write_container(path, arrays, attributes)
        # One giant document must not leave so much in hand that later partitions have no room.
        self._most_used = max(self._most_used, self._used)
        if BYTES_A_SLOT * self._most_used > 1.05 * self.budget:
            self._tokens, self._occurrences, self._most_used = np.empty(0, np.int32), np.empty(0, np.int64), 0
        self._clear()
        return PartitionRecord(seal, len(order), len(order), int(arrays["lengths"].sum()), positions=self._positions)
