"""An inverted file of signatures finds the most similar ones, so that only shared terms cost anything.

With x.y the sum of products of weights, cosine is x.y / sqrt(x.x y.y), Dice 2 x.y / (x.x + y.y), and Jaccard
x.y / (x.x + y.y - x.y).
"""

from typing import NamedTuple

import numpy as np

from testbed.learning.signatures import Signatures
from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Floats, floats_of
from testbed.native.casts import float32
from testbed.native.jit import allocating_helper, allocating_kernel, helper
from testbed.native.lanes import floats_at_least

MEASURES = ("cosine", "dice", "jaccard")
_COSINE, _DICE = 0, 1
_LANES = 64  # A vector instruction compares this many similarities.
_SCATTER_COST = 16  # Adding one cell of a list costs as much as adding this many of a whole row.


class Nearest(NamedTuple):
    """Each signature has a row, most similar first. It ends in -1 and 0 if too few targets share a term with it."""

    targets: np.ndarray
    similarities: np.ndarray


class _Inverted(NamedTuple):
    starts: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


@allocating_helper
def _invert(targets: Signatures, lists: np.ndarray) -> _Inverted:
    """Invert the targets, and put each term's list number, from 1, in `lists`."""
    cells, count = targets.sizes.sum(), 0
    starts = np.zeros(cells + 3, np.uint32)
    for row in range(len(targets.sizes)):
        for column in targets.columns[row, : targets.sizes[row]]:
            if not lists[column]:
                count += 1
                lists[column] = count
            starts[lists[column] + 2] += 1
    for number in range(count + 2):
        starts[number + 1] += starts[number]
    inverted = _Inverted(starts, np.empty(cells, np.uint32), np.empty(cells, np.float32))
    for row in range(len(targets.sizes)):
        for place in range(targets.sizes[row]):
            number = lists[targets.columns[row, place]] + 1
            inverted.rows[starts[number]], inverted.weights[starts[number]] = row, targets.weights[row, place]
            starts[number] += 1
    return _Inverted(starts[: count + 2], inverted.rows, inverted.weights)


@helper
def _add_times(sums: Floats, values: Floats, factor: float, count: int) -> None:
    for at in range(count):
        sums[at] += factor * values[at]


@helper
def _normalise(products: np.ndarray, square: float, squares: np.ndarray, measure: int) -> None:
    """An empty signature gives NaN, which is nearest to nothing."""
    if measure == _COSINE:
        for row in range(len(products)):
            products[row] /= np.sqrt(square * squares[row])
    elif measure == _DICE:
        for row in range(len(products)):
            products[row] = (products[row] + products[row]) / (square + squares[row])
    else:
        for row in range(len(products)):
            products[row] /= square + squares[row] - products[row]


@helper
def _threshold(similarities: np.ndarray, count: int, maxima: np.ndarray) -> float:
    """Return a value that the best `count` reach. It is that far down among the maxima of some groups of them."""
    maxima[:] = 0
    for start in range(0, len(similarities), len(maxima)):
        values = floats_of(similarities) + start
        for lane in range(len(maxima)):
            maxima[lane] = values[lane] if values[lane] > maxima[lane] else maxima[lane]
    threshold = float32(0)
    for value in maxima:
        reaching = 0
        for lane in range(len(maxima)):
            reaching += maxima[lane] >= value
        threshold = max(threshold, value * float32(reaching >= count))
    return threshold


@helper
def _keep_best(similarities: np.ndarray, threshold: float, targets: np.ndarray, best: np.ndarray) -> None:
    """Keep the best by insertion sort, since they are few. The earlier of two equal targets wins."""
    for start in range(0, len(similarities), _LANES):
        passed = floats_at_least(floats_of(similarities) + start, threshold)
        while passed:
            row, passed = start + trailing_zeros(passed), passed & passed - 1
            if similarities[row] > best[-1]:
                place = len(best) - 1
                while place and best[place - 1] < similarities[row]:
                    best[place], targets[place] = best[place - 1], targets[place - 1]
                    place -= 1
                best[place], targets[place] = similarities[row], row


@allocating_helper
def _spread_long_lists(inverted: _Inverted, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Give each long list a row with a weight for every target. Return each list's row, or -1, and the rows."""
    starts, rows, weights = inverted
    numbers, count = np.empty(len(starts) - 1, np.int32), 0
    for number in range(len(numbers)):
        is_long = np.int64(starts[number + 1]) - np.int64(starts[number]) > width // _SCATTER_COST
        numbers[number], count = count if is_long else -1, count + int(is_long)
    spread = np.zeros((count, width), np.float32)
    for number in range(len(numbers)):
        for cell in range(starts[number], starts[number + 1] if numbers[number] >= 0 else 0):
            spread[numbers[number], rows[cell]] = weights[cell]
    return numbers, spread


@allocating_kernel
def _find(asked: Signatures, targets: Signatures, same: bool, measure: int, lists: np.ndarray, out: Nearest) -> None:
    inverted, size = _invert(targets, lists), len(targets.sizes)
    products, maxima = np.empty(-(-size // _LANES) * _LANES, np.float32), np.empty(_LANES // 2, np.float32)
    (starts, rows, weights), (spread_rows, spread) = inverted, _spread_long_lists(inverted, len(products))
    for row in range(len(asked.sizes)):
        products[:] = 0
        for place in range(asked.sizes[row]):
            number, weight = lists[asked.columns[row, place]], asked.weights[row, place]
            if spread_rows[number] >= 0:
                _add_times(
                    floats_of(products), floats_of(spread) + spread_rows[number] * len(products), weight, len(products)
                )
            else:
                for cell in range(np.uint64(starts[number]), np.uint64(starts[number + 1])):
                    products[rows[cell]] += weight * weights[cell]
        if same:
            products[row] = 0
        _normalise(products[:size], asked.squares[row], targets.squares, measure)
        _keep_best(
            products, _threshold(products, out.targets.shape[1], maxima), out.targets[row], out.similarities[row]
        )
    for column in targets.columns.ravel():
        lists[column] = 0


class Similarity:
    """It holds scratch space, so each call of the API makes its own."""

    def __init__(self, measure: str, terms: int) -> None:
        self.measure = measure
        self._lists = np.zeros(terms + 1, np.int32)  # Each call leaves these as zeros.

    def nearest(self, asked: Signatures, count: int, targets: Signatures | None = None) -> Nearest:
        """Find each signature's nearest targets or, if there are none, its nearest among the other signatures."""
        shape = len(asked.sizes), count
        out = Nearest(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        _find(asked, targets or asked, targets is None, MEASURES.index(self.measure), self._lists, out)
        return out
