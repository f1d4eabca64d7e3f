"""Scoring by field uses these tables, and side lists in place of most positions.

The screen's column c stands for the tf of c occurrences in the main field. A posting with occurrences elsewhere is
moved to the first column that is worth as much as it could be.
"""

from collections.abc import Iterator

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.corpus import Corpus
from testbed.engine.score.frequencies import Frequencies
from testbed.engine.score.windows import CELLS, CLASSES, Windows
from testbed.models.calling import FieldRow, Rows
from testbed.native.buffers import Floats, Ints
from testbed.native.lanes import TABLE
from testbed.native.structs import Instance, Struct, room

_ROUNDING = np.float32(1 + 1e-5)


class MainField(Struct):
    is_used: int
    fields: Ints  # Each segment's main field is one of the shard's fields.
    # These two are by document, and only for a model with a `field_frequency` hook.
    lengths: Ints
    minor_worth: Floats  # One occurrence outside the main field adds no more than this to a tf.
    grid: Floats = room(CELLS)  # This is the tf of each class and column.


NO_MAIN_FIELD = Instance(MainField)


def _hook_values(
    bound: BoundModel, rule: Frequencies, spans: tuple[np.ndarray, ...], counts: range
) -> Iterator[np.ndarray]:
    """Yield bounds on the hook's values in these spans, for each count. One is infinite where the hook fails."""
    (documents, fields, lengths), rows = spans, np.empty(len(spans[0]), FieldRow.dtype)
    rows["weight"], rows["mean_length"], rows["length"] = rule.field_weights[fields], rule.field_means[fields], lengths
    for count in counts:
        values = bound.try_part("field_frequency", documents, np.minimum(count, lengths), Instance(Rows, fields=rows))
        yield np.where(np.isnan(values), np.inf, np.maximum(values, 0) * _ROUNDING)


def find_main_field(corpus: Corpus, bound: BoundModel, rule: Frequencies, windows: Windows) -> Instance:
    """Return a MainField, which is used only if all the segments have side lists."""
    shard = corpus.shard
    names = [segment.partition.main_field for segment in shard.segments]
    if not names or not all(names):
        return NO_MAIN_FIELD
    main, grid = np.searchsorted(corpus.layout.field_names, names).astype(np.int32), np.zeros((CLASSES, TABLE))
    struct = Instance(MainField, is_used=True, fields=main)
    if "field_frequency" not in bound.parts:
        grid[:] = rule.field_weights[main].max() * _ROUNDING * np.arange(TABLE)
    else:
        spans = corpus.layout.field_spans.columns()
        is_main = spans[1] == np.repeat(main, np.diff(shard.starts))[spans[0]]
        inside, outside = (tuple(column[chosen] for column in spans) for chosen in (is_main, ~is_main))
        lengths, (worth, minor_worth) = np.zeros(shard.size, np.int32), np.zeros((2, shard.size), np.float32)
        lengths[inside[0]] = inside[2]
        if bound.is_bounded:
            np.maximum.at(minor_worth, outside[0], next(_hook_values(bound, rule, outside, range(1, 2))))
            for column, values in enumerate(_hook_values(bound, rule, inside, range(1, TABLE - 1)), 1):
                worth[inside[0]] = values
                grid[:, column] = windows.largest_by_class(worth, 0)
        struct.update(lengths=lengths, minor_worth=minor_worth)
    struct.update(grid=np.maximum.accumulate(grid, axis=1).astype(np.float32).ravel())
    return struct
