"""A document's signature is its heaviest content words by tf.idf, and a group's is the heaviest part of their mean.

Their fixed size makes a comparison cost the same for long documents as for short ones.
"""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.score.top_k import key_of, score_of
from testbed.engine.vectors import DocumentVectors
from testbed.learning.batching import Fetch, split_documents
from testbed.learning.term_dictionary import ShardDictionary, Stop, TermDictionary
from testbed.machine.world import world
from testbed.native.buffers import Longs, longs_of
from testbed.native.casts import float32
from testbed.native.jit import helper, inline, kernel
from testbed.native.logarithms import log

DOCUMENT_TERMS = 40
SIGNATURES_AT_ONCE = 1 << 18
_LAST_COLUMN = (1 << 31) - 1
_TABULATED = 64  # The logarithms of this many frequencies are kept in a table.


class Signatures(NamedTuple):
    """Row i is the first sizes[i] of its columns and weights."""

    columns: np.ndarray  # These are int32, and the weights and squares are float32.
    weights: np.ndarray
    sizes: np.ndarray
    squares: np.ndarray  # Each row's squared weights add up to this.

    @classmethod
    def blank(cls, rows: int, width: int) -> "Signatures":
        cells = np.zeros((rows, width), np.int32), np.zeros((rows, width), np.float32)
        return cls(*cells, np.zeros(rows, np.int32), np.zeros(rows, np.float32))

    def rows(self, chosen: np.ndarray) -> "Signatures":
        return Signatures(*(array.take(chosen, axis=0) for array in self))

    def heaviest(self, row: int, count: int) -> np.ndarray:
        columns, weights = self.columns[row, : self.sizes[row]], self.weights[row, : self.sizes[row]]
        return columns[np.lexsort((columns, -weights))[:count]]


@inline
def _key(weight: float, column: int) -> int:
    """Of equal weights, the term that sorts first wins."""
    return key_of(float32(weight)) | (_LAST_COLUMN - column)


@helper
def _partition(keys: Longs, count: int, k: int) -> None:
    """Move the k largest keys to the front, by quickselect. Sums are rounded in the order that this leaves."""
    low, high = 0, count - 1
    while low < high:
        middle = low + (high - low) * 5 // 11
        if (keys[middle] > keys[low]) == (keys[middle] < keys[high]):
            keys[middle], keys[high] = keys[high], keys[middle]
        elif (keys[low] > keys[middle]) == (keys[low] < keys[high]):
            keys[low], keys[high] = keys[high], keys[low]
        pivot, split = keys[high], low
        for index in range(low, high):
            key = keys[index]
            keys[index], keys[split] = keys[split], key
            split += key > pivot
        keys[high], keys[split] = keys[split], pivot
        if split == k - 1:
            break
        low, high = (split + 1, high) if split < k - 1 else (low, split - 1)


@helper
def _keep_heaviest(keys: Longs, count: int, out: Signatures, row: int) -> None:
    size, square = min(count, out.columns.shape[1]), 0.0
    if size < count:
        _partition(keys, count, size)
    for place in range(size):
        weight = score_of(keys[place])
        out.columns[row, place], out.weights[row, place] = _LAST_COLUMN - (keys[place] & _LAST_COLUMN), weight
        square += weight * weight
    out.sizes[row], out.squares[row] = size, square


@kernel
def _sign(vectors: DocumentVectors, idf: np.ndarray, damped: np.ndarray, keys: np.ndarray, out: Signatures) -> None:
    for tf in range(1, len(damped)):
        damped[tf] = 1 + log(tf)
    for row in range(len(out.sizes)):
        start, count = vectors.offsets[row], vectors.offsets[row + 1] - vectors.offsets[row]
        for place in range(count):
            tf, column = vectors.counts[start + place], vectors.columns[start + place]
            is_listed = tf < len(damped) and tf == int(tf)
            keys[place] = _key((damped[int(tf)] if is_listed else min(tf, 1) + log(max(tf, 1))) * idf[column], column)
        _keep_heaviest(longs_of(keys), count, out, row)


def shared_words(dictionary: TermDictionary, stop: Stop) -> np.ndarray:
    """Mark the terms that a signature may hold. A term of one document cannot make two documents alike."""
    return dictionary.content(stop) & (dictionary.df > 1)


def local_signatures(dictionary: ShardDictionary, documents: np.ndarray, wanted: np.ndarray) -> Signatures:
    """Return the signatures of some of this rank's documents, given by their ascending numbers in its shard."""
    vectors = dictionary.local_vectors(documents, wanted)
    out, keys = Signatures.blank(len(documents), DOCUMENT_TERMS), np.diff(vectors.offsets).max(initial=1)
    _sign(vectors, dictionary.idf, np.empty(_TABULATED), np.empty(keys, np.int64), out)
    return out


def read_signatures(dictionary: ShardDictionary, documents: np.ndarray, wanted: np.ndarray) -> Signatures:
    """Do what `local_signatures` does, for any number of documents. All ranks call this."""
    with world().local_section():
        parts = [local_signatures(dictionary, part, wanted) for part in split_documents(dictionary.corpus, documents)]
    return parts[0] if len(parts) == 1 else Signatures(*map(np.concatenate, zip(*parts, strict=True)))


def fetch_signatures(
    dictionary: ShardDictionary, fetch: Fetch, wanted: np.ndarray
) -> tuple[TermDictionary, Signatures]:
    """Return the signatures that this rank's own topics need, and the dictionary that they are over."""
    local = read_signatures(dictionary, fetch.local, wanted)
    if world().size == 1:
        return dictionary, local
    joined, arrays = dictionary.send(fetch.receivers, lambda items: local.rows(fetch.sent[items]))
    return joined, Signatures(*arrays)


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
        _keep_heaviest(longs_of(keys), count, out, group)


def centroids(members: Signatures, groups: np.ndarray, count: int, width: int, unit: bool) -> Signatures:
    """Return the centroids of groups 0 to count - 1; -1 is no group. `unit` scales each member to length 1 first."""
    order = np.argsort(groups, kind="stable")
    offsets = np.searchsorted(groups[order], np.arange(count + 1))
    factors = 1 / np.sqrt(np.maximum(members.squares, 1e-30)) if unit else np.ones(len(groups), np.float32)
    terms, out = int(members.columns.max(initial=0)) + 2, Signatures.blank(count, width)
    _average(members, order, offsets, factors, (np.zeros(terms), np.empty(terms, np.int64)), out)
    return out
