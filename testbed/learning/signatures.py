"""A document's signature is its heaviest content words by tf.idf, and a group's is the heaviest part of their mean.

Their fixed size makes a comparison cost the same for long documents as for short ones.
"""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.top_k import key_of, score_of, select
from testbed.engine.vectors import Vectors
from testbed.learning.vocabulary import Stop, Vocabulary, gathered, own_share, portions
from testbed.machine.world import world
from testbed.native.jit import helper, inline, kernel
from testbed.native.logarithms import log
from testbed.native.memory import Pointer, address_of, i64_at

DOCUMENT_TERMS = 40
_LAST_COLUMN = (1 << 31) - 1
_TABULATED = 64  # term frequencies


class Signatures(NamedTuple):
    """Row i is the first sizes[i] of its columns and weights."""

    columns: np.ndarray  # int32
    weights: np.ndarray  # float32
    sizes: np.ndarray
    squares: np.ndarray  # float32, the sum of each row's squared weights

    @classmethod
    def blank(cls, rows: int, width: int) -> "Signatures":
        cells = np.zeros((rows, width), np.int32), np.zeros((rows, width), np.float32)
        return cls(*cells, np.zeros(rows, np.int32), np.zeros(rows, np.float32))

    def rows(self, chosen: np.ndarray | slice) -> "Signatures":
        return Signatures(*(array[chosen] for array in self))

    def heaviest(self, row: int, count: int) -> np.ndarray:
        columns, weights = self.columns[row, : self.sizes[row]], self.weights[row, : self.sizes[row]]
        return columns[np.lexsort((columns, -weights))[:count]]


@inline
def _key(weight: float, column: int) -> int:
    """Of equal weights, the term that sorts first wins."""
    return key_of(np.float32(weight)) | (_LAST_COLUMN - column)


@helper
def _keep_heaviest(keys: Pointer, count: int, out: Signatures, row: int) -> None:
    size, square = min(count, out.columns.shape[1]), 0.0
    if size < count:
        select(keys, count, size)
    for place in range(size):
        weight = score_of(keys[place])
        out.columns[row, place], out.weights[row, place] = _LAST_COLUMN - (keys[place] & _LAST_COLUMN), weight
        square += weight * weight
    out.sizes[row], out.squares[row] = size, square


@kernel
def _sign(vectors: Vectors, idf: np.ndarray, damped: np.ndarray, keys: np.ndarray, out: Signatures) -> None:
    for tf in range(1, len(damped)):
        damped[tf] = 1 + log(tf)
    for row in range(len(out.sizes)):
        start, count = vectors.offsets[row], vectors.offsets[row + 1] - vectors.offsets[row]
        for place in range(count):
            tf, column = vectors.counts[start + place], vectors.columns[start + place]
            keys[place] = _key((damped[tf] if tf < len(damped) else 1 + log(tf)) * idf[column], column)
        _keep_heaviest(i64_at(address_of(keys)), count, out, row)


def shared_words(vocabulary: Vocabulary, stop: Stop) -> np.ndarray:
    """The terms that a signature may want. One that no other document has makes nothing alike."""
    return vocabulary.content(stop) & (vocabulary.df > 1)


def local_signatures(vocabulary: Vocabulary, documents: np.ndarray, wanted: np.ndarray) -> Signatures:
    """Of some of this rank's documents, given by their ascending numbers in its shard."""
    vectors = vocabulary.local_vectors(documents, wanted)
    out, keys = Signatures.blank(len(documents), DOCUMENT_TERMS), np.diff(vectors.offsets).max(initial=1)
    _sign(vectors, vocabulary.idf, np.empty(_TABULATED), np.empty(keys, np.int64), out)
    return out


def signatures(vocabulary: Vocabulary, documents: np.ndarray, wanted: np.ndarray) -> Signatures:
    """A row for each of these documents, numbered as in a Ranking. All ranks ask for the same and get the same."""
    mine, rows = own_share(vocabulary.corpus, documents)
    with world().alone():
        parts = [local_signatures(vocabulary, part, wanted) for part in portions(vocabulary.corpus, mine)]
    return Signatures(*gathered(*map(np.concatenate, zip(*parts, strict=True)))).rows(rows)


@kernel
def _average(
    members: Signatures, order: np.ndarray, offsets: np.ndarray, factors: np.ndarray, scratch: Any, out: Signatures
) -> None:
    sums, keys = scratch
    for group in range(len(out.sizes)):
        count = 0
        for row in order[offsets[group] : offsets[group + 1]]:
            for place in range(members.sizes[row]):
                column = members.columns[row, place]
                keys[count] = column
                count += sums[column] == 0
                sums[column] += members.weights[row, place] * factors[row]
        for place in range(count):
            column = keys[place]
            keys[place], sums[column] = _key(sums[column] / (offsets[group + 1] - offsets[group]), column), 0
        _keep_heaviest(i64_at(address_of(keys)), count, out, group)


def centroids(members: Signatures, groups: np.ndarray, count: int, width: int, unit: bool) -> Signatures:
    """Of groups 0 to count - 1; a member of group -1 is in none. With `unit`, members are first made equally long."""
    order = np.argsort(groups, kind="stable")
    offsets = np.searchsorted(groups[order], np.arange(count + 1))
    factors = 1 / np.sqrt(np.maximum(members.squares, 1e-30)) if unit else np.ones(len(groups), np.float32)
    terms, out = int(members.columns.max(initial=0)) + 2, Signatures.blank(count, width)
    _average(members, order, offsets, factors, (np.zeros(terms), np.empty(terms, np.int64)), out)
    return out
