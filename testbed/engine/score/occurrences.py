"""Occurrences are given their coordinates, which `occurrence` hooks turn into weights.

A hook that reads just one coordinate is called once for each value of it, and then looked up in that table.
"""

from collections.abc import Callable

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import BoundaryIndex, FieldSpans, Layout, find_spans, find_units
from testbed.errors import UserError
from testbed.models.calling import ROWS, ModelPart, Rows, WeightError, weigh
from testbed.models.statistics import Place
from testbed.native.buffers import Buffer, Bytes, Floats, Ints, Longs
from testbed.native.jit import helper, inline
from testbed.native.structs import Instance, Struct, room
from testbed.storage.positions import POSITION_MASK

WORD, SENTENCE, PARAGRAPH, FIELD, SENTENCE_TERMS, PARAGRAPH_TERMS = range(len(Place._fields))
COORDINATES = len(Place._fields)
OF_THE_QUERY = 1 << SENTENCE_TERMS | 1 << PARAGRAPH_TERMS  # These coordinates depend on the query's other words.
MOST_TERMS = 255  # Those two stop here.


class Structure(Struct):
    """It has only the parts that are needed for the coordinates in use."""

    sentences: Buffer[BoundaryIndex]
    paragraphs: Buffer[BoundaryIndex]
    spans: Buffer[FieldSpans]


class OccurrenceHook(Struct):
    coordinates: int  # There is a bit for each that it reads.
    tabulated: int  # `table` is by this coordinate. With -1 here, `part` is called.
    table: Floats
    part: Buffer[ModelPart]


class PlaceSpace(Struct):
    sentence_terms: Bytes  # These two count the query's words by unit, while a query's candidates are weighed.
    paragraph_terms: Bytes
    columns: Longs = room(COORDINATES * ROWS)
    documents: Ints = room(ROWS)
    values: Floats = room(ROWS)


@helper
def find_coordinate(
    structure: Structure, space: PlaceSpace, coordinate: int, occurrences: Longs, count: int, out: Ints
) -> None:
    """Write one coordinate of each occurrence, less one."""
    if coordinate == WORD or coordinate == FIELD:
        first = structure.spans[0].first
        find_spans(structure.spans[0], occurrences, count, out)
        for at in range(count):
            field = out[at] - first[occurrences[at] >> 32]
            out[at] = field if coordinate == FIELD else (occurrences[at] & POSITION_MASK) - field - 1
        return
    by_sentence = (coordinate == SENTENCE) | (coordinate == SENTENCE_TERMS)
    boundaries = structure.sentences if by_sentence else structure.paragraphs
    find_units(boundaries[0], occurrences, count, coordinate < FIELD, out)
    terms = space.sentence_terms if by_sentence else space.paragraph_terms
    for at in range(count if coordinate > FIELD else 0):
        out[at] = terms[out[at]] - 1


@helper
def fill_columns(
    structure: Structure, space: PlaceSpace, coordinates: int, given: tuple[Longs, int], scratch: Ints, rows: Rows
) -> None:
    """Write these coordinates of the given occurrences into the rows' columns."""
    occurrences, count = given
    for coordinate in range(COORDINATES):
        if coordinates >> coordinate & 1:
            find_coordinate(structure, space, coordinate, occurrences, count, scratch)
            column = rows.coordinates + coordinate * rows.stride
            for at in range(count):
                column[at] = scratch[at] + 1


@inline
def apply_hook(
    hook: OccurrenceHook, room: tuple[Structure, PlaceSpace, Rows, Ints], given: tuple[Longs, int], weights: Floats
) -> None:
    """Multiply each occurrence's weight by the hook's value. The last of `room` has an integer an occurrence."""
    (structure, space, rows, scratch), (occurrences, count) = room, given
    if hook.tabulated >= 0:
        find_coordinate(structure, space, hook.tabulated, occurrences, count, scratch)
        table = hook.table + 1
        for at in range(count):
            weights[at] *= table[scratch[at]]
        return
    rows.coordinates, rows.stride = space.columns, ROWS
    for first in range(0, count, ROWS):
        size = min(count - first, ROWS)
        fill_columns(structure, space, hook.coordinates, (occurrences + first, size), scratch, rows)
        for at in range(size):
            space.documents[at] = occurrences[first + at] >> 32
        if not weigh(hook.part[0], rows, space.documents, weights + first, size, space.values):
            raise WeightError("occurrence")
        for at in range(size):
            weights[first + at] *= space.values[at]


def coordinates_read(reads: frozenset[str], owner: str) -> int:
    return sum(1 << bit for bit, name in enumerate(Place._fields) if f"{owner}.{name}" in reads)


def structure_for(layout: Layout, coordinates: int) -> Instance:
    structure = Instance(Structure)
    if coordinates & (1 << WORD | 1 << FIELD):
        structure.update(spans=layout.field_spans.struct)
    if coordinates & (1 << SENTENCE | 1 << SENTENCE_TERMS):
        structure.update(sentences=layout.boundaries("sentence").struct)
    if coordinates & (1 << PARAGRAPH | 1 << PARAGRAPH_TERMS):
        structure.update(paragraphs=layout.boundaries("paragraph").struct)
    return structure


class Hook:
    """It builds an OccurrenceHook, whose values lie between `least` and `most`."""

    def __init__(
        self, coordinates: int, table: np.ndarray | None, part: Instance | None = None, most: float = 0
    ) -> None:
        self.coordinates, self.struct = coordinates, Instance(OccurrenceHook, coordinates=coordinates, tabulated=-1)
        if table is None:
            self.least, self.most = 0.0, most
            self.struct.update(part=part)
        else:
            self.least, self.most = float(table.min()), float(table.max())
            # Only a count of terms can be zero, so any other table repeats its first value there.
            table = table if coordinates & OF_THE_QUERY else np.append(table[:1], table)
            self.struct.update(tabulated=coordinates.bit_length() - 1, table=table)


def _values_of(corpus: Corpus, coordinate: int) -> np.ndarray:
    if 1 << coordinate & OF_THE_QUERY:
        return np.arange(MOST_TERMS + 1)
    if coordinate == WORD:
        return np.arange(corpus.shard.lengths.max(initial=1)) + 1
    units = corpus.layout.field_spans if coordinate == FIELD else corpus.layout.boundaries(Place._fields[coordinate])
    return np.arange(units.most_in_a_document) + 1


def hook_of_option(corpus: Corpus, function: Callable[[Place], float], coordinate: int) -> Hook:
    """Tabulate a plain Python function that reads one coordinate."""
    try:
        values = [function(Place(*[value] * COORDINATES)) for value in _values_of(corpus, coordinate).tolist()]
        table = np.array(values, np.float32)
    except ArithmeticError:
        table = np.array([np.inf], np.float32)
    if not (np.isfinite(table) & (table >= 0)).all():
        raise UserError("--position: a paragraph's weight must be a number, zero or more")
    return Hook(1 << coordinate, table)


def hook_of_model(corpus: Corpus, bound: BoundModel) -> Hook:
    reads = bound.loops["occurrence"].reads
    coordinates = coordinates_read(reads, "place") or 1 << FIELD
    if coordinates.bit_count() == 1 and not any(name.startswith("doc.") for name in reads):
        values = _values_of(corpus, coordinates.bit_length() - 1)
        # With no stride, every column is this one.
        table = bound.try_part("occurrence", np.zeros(len(values), np.int32), 0, Instance(Rows, coordinates=values))
        if not np.isnan(table).any():
            return Hook(coordinates, table)
    return Hook(coordinates_read(reads, "place"), None, bound.parts["occurrence"], bound.occurrence_bound())
