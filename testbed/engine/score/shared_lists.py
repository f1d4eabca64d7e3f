"""Scoring very many queries that share their terms, each against a threshold of its own.

In a block of documents every list is weighed once. A query then adds up its lists, in sums that fit the first cache.
The arithmetic and its order are those of any search, so the scores are too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.word_stream import BlockPostings
from testbed.engine.score.method import ScoringMethod
from testbed.engine.score.query_terms import QueryTerms
from testbed.engine.score.term_scorer import ABSENT, ZERO, add_weights, finish_sums
from testbed.engine.statistics.counts import DF
from testbed.models.calling import Rows, weigh
from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Floats, doubles_of, fetch_ahead, floats_of, ints_of, longs_of
from testbed.native.jit import helper, kernel
from testbed.native.lanes import floats_at_least
from testbed.native.structs import Instance, structs_of
from testbed.query.tree import Node
from testbed.storage.weights import weight_of

BLOCK = 8192
_DENSE = 8  # A list with a posting for one document in this many is also spread to a row, for vector instructions.
_LEAST_DENSE = 64
_MOST_RESULTS = 1 << 18  # The kernel returns when it has found this many.


class _Weighted(NamedTuple):
    places: np.ndarray  # Each node has its first posting, its number of postings, and where its row starts or -1.
    documents: np.ndarray
    weights: np.ndarray
    rows: np.ndarray


@kernel
def _weigh_lists(
    model: tuple[np.ndarray, np.ndarray, np.ndarray], lists: BlockPostings, first: int, tf: np.ndarray, out: _Weighted
) -> int:
    """Write the lists' postings from `first` on. Return the node on which the model has failed, or -1."""
    part, rows = structs_of(model[0])[0], structs_of(model[1])[0]
    for index in range(len(lists.nodes)):
        node, start = lists.nodes[index], lists.offsets[index]
        count, documents = lists.offsets[index + 1] - start, ints_of(lists.documents) + start
        if count:
            out.places[node, 0], out.places[node, 1], rows.term = first + start, count, doubles_of(model[2]) + 3 * node
            for at in range(count):
                floats_of(tf)[at] = weight_of(ints_of(lists.frequencies)[start + at])
            if not weigh(part, rows, documents, floats_of(tf), count, floats_of(out.weights) + (first + start)):
                return node
    return -1


@kernel
def _spread(nodes: np.ndarray, low: int, lists: _Weighted) -> None:
    for node in nodes:
        first, count, row = lists.places[node, 0], lists.places[node, 1], floats_of(lists.rows) + lists.places[node, 2]
        for at in range(first, first + count):
            row[ints_of(lists.documents)[at] - low] = floats_of(lists.weights)[at]


@helper
def _add_row(sums: Floats, row: Floats, count: int, query_weight: float) -> None:
    for at in range(count):
        sums[at] += query_weight * row[at] + ZERO


@kernel
def _score(
    method: np.ndarray,
    queries: tuple[QueryTerms, np.ndarray],
    lists: _Weighted,
    scope: tuple[int, int, int],
    room: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Score a block for the queries from one on, while there is room. Return the next query and the results' number."""
    (query_terms, thresholds), (query, low, size), sums, found = queries, scope, floats_of(room), 0
    documents, weights, places = ints_of(lists.documents), floats_of(lists.weights), longs_of(lists.places)
    finishing, nodes = structs_of(method)[0].finishing[0], ints_of(query_terms.nodes)
    while query < len(thresholds) and found + size <= len(out[0]):
        for at in range(size + 63 & -64):
            sums[at] = ABSENT
        threshold, end = thresholds[query], query_terms.starts[query + 1]
        for query_term in range(query_terms.starts[query], end):
            place, weight = places + 3 * nodes[query_term], floats_of(query_terms.weights)[query_term]
            fetch_ahead(places + 3 * nodes[min(query_term + 4, end - 1)])
            # A row gives 0 to a document that has no term, which would pass a negative threshold.
            if place[2] >= 0 and threshold >= 0:
                _add_row(sums, floats_of(lists.rows) + place[2], size, weight)
            elif place[1]:
                add_weights(sums + -low, documents + place[0], weights + place[0], place[1], weight)
        if finishing.is_used:
            finish_sums(sums, finishing, low, size, 0.0)
        for first in range(0, size, 64):
            enough = floats_at_least(sums + first, threshold)
            while enough:
                at = first + trailing_zeros(enough)
                out[0][found], out[1][found], out[2][found] = query, low + at, sums[at]
                found, enough = found + (not sums[at] <= threshold), enough & enough - 1
        query += 1
    return query, found


def can_share_lists(method: ScoringMethod) -> bool:
    """Return whether a score is just a sum of weights of plain counts, which a norm may scale."""
    is_plain = not (method.is_joint or method.struct.array["is_positional"][0])
    return is_plain and not method.bound.model.parts.keys() & {"addend", "prior"}


class SharedLists:
    def __init__(
        self, query_terms: QueryTerms, nodes: list[Node], statistics: np.ndarray, thresholds: np.ndarray
    ) -> None:
        starts, numbers, weights = query_terms
        # This is the order of addition that `layout` defines.
        costs = np.where(weights > 0, statistics[numbers, DF] / np.maximum(weights, 1e-30), 0)
        order = np.lexsort((costs, np.repeat(np.arange(len(thresholds)), np.diff(starts))))
        ordered = QueryTerms(starts, numbers[order].astype(np.int32), weights[order].astype(np.float32))
        self._queries, self._nodes, self._statistics = (ordered, thresholds), nodes, statistics

    def _weigh(self, method: ScoringMethod, block: DocRange, parts: list[BlockPostings]) -> _Weighted:
        size, documents = block.high - block.low, np.concatenate([part.documents for part in parts])
        places = np.full((len(self._nodes), 3), (0, 0, -1))
        lists, first = _Weighted(places, documents, np.empty(len(documents), np.float32), np.empty(0, np.float32)), 0
        model = method.bound.parts["weight"].array, (rows := Instance(Rows)).array, self._statistics
        for part in parts:
            if (failed := _weigh_lists(model, part, first, np.empty(size, np.float32), lists)) >= 0:
                raise method.bound.failure("weight", rows, f"the term {self._nodes[failed]}")
            first += len(part.documents)
        dense = np.flatnonzero(places[:, 1] >= max(size // _DENSE, _LEAST_DENSE))
        places[dense, 2], lists = np.arange(len(dense)) * size, lists._replace(rows=np.zeros(len(dense) * size, "f4"))
        _spread(dense, block.low, lists)
        return lists

    def score(
        self, method: ScoringMethod, block: DocRange, parts: list[BlockPostings]
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield, in parts, the query, the document and the score of every result above its query's threshold."""
        lists, size, query = self._weigh(method, block, parts), block.high - block.low, 0
        sums, room = np.empty(size + 64, np.float32), _MOST_RESULTS + size
        while query < len(self._queries[1]):
            out = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
            query, count = _score(method.struct.array, self._queries, lists, (query, block.low, size), sums, out)
            kept = np.flatnonzero(method.allowed[out[1][:count]])
            yield tuple(column[kept] for column in out)
