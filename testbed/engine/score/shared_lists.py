"""Scoring very many queries that share their terms, each against a threshold of its own.

In a block of documents every list is weighed once. A query then adds up its lists, in sums that fit the first cache.
The arithmetic and its order are those of any search, so the scores are too.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from testbed.engine.match.block_postings import BlockPostings
from testbed.engine.match.list_reader import DocRange
from testbed.engine.options import Scoring
from testbed.engine.score.layout import write_costs
from testbed.engine.score.method import ScoringMethod
from testbed.engine.score.query_terms import QueryTerms
from testbed.engine.score.term_scorer import ABSENT, add_weights, finish_sums, share_of
from testbed.engine.statistics.counts import DF
from testbed.models.calling import Rows, weigh
from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Floats, Ints, doubles_of, fetch_ahead, floats_of, ints_of
from testbed.native.jit import inline, kernel
from testbed.native.lanes import floats_at_least
from testbed.native.structs import Instance, Struct, structs_of
from testbed.native.two_bit_codes import CODES_PER_LINE, add_by_code, set_code
from testbed.query.tree import Node
from testbed.storage.weights import weight_of

_DENSE = 16  # A list is dense if it has more than one posting for this many documents.
_MOST_RESULTS = 1 << 18  # The kernel returns when it has found this many.


class _BlockList(Struct):
    """If a weight depends on no document, a dense list keeps each tf up to 3 as a code, and lists the others."""

    documents: Ints
    weights: Floats
    listed: int
    is_dense: int
    codes: Ints
    by_tf: Floats  # Adding the first of these four changes nothing, and the others are the weights.


class _Room(NamedTuple):
    lists: np.ndarray  # Each node has a _BlockList.
    tf: np.ndarray
    codes: np.ndarray  # These two have a row for each dense list.
    by_tf: np.ndarray


@inline
def _move_to_codes(own: _BlockList, frequencies: Ints, low: int) -> None:
    documents, weights, codes, by_tf, kept = own.documents, own.weights, own.codes, own.by_tf, 0
    for at in range(own.listed):
        tf = frequencies[at] if frequencies[at] <= 3 else 0
        set_code(codes, documents[at] - low, tf)
        by_tf[tf], documents[kept], weights[kept] = weights[at], documents[at], weights[at]
        kept += tf == 0
    own.listed, by_tf[0] = kept, ABSENT


@kernel
def _weigh_lists(
    model: tuple[np.ndarray, ...], lists: BlockPostings, weights: np.ndarray, block: tuple[int, int], room: _Room
) -> int:
    """Open the lists in place. Those of `least` postings are dense. Return the node on which the model fails, or -1."""
    part, rows, tf, (low, least), dense = structs_of(model[0])[0], structs_of(model[1])[0], floats_of(room.tf), block, 0
    for index in range(len(lists.nodes)):
        node, start = lists.nodes[index], lists.offsets[index]
        count, frequencies = lists.offsets[index + 1] - start, ints_of(lists.frequencies) + start
        if count and node >= 0:
            rows.term, own = doubles_of(model[2]) + 3 * node, structs_of(room.lists)[node]
            own.documents, own.weights, own.listed = ints_of(lists.documents) + start, floats_of(weights) + start, count
            for at in range(count):
                tf[at] = weight_of(frequencies[at])
            if not weigh(part, rows, own.documents, tf, count, own.weights):
                return node
            if count >= least:
                own.is_dense, own.codes, own.by_tf = True, ints_of(room.codes[dense]), floats_of(room.by_tf[dense])
                _move_to_codes(own, frequencies, low)
                dense += 1
    return -1


@inline
def _add_codes(sums: Floats, own: _BlockList, size: int, factor: float, later: Ints) -> None:
    """Add a dense list, and meanwhile fetch the codes of a later one."""
    codes, by_tf, none = own.codes, own.by_tf, own.by_tf[0]
    one, two, three = share_of(factor, by_tf[1]), share_of(factor, by_tf[2]), share_of(factor, by_tf[3])
    for line in range(-(-size // CODES_PER_LINE)):
        fetch_ahead(later + 16 * line)
        add_by_code(sums + CODES_PER_LINE * line, codes + 16 * line, none, one, two, three)


@kernel
def _score(
    method: np.ndarray,
    queries: tuple[QueryTerms, np.ndarray],
    lists: np.ndarray,
    scope: tuple[int, int, int],
    room: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Score a block for the queries from one on, while there is room. Return the next query and the results' number."""
    (query_terms, thresholds), (query, low, size), sums, found = queries, scope, floats_of(room), 0
    finishing, nodes, of_node = structs_of(method)[0].finishing[0], ints_of(query_terms.nodes), structs_of(lists)
    factors = floats_of(query_terms.weights)
    while query < len(thresholds) and found + size <= len(out[0]):
        for at in range(size + CODES_PER_LINE - 1 & -CODES_PER_LINE):
            sums[at] = ABSENT
        threshold, end = thresholds[query], query_terms.starts[query + 1]
        for term in range(query_terms.starts[query], end):
            own, ahead, factor = of_node[nodes[term]], of_node[nodes[min(term + 2, end - 1)]], factors[term]
            fetch_ahead(of_node + nodes[min(term + 6, end - 1)])
            for at in range(0, ahead.listed, 16):
                fetch_ahead(ahead.documents + at)
                fetch_ahead(ahead.weights + at)
            if own.is_dense:
                _add_codes(sums, own, size, factor, ahead.codes if ahead.is_dense else own.codes)
            if own.listed:
                add_weights(sums + -low, own.documents, own.weights, own.listed, factor)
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


def can_share_lists(scoring: Scoring) -> bool:
    """Return whether a score is just a sum of weights of plain counts, which a norm may scale."""
    return not (scoring.needs_positions or scoring.model.parts.keys() & {"addend", "prior"})


class SharedLists:
    def __init__(
        self, query_terms: QueryTerms, nodes: list[Node], statistics: np.ndarray, thresholds: np.ndarray
    ) -> None:
        starts, numbers, weights = query_terms
        write_costs(statistics[numbers, DF], weights, costs := np.empty(len(weights)))
        order = np.lexsort((costs, np.repeat(np.arange(len(thresholds)), np.diff(starts))))
        ordered = QueryTerms(starts, numbers[order].astype(np.int32), weights[order].astype(np.float32))
        self._queries, self._nodes, self._statistics = (ordered, thresholds), nodes, statistics

    def _weigh(self, method: ScoringMethod, block: DocRange, part: BlockPostings, lists: np.ndarray) -> tuple[Any, ...]:
        """Open some of the lists, and return the arrays at which they point."""
        size, bound, weights = block.high - block.low, method.bound, np.empty(len(part.documents), np.float32)
        reads_documents = any(name.startswith("doc.") for name in bound.loops["weight"].reads)
        least = size + 1 if reads_documents else size // _DENSE + 2
        dense = np.count_nonzero((np.diff(part.offsets) >= least) & (part.nodes >= 0))
        codes, by_tf = np.zeros((dense, 16 * -(-size // CODES_PER_LINE)), np.int32), np.zeros((dense, 4), np.float32)
        room = _Room(lists, np.empty(size, np.float32), codes, by_tf)
        model = bound.parts["weight"].array, (rows := Instance(Rows)).array, self._statistics
        if (failed := _weigh_lists(model, part, weights, (block.low, least), room)) >= 0:
            raise bound.failure("weight", rows, f"the term {self._nodes[failed]}")
        return weights, room

    def score(
        self, method: ScoringMethod, block: DocRange, parts: list[BlockPostings]
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield, in parts, the query, the document and the score of every result above its query's threshold."""
        lists, size, query = np.zeros(len(self._nodes), _BlockList.dtype), block.high - block.low, 0
        _held = [self._weigh(method, block, part, lists) for part in parts]  # The kernel reads these by address.
        sums, room = np.empty(size + CODES_PER_LINE + 16, np.float32), _MOST_RESULTS + size
        sums = sums[-sums.ctypes.data % 64 // 4 :]  # No vector then straddles two cache lines.
        while query < len(self._queries[1]):
            out = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
            query, count = _score(method.struct.array, self._queries, lists, (query, block.low, size), sums, out)
            kept = np.flatnonzero(method.allowed[out[1][:count]])
            yield tuple(column[kept] for column in out)
