"""Indexes of boundaries give the sentence, the paragraph and the field of an occurrence."""

from functools import cached_property

import numpy as np

from testbed.engine.match.arrays import lower_bound
from testbed.native.bit_operations import count_ones
from testbed.native.buffers import Ints, Longs, fetch_ahead, ints_of, longs_of
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import Instance, Struct, structs_of
from testbed.storage.positions import POSITION_MASK
from testbed.storage.shard import Shard
from testbed.storage.structure import OPENS_FIELD, OPENS_PARAGRAPH, Sentences
from testbed.strings import offsets_of

_LOOK_AHEAD = 32  # This many occurrences lie between asking for a cache line and reading it.
_FLAGS = {"sentence": 0, "paragraph": OPENS_PARAGRAPH}


class BoundaryIndex(Struct):
    """It records where sentences, or paragraphs, start.

    There is a bit for each slot of a document, which is set where a unit starts. Every 32 bits make a mark, together
    with the number of the document's units before them.
    """

    marks: Longs  # Each is that number less one << 32 | its bits.
    first_marks: Ints  # These three have a value for each document, and for the end.
    first_slots: Longs
    first_units: Ints


class FieldSpans(Struct):
    """A span is unbroken text of one field. Document i has spans first[i]:first[i + 1]."""

    first: Ints
    ends: Ints  # The span ends before this position.
    fields: Ints
    lengths: Ints  # The span's field has this many words in the whole document.


@inline
def _ask_for_mark(marks: Longs, first_marks: Ints, occurrence: int) -> int:
    mark = first_marks[occurrence >> 32] + ((occurrence & POSITION_MASK) >> 5)
    fetch_ahead(marks + mark)
    return mark


@inline
def unit_at(mark: int, occurrence: int) -> int:
    return (mark >> 32) + count_ones(mark << (~occurrence & 31 | 32))


@helper
def find_units(index: BoundaryIndex, occurrences: Longs, count: int, in_document: bool, units: Ints) -> None:
    """Number each occurrence's unit from 0, through the shard or through its document."""
    marks, first_marks, first_units, lead = index.marks, index.first_marks, index.first_units, min(count, _LOOK_AHEAD)
    for at in range(lead):
        units[at] = _ask_for_mark(marks, first_marks, occurrences[at])
    for at in range(count - lead):
        units[at + lead] = _ask_for_mark(marks, first_marks, occurrences[at + lead])
        units[at] = unit_at(marks[units[at]], occurrences[at])
    for at in range(count - lead, count):
        units[at] = unit_at(marks[units[at]], occurrences[at])
    for at in range(0 if in_document else count):
        units[at] += first_units[occurrences[at] >> 32]


@inline
def span_of(spans: FieldSpans, occurrence: int) -> int:
    """Return an occurrence's span. The last is tried first, as it usually holds most of the words."""
    document, position, ends = occurrence >> 32, occurrence & POSITION_MASK, spans.ends
    low, high = spans.first[document], spans.first[document + 1] - 1
    if low < high and position < ends[high - 1]:
        return lower_bound(ends, low, high - 1, position + 1)
    return high


@helper
def find_spans(spans: FieldSpans, occurrences: Longs, count: int, out: Ints) -> None:
    for at in range(count):
        out[at] = span_of(spans, occurrences[at])


@kernel
def _find_units(index: np.ndarray, occurrences: np.ndarray, in_document: bool, units: np.ndarray) -> None:
    find_units(structs_of(index)[0], longs_of(occurrences), len(units), in_document, ints_of(units))


@kernel
def _find_spans(spans: np.ndarray, occurrences: np.ndarray, out: np.ndarray) -> None:
    find_spans(structs_of(spans)[0], longs_of(occurrences), len(out), ints_of(out))


@kernel
def _mark(sentences: Sentences, flag: int, first_document: int, indexes: np.ndarray) -> None:
    index = structs_of(indexes)[0]
    for own in range(len(sentences.first) - 1):
        document, slot, units = first_document + own, 0, 0
        marks = index.marks + index.first_marks[document]
        for sentence in range(sentences.first[own], sentences.first[own + 1]):
            marks[slot >> 5] |= (sentences.opens[sentence] & flag == flag) << (slot & 31)
            slot += sentences.slots[sentence]
        for mark in range(slot + 31 >> 5):
            bits = marks[mark]
            marks[mark], units = units - 1 << 32 | bits, units + count_ones(bits)
        index.first_marks[document + 1] = index.first_marks[document] + (slot + 31 >> 5)
        index.first_slots[document + 1] = index.first_slots[document] + slot
        index.first_units[document + 1] = index.first_units[document] + units


class Boundaries:
    """It builds a BoundaryIndex, and lets Python query it."""

    def __init__(self, shard: Shard, sentences: list[Sentences], unit: str) -> None:
        marks = np.zeros(sum(int(part.slots.sum()) for part in sentences) // 32 + shard.size + 1, np.int64)
        self.first_slots = np.zeros(shard.size + 1, np.int64)
        self.first_units, first_marks = np.zeros((2, shard.size + 1), np.int32)
        firsts = {"first_marks": first_marks, "first_slots": self.first_slots, "first_units": self.first_units}
        self.struct = Instance(BoundaryIndex, marks=marks, **firsts)
        for part, first in zip(sentences, shard.starts.tolist(), strict=False):
            _mark(part, _FLAGS[unit], first, self.struct.array)
        self.most_in_a_document = int(np.diff(self.first_units).max(initial=1))

    def units(self, occurrences: np.ndarray, in_document: bool = False) -> np.ndarray:
        units = np.empty(len(occurrences), np.int32)
        _find_units(self.struct.array, np.ascontiguousarray(occurrences), in_document, units)
        return units


@kernel
def _list_spans(sentences: Sentences, codes: np.ndarray, first_document: int, out: np.ndarray) -> None:
    """`codes` has a row that translates the partition's field numbers, and a row of zeros to count words in."""
    spans, words = structs_of(out)[0], ints_of(codes[1])
    first, ends, fields = spans.first + first_document, spans.ends, spans.fields
    span = first[0]
    for document in range(len(sentences.first) - 1):
        position = field = 0
        for sentence in range(sentences.first[document], sentences.first[document + 1]):
            if sentences.opens[sentence] & OPENS_FIELD:
                field = sentences.fields[span - first[0]]
                fields[span], words[field] = codes[0, field], words[field] - 1
                span += 1
            position += sentences.slots[sentence]
            ends[span - 1], words[field] = position, words[field] + sentences.slots[sentence]
        first[document + 1] = span
        for own in range(first[document], span):
            spans.lengths[own] = words[sentences.fields[own - first[0]]]
        for own in range(first[document], span):
            words[sentences.fields[own - first[0]]] = 0


class Fields:
    """It builds FieldSpans. A field's number is its place among the shard's sorted field names."""

    def __init__(self, shard: Shard, sentences: list[Sentences], names: list[str]) -> None:
        count = sum(len(part.fields) for part in sentences)
        self._first = np.zeros(shard.size + 1, np.int32)
        self._ends, self.fields, self._lengths = np.empty((3, count), np.int32)
        self.struct = Instance(
            FieldSpans, first=self._first, ends=self._ends, fields=self.fields, lengths=self._lengths
        )
        for segment, part, first in zip(shard.segments, sentences, shard.starts.tolist(), strict=False):
            codes = np.zeros((2, len(segment.partition.fields)), np.int32)
            codes[0] = np.searchsorted(names, segment.partition.fields)
            _list_spans(part, codes, first, self.struct.array)
        self.first_slots = offsets_of(shard.lengths) + self._first
        self.most_in_a_document = int(np.diff(self._first).max(initial=1))

    def units(self, occurrences: np.ndarray, in_document: bool = False) -> np.ndarray:
        spans = np.empty(len(occurrences), np.int32)
        _find_spans(self.struct.array, np.ascontiguousarray(occurrences), spans)
        return spans - self._first[occurrences >> 32] if in_document else spans

    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each span's document, its field, and that field's length in the document."""
        return (
            np.repeat(np.arange(len(self._first) - 1, dtype=np.int32), np.diff(self._first)),
            self.fields,
            self._lengths,
        )

    def words_by_field(self, live: np.ndarray, fields: int) -> np.ndarray:
        counts = np.diff(self._first)
        starts = np.append(0, self._ends[:-1])[: len(self._ends)]
        starts[offsets_of(counts)[:-1][counts > 0]] = 0
        words = (self._ends - starts - 1) * np.repeat(live, counts)
        return np.bincount(self.fields, words, fields).astype(np.int64)


class Layout:
    """It holds the structure of a shard's documents. Each part is built when it is first needed."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._boundaries: dict[str, Boundaries] = {}
        self.field_names = sorted({name for segment in shard.segments for name in segment.partition.fields})

    def _sentences(self) -> list[Sentences]:
        self._shard.require_positions()
        return [partition.sentences(low, high) for partition, low, high in self._shard.segments]

    def boundaries(self, unit: str) -> Boundaries:
        if unit not in self._boundaries:
            self._boundaries[unit] = Boundaries(self._shard, self._sentences(), unit)
        return self._boundaries[unit]

    def unit_lengths(self, unit: str) -> np.ndarray:
        """Return the words in each sentence or paragraph of the shard."""
        lengths = [np.zeros(0, np.int32)]
        for slots, opens, *_ in self._sentences():
            starts = np.flatnonzero(opens & _FLAGS[unit] == _FLAGS[unit])
            lengths.append(np.add.reduceat(slots - (opens & OPENS_FIELD > 0), starts, dtype=np.int32))
        return np.concatenate(lengths)

    @cached_property
    def field_spans(self) -> Fields:
        return Fields(self._shard, self._sentences(), self.field_names)

    def fields(self, occurrences: np.ndarray) -> np.ndarray:
        """Return each occurrence's field, as an index into `field_names`."""
        return self.field_spans.fields.take(self.field_spans.units(occurrences))

    def words(self, occurrences: np.ndarray) -> np.ndarray:
        """Return each occurrence's word, counted from 1 through its document."""
        return (occurrences & POSITION_MASK) - self.field_spans.units(occurrences, True)

    def coordinates(self, occurrences: np.ndarray) -> dict[str, np.ndarray]:
        """Paragraphs, sentences and words are counted from 1 through the document."""
        return {
            "field": np.array(self.field_names, str)[self.fields(occurrences)],
            "paragraph": self.boundaries("paragraph").units(occurrences, True) + 1,
            "sentence": self.boundaries("sentence").units(occurrences, True) + 1,
            "word": self.words(occurrences),
        }
