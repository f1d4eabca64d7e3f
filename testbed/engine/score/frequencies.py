"""Frequencies in which occurrences count unequally: by paragraph, and by field."""

from collections.abc import Mapping

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.corpus import Corpus, check_fields, field_names
from testbed.engine.match.arrays import count_runs
from testbed.engine.match.boundaries import BoundaryIndex, FieldSpans, find_spans, find_units, span_of
from testbed.engine.options import PositionWeight
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.models.calling import ROWS, FieldRow, ModelPart, Rows, WeightError, weigh
from testbed.native.buffers import (
    Buffer,
    Doubles,
    Floats,
    Ints,
    Longs,
    doubles_of,
    fetch_ahead,
    floats_of,
    ints_of,
    longs_of,
)
from testbed.native.casts import float32
from testbed.native.jit import helper, inline, kernel
from testbed.native.lanes import multiply_add
from testbed.native.structs import Instance, Struct, room, structs_of
from testbed.storage.positions import POSITION_MASK

_MOST_FIELDS = 1 << 16  # One document has far fewer different fields than this.
_LOOK_AHEAD = 16  # This many documents lie between asking for a cache line and reading it.
_KEPT = np.array([1.0, 0.0])
_ANY_FREQUENCY = 1e30


class FrequencyRule(Struct):
    """How a term's occurrences in a document become its tf."""

    by_paragraph: int  # These three are flags.
    by_field: int
    by_hook: int  # The model's `field_frequency` hook is applied to each field's count.
    all_count: int  # Every occurrence adds something.
    most: float  # No occurrence adds more than this.
    paragraph_weights: Floats
    field_weights: Doubles
    field_means: Doubles
    paragraphs: Buffer[BoundaryIndex]
    spans: Buffer[FieldSpans]
    hook: Buffer[ModelPart]


class CellSpace(Struct):
    """Room for cells. A cell is a term's count in one field of one document."""

    documents: Ints = room(ROWS + _MOST_FIELDS)
    spans: Ints = room(ROWS + _MOST_FIELDS)
    counts: Doubles = room(ROWS + _MOST_FIELDS)
    tf: Floats = room(ROWS + _MOST_FIELDS)
    values: Floats = room(ROWS + _MOST_FIELDS)
    fields: Buffer[FieldRow] = room(ROWS + _MOST_FIELDS)


@helper
def weigh_occurrences(rule: FrequencyRule, occurrences: Longs, count: int, weights: Floats, scratch: Ints) -> None:
    """Write what each occurrence counts for, before a model's own treatment of fields."""
    if rule.by_paragraph:
        find_units(rule.paragraphs[0], occurrences, count, True, scratch)
        by_paragraph = rule.paragraph_weights
        for at in range(count):
            weights[at] = by_paragraph[scratch[at]]
    else:
        for at in range(count):
            weights[at] = 1
    if rule.by_field:
        find_spans(rule.spans[0], occurrences, count, scratch)
        by_field, fields = rule.field_weights, rule.spans[0].fields
        for at in range(count):
            weights[at] *= by_field[fields[scratch[at]]]


@inline
def keep_positive(documents: Ints, tf: Floats, count: int) -> int:
    kept = 0
    for at in range(count):
        kept += tf[at] > 0
    if kept == count:
        return count
    kept = 0
    for at in range(count):
        document, own = documents[at], tf[at]
        documents[kept], tf[kept] = document, own
        kept += own > 0
    return kept


@inline
def _sum_runs(occurrences: Longs, weights: Floats, count: int, documents: Ints, tf: Floats) -> int:
    """A branch at each new document would often be mispredicted, so the total is multiplied by zero there instead."""
    place, previous, total, kept = -1, -1, 0.0, doubles_of(_KEPT)
    for at in range(count):
        document = occurrences[at] >> 32
        is_new = int(document != previous)
        total, place, previous = multiply_add(total, kept[is_new], weights[at]), place + is_new, document
        documents[place], tf[place] = document, total
    return place + 1


@inline
def _add_to_cell(cells: CellSpace, first: int, end: int, fields: Ints, span: int, weight: float) -> int:
    """A document's cells first:end are kept in the order of their fields. Return their new end."""
    spans, counts, place = cells.spans, cells.counts, end
    while place > first and fields[spans[place - 1]] > fields[span]:
        place -= 1
    if place > first and fields[spans[place - 1]] == fields[span]:
        counts[place - 1] += weight
        return end
    for later in range(end, place, -1):
        spans[later], counts[later] = spans[later - 1], counts[later - 1]
    spans[place], counts[place] = span, weight
    return end + 1


@inline
def _total(rule: FrequencyRule, weights: Floats, count: int) -> float:
    total = 0.0
    for at in range(count if rule.by_paragraph else 0):
        total += weights[at]
    return total if rule.by_paragraph else count


@helper
def _add_cells(
    rule: FrequencyRule, cells: CellSpace, first: int, occurrences: Longs, weights: Floats, count: int
) -> int:
    """Make a cell for each field that has any of one document's occurrences. Return the new end of the cells."""
    end, fields = first, rule.spans[0].fields
    for at in range(count):
        end = _add_to_cell(cells, first, end, fields, span_of(rule.spans[0], occurrences[at]), weights[at])
        cells.documents[end - 1] = occurrences[at] >> 32
    return end


@helper
def _sum_cells(rule: FrequencyRule, rows: Rows, cells: CellSpace, count: int, documents: Ints, tf: Floats) -> int:
    """Apply the hook to each cell, and add up each document's values."""
    fields, lengths, kept = rule.spans[0].fields, rule.spans[0].lengths, 0
    weights, means = rule.field_weights, rule.field_means
    for cell in range(count):
        if float32(cells.counts[cell]) > 0:
            row, span = cells.fields[kept], cells.spans[cell]
            row.weight, row.mean_length, row.length = weights[fields[span]], means[fields[span]], lengths[span]
            cells.documents[kept], cells.tf[kept], kept = cells.documents[cell], cells.counts[cell], kept + 1
    rows.fields = cells.fields
    if not weigh(rule.hook[0], rows, cells.documents, cells.tf, kept, cells.values):
        raise WeightError("field_frequency")
    place, previous, total = -1, -1, float32(0)
    for cell in range(kept):
        document = cells.documents[cell]
        total = (total if document == previous else float32(0)) + cells.values[cell]
        place += document != previous
        documents[place], tf[place], previous = document, total, document
    return place + 1


@helper
def sum_by_document(
    rule: FrequencyRule,
    occurrences: Longs,
    weights: Floats,
    count: int,
    out: tuple[Ints, Floats],
    space: tuple[Rows, CellSpace, Ints],
) -> int:
    """Write each document and its tf, and return their number. A document whose tf is not positive is left out.

    The last of `space` has room for an integer an occurrence.
    """
    (documents, tf), (rows, cells, counts) = out, space
    if not rule.by_hook:
        found = _sum_runs(occurrences, weights, count, documents, tf)
        return found if rule.all_count else keep_positive(documents, tf, found)
    first, ends = rule.spans[0].first, rule.spans[0].ends
    holders, found, made, at = count_runs(occurrences, count, documents, counts), 0, 0, 0
    for holder in range(holders):
        document, own = documents[holder], counts[holder]
        last, ahead = first[document + 1] - 1, first[documents[min(holder + _LOOK_AHEAD, holders - 1)]]
        for column in (ends, rule.spans[0].fields, rule.spans[0].lengths):
            fetch_ahead(column + ahead)
        # Usually all the occurrences are in the last span, which is the body.
        if last == first[document] or occurrences[at] & POSITION_MASK >= ends[last - 1]:
            cells.documents[made], cells.spans[made], cells.counts[made] = (
                document,
                last,
                _total(rule, weights + at, own),
            )
            made += 1
        else:
            made = _add_cells(rule, cells, made, occurrences + at, weights + at, own)
        at += own
        if made >= ROWS or holder + 1 == holders:
            found, made = found + _sum_cells(rule, rows, cells, made, documents + found, tf + found), 0
    return keep_positive(documents, tf, found)


@kernel
def _weigh_occurrences(rule: np.ndarray, occurrences: np.ndarray, weights: np.ndarray, scratch: np.ndarray) -> None:
    weigh_occurrences(structs_of(rule)[0], longs_of(occurrences), len(weights), floats_of(weights), ints_of(scratch))


def field_means(corpus: Corpus) -> dict[str, float]:
    """Return each field's mean length over all the documents of all ranks."""
    layout, names = corpus.layout, field_names(corpus)
    words = np.zeros(len(names), np.int64)
    with world().local_section():
        mine = layout.field_spans.words_by_field(corpus.shard.live, len(layout.field_names))
        words[np.searchsorted(names, layout.field_names)] = mine
    return dict(zip(names, (world().sum(words) / max(corpus.collection.size, 1)).tolist(), strict=True))


def _paragraph_weights(position: PositionWeight, paragraphs: int) -> np.ndarray:
    try:
        weights = np.array(list(map(position, range(1, paragraphs + 1))), np.float32)
    except ArithmeticError:
        weights = np.array([np.inf], np.float32)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError("--position: a paragraph's weight must be a number, zero or more")
    return weights


class Frequencies:
    """A FrequencyRule, for Python. All ranks make it together."""

    def __init__(
        self,
        corpus: Corpus,
        bound: BoundModel,
        position: PositionWeight | None,
        field_weights: Mapping[str, float],
        training_means: Mapping[str, float] | None = None,
    ) -> None:
        check_fields(corpus, field_weights)
        layout, hook = corpus.layout, bound.parts.get("field_frequency")
        least = most = 1.0
        self.struct = rule = Instance(FrequencyRule)
        if hook:
            means = training_means or corpus.remembered("field means", lambda: field_means(corpus))
            # A field that training never saw is measured against a whole training document.
            lengths = [means.get(name) or bound.collection.mean_length for name in layout.field_names]
            self.field_means = np.array(lengths, np.float64)
            rule.update(by_hook=True, hook=hook, field_means=self.field_means)
        with world().local_section():
            if field_weights or hook:
                weights = np.array([field_weights.get(name, 1.0) for name in layout.field_names], np.float64)
                self.field_weights = weights
                rule.update(by_field=not hook, field_weights=weights, spans=layout.field_spans.struct)
                least, most = weights.min(initial=1), weights.max(initial=0)
            if position:
                paragraphs = layout.boundaries("paragraph")
                weights = _paragraph_weights(position, paragraphs.most_in_a_document)
                rule.update(by_paragraph=True, paragraph_weights=weights, paragraphs=paragraphs.struct)
                least, most = least * weights.min(), most * weights.max()
        self.all_count = least > 1e-30 and not hook
        rule.update(most=_ANY_FREQUENCY if hook else most, all_count=self.all_count)

    def weights(self, occurrences: np.ndarray) -> np.ndarray:
        """Return what each occurrence counts for, before a model's own treatment of fields."""
        weights = np.empty(len(occurrences), np.float32)
        _weigh_occurrences(self.struct.array, occurrences, weights, np.empty(len(occurrences), np.int32))
        return weights
