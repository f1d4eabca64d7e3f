"""From an occurrence to its sentence, paragraph and field, in constant time.

All the slots of a shard are laid end to end. A ruler has a bit for each, set where a unit starts, and with every 32
bits the number of units before them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from testbed.native.jit import kernel
from testbed.native.memory import address_of, count_ones, i32_at, i64_at, prefetch
from testbed.storage.positions import POSITION_MASK
from testbed.storage.shard import Shard
from testbed.storage.strings import offsets_of
from testbed.storage.structure import OPENS_FIELD, OPENS_PARAGRAPH, Sentences

_GROUP = 256
_ROOM = np.empty(_GROUP, np.int64)
_FLAGS = {"sentence": 0, "paragraph": OPENS_PARAGRAPH, "field": OPENS_FIELD}


class Ruler(NamedTuple):
    marks: np.ndarray  # int64: units before << 32 | bits
    first_slots: np.ndarray  # int64, of each document and of the end
    first_units: np.ndarray  # int32, likewise

    def units(self, occurrences: np.ndarray) -> np.ndarray:
        """Numbered through the whole shard."""
        units = np.empty(len(occurrences), np.int32)
        _measure(self, occurrences, False, units, _ROOM)
        return units

    def ordinals(self, occurrences: np.ndarray) -> np.ndarray:
        """Numbered from 0 in each document."""
        units = np.empty(len(occurrences), np.int32)
        _measure(self, occurrences, True, units, _ROOM)
        return units


@kernel
def _measure(ruler: Ruler, occurrences: np.ndarray, in_document: bool, units: np.ndarray, room: np.ndarray) -> None:
    """A group's marks are all asked for before any is read, so that their cache misses overlap."""
    marks, first_slots, slots = address_of(ruler.marks), i64_at(address_of(ruler.first_slots)), i64_at(address_of(room))
    for first in range(0, len(occurrences), _GROUP):
        group, out = i64_at(address_of(occurrences) + 8 * first), i32_at(address_of(units) + 4 * first)
        count = min(_GROUP, len(occurrences) - first)
        for index in range(count):
            slots[index] = first_slots[group[index] >> 32] + (group[index] & POSITION_MASK)
            prefetch(marks + 8 * (slots[index] >> 5))
        for index in range(count):
            mark = i64_at(marks)[slots[index] >> 5]
            out[index] = (mark >> 32) + count_ones(mark << 63 - (slots[index] & 31)) - 1
        for index in range(count if in_document else 0):
            out[index] -= ruler.first_units[np.uint64(group[index] >> 32)]


@kernel
def _mark(sentences: Sentences, flag: int, first_document: int, ruler: Ruler) -> None:
    slot, unit = ruler.first_slots[first_document], ruler.first_units[first_document]
    for document in range(len(sentences.first) - 1):
        for sentence in range(sentences.first[document], sentences.first[document + 1]):
            opens = sentences.opens[sentence] & flag == flag
            ruler.marks[slot >> 5] |= opens << (slot & 31)
            unit += opens
            slot += sentences.slots[sentence]
        ruler.first_slots[first_document + document + 1], ruler.first_units[first_document + document + 1] = slot, unit


@kernel
def _count_marks(marks: np.ndarray) -> None:
    before = 0
    for index in range(len(marks)):
        bits = marks[index]
        marks[index] = before << 32 | bits
        before += count_ones(bits)


class Layout:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._rulers: dict[str, Ruler] = {}
        self._field_lengths: dict[int, np.ndarray] = {}
        self.field_names = sorted({name for stretch in shard.stretches for name in stretch.partition.fields})

    @cached_property
    def _sentences(self) -> list[Sentences]:
        return [partition.sentences(low, high) for partition, low, high in self._shard.stretches]

    def ruler(self, unit: str) -> Ruler:
        if unit not in self._rulers:
            slots, size = sum(int(part.slots.sum()) for part in self._sentences), self._shard.size + 1
            ruler = Ruler(np.zeros(slots // 32 + 1, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int32))
            for sentences, first in zip(self._sentences, self._shard.starts.tolist(), strict=False):
                _mark(sentences, _FLAGS[unit], first, ruler)
            _count_marks(ruler.marks)
            self._rulers[unit] = ruler
        return self._rulers[unit]

    @cached_property
    def _field_of_unit(self) -> np.ndarray:
        codes = [
            np.searchsorted(self.field_names, stretch.partition.fields)[sentences.fields]
            for stretch, sentences in zip(self._shard.stretches, self._sentences, strict=True)
        ]
        return np.concatenate([np.zeros(0, np.int64), *codes]).astype(np.int32)

    def fields(self, occurrences: np.ndarray) -> np.ndarray:
        """Indexes into `field_names`."""
        return self._field_of_unit.take(self.ruler("field").units(occurrences))

    @cached_property
    def paragraph_of_sentence(self) -> np.ndarray:
        """From 0 in each document."""
        parts = [np.zeros(0, np.int32)]
        for sentences in self._sentences:
            running = np.cumsum(sentences.opens & OPENS_PARAGRAPH, dtype=np.int32)
            sizes = np.diff(sentences.first)
            parts.append(running - np.repeat(running[sentences.first[:-1][sizes > 0]], sizes[sizes > 0]))
        ordinals = np.concatenate(parts)
        return ordinals.astype(np.uint16) if ordinals.max(initial=0) < 1 << 16 else ordinals

    @cached_property
    def most_paragraphs(self) -> int:
        return int(self.paragraph_of_sentence.max(initial=0)) + 1

    def field_lengths(self, field: int) -> np.ndarray:
        """Each document's words in one field."""
        if field not in self._field_lengths:
            words = [
                np.diff(offsets_of(part.slots)[np.append(np.flatnonzero(part.opens & OPENS_FIELD), len(part.slots))])
                - 1
                for part in self._sentences
            ]
            running = offsets_of(np.concatenate(words) * (self._field_of_unit == field))
            self._field_lengths[field] = np.diff(running[self.ruler("field").first_units]).astype(np.int32)
        return self._field_lengths[field]

    def coordinates(self, occurrences: np.ndarray) -> dict[str, np.ndarray]:
        """Paragraph, sentence and word count from 1 through the document."""
        return {
            "field": np.array(self.field_names, str)[self.fields(occurrences)],
            "paragraph": self.ruler("paragraph").ordinals(occurrences) + 1,
            "sentence": self.ruler("sentence").ordinals(occurrences) + 1,
            "word": (occurrences & POSITION_MASK) - self.ruler("field").ordinals(occurrences),
        }
