"""One query ranked for many values of a monotone model's parameters, with its long lists read once.

Few documents reach the top k at any point of a grid. A first pool of likely ones, scored at every point, gives each
point a floor. A table of bounds by frequency and length then finds every other document that could reach some point's
floor, and those are scored too. The arithmetic and its order are the engine's, so each ranking is the engine's.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.arrays import Postings
from testbed.engine.batch import Batch
from testbed.engine.query_weights import in_adding_order
from testbed.engine.ranking import Ranking, Tops
from testbed.engine.reducing import reduced
from testbed.engine.top_k import NO_CEILING, cut, offer, threshold
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.models.compiler import COLUMNS, FINITE
from testbed.models.interface import Weighting
from testbed.native.jit import kernel
from testbed.native.memory import address_of, call_back, f32_at, i32_at

_FEWEST_MODELS = 8
_FEWEST_DOCUMENTS = 20  # for each of the k results; with fewer, the pools would hold most of the matches
_MOST_CELLS = 1 << 21  # of sums at one time
_ROOM = 1 - 1e-4  # for rounding
# Frequencies are rounded up to one of these steps, and lengths down.
_STEPS = np.unique(np.floor(1.2 ** np.arange(120))).astype(np.int64)


class _Term(NamedTuple):
    statistics: np.ndarray
    weight: np.float32
    postings: Postings


@kernel
def _add_weights(
    model: tuple[int, np.ndarray, np.ndarray],
    weight: float,
    columns: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Add a term's postings into each point's row of sums. Returns a point at which one was not finite, or -1."""
    (loop, constants, term), failed = model, -1
    for point in range(len(sums)):
        parameters, row = address_of(constants[point]), f32_at(address_of(sums[point]))
        outcome = call_back(loop, len(slots), address_of(columns), address_of(weights), address_of(term), parameters)
        if outcome != FINITE:
            failed = point
        for index in range(len(slots)):
            row[slots[index]] += weight * weights[index] + np.float32(0)
    return failed


@kernel
def _add_bounds(
    postings: Postings, steps: tuple[np.ndarray, np.ndarray], table: np.ndarray, bounds: np.ndarray
) -> None:
    tf_steps, length_steps = steps
    for index in range(len(postings.documents)):
        document = np.uint32(postings.documents[index])
        bounds[document] += table[tf_steps[np.uint32(np.ceil(postings.frequencies[index]))], length_steps[document]]


@kernel
def _in_pool(documents: np.ndarray, pooled: np.ndarray, found: np.ndarray) -> int:
    count = 0
    for index in range(len(documents)):
        found[np.uint32(count)] = index
        count += pooled[np.uint32(documents[index])]
    return count


@kernel
def _offer_rows(tops: np.ndarray, pool: np.ndarray, sums: np.ndarray, places: np.ndarray, floors: np.ndarray) -> None:
    """`places` are those of the pool's documents in docno order."""
    for point in range(len(tops)):
        scores = f32_at(address_of(sums[point]))
        offer(tops[point], i32_at(address_of(pool)), scores, len(pool), i32_at(address_of(places)), NO_CEILING)
        cut(tops[point])
        floors[point] = threshold(tops[point].floor)


class Pools:
    """A batch and some models that differ only in their parameters."""

    def __init__(self, batch: Batch, models: list[Weighting], k: int) -> None:
        self._batch, self._models, self._k, self._shard = batch, models, k, batch.corpus.shard
        plans = [batch.plan(model) for model in models]
        self._members = in_adding_order(plans[0][1].members, batch.statistics)
        self._loop = plans[0][0].loops["weight"].address
        self._constants = np.array([bound.constants for bound, _ in plans])
        # Pruning is allowed just where the weight is monotone and sees nothing of a document but its length.
        self.are_sound = all(bound.prunes for bound, _ in plans) and bool((self._members.weights > 0).all())
        self._length_steps = (np.searchsorted(_STEPS, self._shard.lengths, "right") - 1).clip(0).astype(np.uint8)
        self._lengths = _STEPS[: int(self._length_steps.max(initial=0)) + 1]

    @staticmethod
    def suit(batch: Batch, models: list[Weighting], k: int) -> bool:
        plain = batch.scoring.counts_only and not batch.scoring.proximity and "query_weights" not in models[0].parts
        worthwhile = len(models) >= _FEWEST_MODELS and batch.corpus.collection.size >= _FEWEST_DOCUMENTS * k
        return plain and worthwhile and all(query.select is None for query in batch.queries)

    def rankings(self) -> Iterator[Ranking]:
        """For each query, a ranking with a row for each model."""
        matched, members = self._batch.matched, self._members
        weights = members.weights.astype(np.float32)
        for start, end in pairwise(np.searchsorted(members.queries, range(len(self._batch.queries) + 1))):
            with world().alone():
                terms = [
                    _Term(self._batch.statistics[node], weight, matched.postings(node, matched.matcher.everything))
                    for node, weight in zip(members.nodes[start:end], weights[start:end], strict=True)
                ]
                local = self._rank([term for term in terms if len(term.postings.documents)])
            yield reduced(local, self._shard, self._k)

    def _rank(self, terms: list[_Term]) -> Ranking:
        tops, tables = Tops(len(self._models), self._k), list(map(self._table, terms))
        # A mean of roots favours no corner of the grid. The crumb makes every match count, even at weight zero.
        typical = self._bounds(terms, [np.sqrt(table).mean(axis=0) ** 2 + np.float32(1e-30) for table in tables])
        matches = np.flatnonzero(typical > 0)
        rest = max(len(matches) - 2 * self._k, 0)
        first = np.sort(matches[np.argpartition(typical[matches], rest)[rest:]]) if rest else matches
        floors = self._score(terms, first, tops)
        if rest:
            if (floors > 0).all():
                shares = self._bounds(terms, [(table / floors[:, None, None]).max(axis=0) for table in tables])
            else:
                shares = (typical > 0).astype(np.float32)
            shares[first] = 0
            self._score(terms, np.flatnonzero(shares >= _ROOM), tops)
        return tops.ranking(self._shard)

    def _add(self, term: _Term, tf: np.ndarray, lengths: np.ndarray, slots: np.ndarray, sums: np.ndarray) -> int:
        given = {"tf": tf.astype(np.float32), "length": lengths.astype(np.int32)}
        columns = np.array([given[name].ctypes.data if name in given else 0 for name in COLUMNS], np.int64)
        model = self._loop, self._constants, term.statistics
        return _add_weights(model, term.weight, columns, slots.astype(np.uint32), np.empty(len(tf), np.float32), sums)

    def _table(self, term: _Term) -> np.ndarray:
        """The most that the term can add, by point, step of frequency and step of length."""
        steps = _STEPS[: np.searchsorted(_STEPS, term.postings.frequencies.max()) + 1]
        tf, lengths = np.repeat(steps, len(self._lengths)), np.tile(self._lengths, len(steps))
        table = np.zeros((len(self._models), len(tf)), np.float32)
        if self._add(term, tf, lengths, np.arange(len(tf)), table) >= 0:
            table[~np.isfinite(table)] = np.inf
        return np.maximum(table, 0).reshape(len(table), len(steps), -1)

    def _bounds(self, terms: list[_Term], tables: list[np.ndarray]) -> np.ndarray:
        bounds = np.zeros(self._shard.size, np.float32)
        for term, table in zip(terms, tables, strict=True):
            tf_steps = np.searchsorted(_STEPS, np.arange(_STEPS[len(table) - 1] + 1)).astype(np.uint8)
            _add_bounds(term.postings, (tf_steps, self._length_steps), table, bounds)
        return np.where(self._shard.live, bounds, 0) if self._shard.has_deletions.any() else bounds

    def _score(self, terms: list[_Term], pool: np.ndarray, tops: Tops) -> np.ndarray:
        """Offer these documents to every point's top. Returns the tops' floors."""
        shard, floors = self._shard, np.full(len(self._models), -np.inf, np.float32)
        pooled = np.zeros(shard.size, bool)
        pooled[pool] = True
        lists = []
        for term in terms:
            found = np.empty(len(term.postings.documents), np.int32)
            lists.append(term.postings.where(found[: _in_pool(term.postings.documents, pooled, found)]))
        step = _MOST_CELLS // len(self._models)
        for start in range(0, len(pool), step):
            part = pool[start : start + step].astype(np.int32)
            sums = np.zeros((len(self._models), len(part)), np.float32)
            for term, postings in zip(terms, lists, strict=True):
                documents, tf = postings.where((part[0] <= postings.documents) & (postings.documents <= part[-1]))
                failed = self._add(term, tf, shard.lengths[documents], np.searchsorted(part, documents), sums)
                if failed >= 0:
                    raise UserError(f"the model {self._models[failed]} gives a term a weight that is not finite")
            _offer_rows(tops.records, np.arange(len(part), dtype=np.int32), sums, shard.docno_ranks[part], floors)
        return floors
