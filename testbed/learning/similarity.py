"""An inverted file of signatures finds the most similar ones, so that only shared terms cost anything.

With x.y the sum of products of weights, cosine is x.y / sqrt(x.x y.y), Dice 2 x.y / (x.x + y.y), and Jaccard
x.y / (x.x + y.y - x.y).
"""

from typing import NamedTuple

import numpy as np

from testbed.learning.signatures import Signatures
from testbed.native.jit import allocating_helper, allocating_kernel, helper

MEASURES = ("cosine", "dice", "jaccard")
_COSINE, _DICE = 0, 1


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
    return inverted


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
def _keep_best(similarities: np.ndarray, targets: np.ndarray, best: np.ndarray) -> None:
    """Keep the best by insertion sort, since they are few. The earlier of two equal targets wins."""
    least = best[-1]
    for row in range(len(similarities)):
        if similarities[row] > least:
            place = len(best) - 1
            while place and best[place - 1] < similarities[row]:
                best[place], targets[place] = best[place - 1], targets[place - 1]
                place -= 1
            best[place], targets[place] = similarities[row], row
            least = best[-1]


@allocating_kernel
def _find(asked: Signatures, targets: Signatures, same: bool, measure: int, lists: np.ndarray, out: Nearest) -> None:
    starts, rows, weights = _invert(targets, lists)
    products = np.empty(len(targets.sizes), np.float32)
    for row in range(len(asked.sizes)):
        products[:] = 0
        for place in range(asked.sizes[row]):
            number, weight = lists[asked.columns[row, place]], asked.weights[row, place]
            for cell in range(np.uint64(starts[number]), np.uint64(starts[number + 1])):
                products[rows[cell]] += weight * weights[cell]
        if same:
            products[row] = 0
        _normalise(products, asked.squares[row], targets.squares, measure)
        _keep_best(products, out.targets[row], out.similarities[row])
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
