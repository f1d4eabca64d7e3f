"""Documents are scored in windows, within which they fall into classes of length.

A window is the unit of scoring. Every 64 documents of it have a class, which never falls through the window, and none
of them is shorter than its class's length. A monotone model's weight is then bounded by a table over class and tf.
"""

from itertools import pairwise

import numpy as np

from testbed.native.buffers import Bytes, Floats, Ints
from testbed.native.lanes import TABLE
from testbed.native.structs import Instance, Struct, room
from testbed.storage.numbering import STRATUM
from testbed.storage.shard import Shard
from testbed.storage.weights import weights_of

LARGEST_WINDOW = STRATUM
GROUP_BITS = 6
CLASSES = 32
CELLS = CLASSES * TABLE
_GROUPS_A_CLASS = 4  # A small collection gets fewer classes, so that its tables cost less.


class DocWindow(Struct):
    segment: int
    low: int
    high: int
    first_group: int


class LengthClasses(Struct):
    classes: int
    longest: int
    of_group: Bytes
    cell_lengths: Ints = room(CELLS)  # A row of the table has its class's length in every cell.


class Finishing(Struct):
    """A document's score is its sum × its scale + the query's total weight × its addend."""

    is_used: int
    scales: Floats
    addends: Floats
    bound_scales: Floats  # These are the scales times the model's `bound_factor`.
    class_scales: Floats = room(CLASSES)  # These are the largest of those in each class.
    class_addends: Floats = room(CLASSES)
    lowest_addend: float
    highest_addend: float


def _cuts(shard: Shard, size: int) -> list[tuple[int, int, int]]:
    windows = []
    for number, (partition, low, high) in enumerate(shard.segments):
        strata = np.unique(partition.stratum_starts.clip(low, high)) - low + shard.starts[number]
        for start, end in pairwise(strata.tolist()):
            parts = -(-(end - start) // size)
            cuts = (start + (end - start) * part // parts for part in range(parts + 1))
            windows += [(number, *window) for window in pairwise(cuts)]
    return windows


class Windows:
    def __init__(self, shard: Shard, size: int) -> None:
        cuts = _cuts(shard, min(size, LARGEST_WINDOW))
        starts = [np.arange(low, high, 1 << GROUP_BITS) for _, low, high in cuts]
        firsts = np.cumsum([0, *map(len, starts)]).tolist()
        self.array = np.array([(*cut, first) for cut, first in zip(cuts, firsts, strict=False)], DocWindow.dtype)
        self._shard, self._group_starts = shard, np.concatenate([np.zeros(0, np.int64), *starts])
        # An empty or deleted document is never scored, so it need not loosen a bound.
        longest = int(shard.lengths.max(initial=1))
        shortest = np.minimum.reduceat(np.where(shard.has_words, shard.lengths, longest), self._group_starts)
        for first, end in pairwise(firsts):
            shortest[first:end] = np.minimum.accumulate(shortest[first:end][::-1])[::-1]
        lengths = _class_lengths(shortest)
        self._of_group = (np.searchsorted(lengths, shortest, "right") - 1).astype(np.uint8)
        cells = np.pad(lengths, (0, CLASSES - len(lengths)), "edge").repeat(TABLE).astype(np.int32)
        self.classes = Instance(
            LengthClasses, classes=len(lengths), longest=longest, of_group=self._of_group, cell_lengths=cells
        )

    def largest_by_class(self, values: np.ndarray, least: float) -> np.ndarray:
        largest = np.full(CLASSES, least, np.float32)
        groups = np.maximum.reduceat(np.where(self._shard.has_words, values, least), self._group_starts)
        np.maximum.at(largest, self._of_group, groups)
        return largest

    def bits(self, chosen: np.ndarray) -> np.ndarray:
        """Return a bit for each document, in one int64 for each group of each window. A few zeros follow."""
        flags = np.zeros(len(self._group_starts) + 4 << GROUP_BITS, bool)
        for _, low, high, first_group in self.array.tolist():
            flags[first_group << GROUP_BITS :][: high - low] = chosen[low:high]
        return np.packbits(flags, bitorder="little").view(np.int64)

    def finishing(
        self, scales: np.ndarray | None, addends: np.ndarray | None, factors: np.ndarray | None, has_classes: bool
    ) -> Instance:
        if scales is None or addends is None:
            return Instance(Finishing, class_scales=np.ones(CLASSES, np.float32))
        if not has_classes:
            return Instance(Finishing, is_used=True, scales=scales, addends=addends)
        bound_scales = scales if factors is None else scales * factors
        return Instance(
            Finishing,
            is_used=True,
            scales=scales,
            addends=addends,
            bound_scales=bound_scales,
            class_scales=self.largest_by_class(bound_scales, 0),
            class_addends=self.largest_by_class(addends, float(addends.min(initial=0))),
            lowest_addend=addends.min(initial=0),
            highest_addend=addends[self._shard.live].max(initial=addends.min(initial=0)),
        )


def _class_lengths(shortest: np.ndarray) -> np.ndarray:
    """Space the classes evenly in log(length + a quarter of the mean), as a weight changes little below that."""
    lengths = np.unique(shortest) if len(shortest) else np.ones(1, np.int32)
    scale = np.log(weights_of(lengths) + weights_of(shortest).sum() / (4 * max(len(shortest), 1)) + 1e-30)
    steps = np.linspace(scale[0], scale[-1], min(len(shortest) // _GROUPS_A_CLASS + 4, CLASSES), endpoint=False)
    return lengths[np.unique(np.searchsorted(scale, steps).clip(max=len(lengths) - 1))]
