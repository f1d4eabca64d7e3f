"""Occurrences may count unequally toward a frequency, according to their places and their fields."""

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.corpus import Corpus, check_fields, field_names
from testbed.engine.match.arrays import count_runs
from testbed.engine.match.boundaries import FieldSpans, find_spans, span_of
from testbed.engine.options import Scoring
from testbed.engine.score.occurrences import (
    OF_THE_QUERY,
    PARAGRAPH,
    OccurrenceHook,
    PlaceSpace,
    Structure,
    apply_hook,
    hook_of_model,
    hook_of_option,
    structure_for,
)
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
_LOOK_AHEAD = 32  # This many occurrences lie between asking for a cache line and reading it.
_KEPT = np.array([1.0, 0.0])
_ANY_FREQUENCY = 1e30  # Nothing bounds the tf that a `field_frequency` hook gives, so the screen takes this.


class FrequencyRule(Struct):
    """It says how a term's occurrences in a document become its tf."""

    hook_count: int
    hooks: Buffer[OccurrenceHook]
    coordinates: int  # There is a bit for each coordinate that those read.
    structure: Buffer[Structure]
    by_passage: int  # These three are flags.
    by_field: int
    by_hook: int  # The model's `field_frequency` hook is applied to each field's count.
    all_count: int  # Every occurrence adds something.
    most: float  # No occurrence adds more than this.
    field_weights: Doubles
    field_means: Doubles
    spans: Buffer[FieldSpans]
    hook: Buffer[ModelPart]


class CellSpace(Struct):
    """This is scratch space for cells. A cell is a term's count in one field of one document."""

    documents: Ints = room(ROWS + _MOST_FIELDS)
    spans: Ints = room(ROWS + _MOST_FIELDS)
    counts: Doubles = room(ROWS + _MOST_FIELDS)
    tf: Floats = room(ROWS + _MOST_FIELDS)
    values: Floats = room(ROWS + _MOST_FIELDS)
    fields: Buffer[FieldRow] = room(ROWS + _MOST_FIELDS)
    places: PlaceSpace


@helper
def weigh_occurrences(
    rule: FrequencyRule, room: tuple[Rows, CellSpace, Ints], occurrences: Longs, count: int, weights: Floats
) -> None:
    """Write what each occurrence counts for, before a model's own treatment of fields.

    The last of `room` has an integer an occurrence.
    """
    rows, cells, scratch = room
    for at in range(count):
        weights[at] = 1
    for number in range(rule.hook_count):
        apply_hook(rule.hooks[number], (rule.structure[0], cells.places, rows, scratch), (occurrences, count), weights)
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
    for at in range(count if rule.hook_count else 0):
        total += weights[at]
    return total if rule.hook_count else count


@helper
def _add_cells(
    rule: FrequencyRule, cells: CellSpace, first: int, occurrences: Longs, weights: Floats, count: int
) -> int:
    """Make a cell for each field that has any of one document's occurrences. Return the new end of the cells."""
    end, fields = first, rule.spans[0].fields
    for at in range(count):
        end = _add_to_cell(cells, first, end, fields, span_of(rule.spans[0], occurrences[at]), weights[at])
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
            if rule.by_passage:
                row.length = rule.hook[0].length[cells.documents[cell]]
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
    given: tuple[Longs, Longs, Floats, int],
    out: tuple[Ints, Floats],
    space: tuple[Rows, CellSpace, Ints],
) -> int:
    """Write each document and its tf, and return their number. A document whose tf is not positive is left out.

    Each occurrence is given with a key and a weight. Its key is itself, or its passage << 32.
    The last of `space` has room for an integer an occurrence.
    """
    (keys, occurrences, weights, count), (documents, tf), (rows, cells, counts) = given, out, space
    if not rule.by_hook:
        found = _sum_runs(keys, weights, count, documents, tf)
        return found if rule.all_count else keep_positive(documents, tf, found)
    first, ends = rule.spans[0].first, rule.spans[0].ends
    holders, found, made, at = count_runs(keys, count, documents, counts), 0, 0, 0
    for holder in range(holders):
        document, own, start = occurrences[at] >> 32, counts[holder], made
        last, ahead = first[document + 1] - 1, first[occurrences[min(at + _LOOK_AHEAD, count - 1)] >> 32]
        for column in (ends, rule.spans[0].fields, rule.spans[0].lengths):
            fetch_ahead(column + ahead)
        # Usually all the occurrences are in the last span, which is the body.
        if last == first[document] or occurrences[at] & POSITION_MASK >= ends[last - 1]:
            cells.spans[made], cells.counts[made], made = last, _total(rule, weights + at, own), made + 1
        else:
            made = _add_cells(rule, cells, made, occurrences + at, weights + at, own)
        for cell in range(start, made):
            cells.documents[cell] = documents[holder]
        at += own
        if made >= ROWS or holder + 1 == holders:
            found, made = found + _sum_cells(rule, rows, cells, made, documents + found, tf + found), 0
    return keep_positive(documents, tf, found)


@kernel
def _weigh_occurrences(
    rule: np.ndarray, room: tuple[np.ndarray, ...], occurrences: np.ndarray, out: np.ndarray
) -> None:
    space = structs_of(room[0])[0], structs_of(room[1])[0], ints_of(room[2])
    weigh_occurrences(structs_of(rule)[0], space, longs_of(occurrences), len(out), floats_of(out))


def field_means(corpus: Corpus) -> dict[str, float]:
    """Return each field's mean length over all the documents of all ranks."""
    layout, names = corpus.layout, field_names(corpus)
    words = np.zeros(len(names), np.int64)
    with world().local_section():
        mine = layout.field_spans.words_by_field(corpus.shard.live, len(layout.field_names))
        words[np.searchsorted(names, layout.field_names)] = mine
    return dict(zip(names, (world().sum(words) / max(corpus.collection.size, 1)).tolist(), strict=True))


class Frequencies:
    """It builds a FrequencyRule, and lets Python apply it. All ranks make it together."""

    def __init__(self, corpus: Corpus, bound: BoundModel, scoring: Scoring) -> None:
        check_fields(corpus, scoring.field_weights)
        self._bound, layout, hook = bound, corpus.layout, bound.parts.get("field_frequency")
        self._least = self.most = 1.0
        self.struct = rule = Instance(FrequencyRule)
        if hook:
            means = scoring.statistics and scoring.statistics.field_means
            means = {} if bound.passages else means or corpus.remembered("field means", lambda: field_means(corpus))
            # A field that training never saw is measured against a whole document, and a passage's against a passage.
            self.field_means = np.array(
                [means.get(name) or bound.collection.mean_length for name in layout.field_names]
            )
            rule.update(by_hook=True, by_passage=bool(bound.passages), hook=hook, field_means=self.field_means)
        with world().local_section():
            if scoring.field_weights or hook:
                self.field_weights = weights = np.array(
                    [scoring.field_weights.get(name, 1.0) for name in layout.field_names]
                )
                rule.update(by_field=not hook, field_weights=weights, spans=layout.field_spans.struct)
                self._least, self.most = weights.min(initial=1), weights.max(initial=0)
            self._add_hooks(corpus, scoring)
        self.all_count, self.most = self._least > 1e-30 and not hook, _ANY_FREQUENCY if hook else self.most
        rule.update(most=self.most, all_count=self.all_count)

    def _add_hooks(self, corpus: Corpus, scoring: Scoring) -> None:
        self.hooks, self.coordinates = [], 0
        if position := scoring.position:
            self.hooks.append(hook_of_option(corpus, lambda place: position(place.paragraph), PARAGRAPH))
        if "occurrence" in self._bound.whole.parts:
            self.hooks.append(hook_of_model(corpus, self._bound.whole))
        for hook in self.hooks:
            self._least, self.most = self._least * hook.least, self.most * hook.most
            self.coordinates |= hook.coordinates
        if self.hooks:
            hooks = np.concatenate([hook.struct.array for hook in self.hooks])
            structure = structure_for(corpus.layout, self.coordinates)
            self.struct.update(hooks=hooks, hook_count=len(hooks), structure=structure, coordinates=self.coordinates)

    def weights(self, occurrences: np.ndarray) -> np.ndarray:
        """Return what each occurrence counts for, before a model's own treatment of fields."""
        if self.coordinates & OF_THE_QUERY:
            raise UserError(
                f"the model {self._bound.model} counts the query's words by place, and here there is no query"
            )
        weights = np.empty(len(occurrences), np.float32)
        rows, cells = Instance(Rows, term=np.zeros(3)), Instance(CellSpace)
        room = rows.array, cells.array, np.empty(len(occurrences), np.int32)
        try:
            _weigh_occurrences(self.struct.array, room, occurrences, weights)
        except WeightError:
            raise self._bound.failure("occurrence", rows, "a term") from None
        return weights
