"""One query ranked for many values of a monotone model's parameters, with its long lists read once.

Few documents reach the top k at any point of a grid. A first pool of likely ones, scored at every point, gives each
point a floor. A table of bounds by frequency and length then finds every other document that could reach some point's
floor, and those are scored too. The arithmetic and its order are the engine's, so each ranking is the engine's.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.batch import Batch
from testbed.engine.match.arrays import Postings
from testbed.engine.merge_results import merge_results
from testbed.engine.ranking import Ranking, Tops
from testbed.engine.score.top_k import NO_CEILING, cut, least_score, offer
from testbed.machine.world import world
from testbed.models.calling import ModelPart, Rows, weigh
from testbed.models.compiler import constants_for
from testbed.models.interface import Weighting
from testbed.native.buffers import doubles_of, floats_of, ints_of
from testbed.native.casts import float32
from testbed.native.jit import kernel
from testbed.native.structs import Instance, structs_of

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
    model: tuple[np.ndarray, np.ndarray, np.ndarray],
    term: tuple[np.ndarray, float],
    columns: tuple[np.ndarray, np.ndarray, np.ndarray],
    slots: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Add a term's weights into each point's row of sums. Return a point at which one was not finite, or -1."""
    part, rows, constants, (documents, tf, lengths) = (
        structs_of(model[0])[0],
        structs_of(model[1])[0],
        model[2],
        columns,
    )
    part.length, rows.term, query_weight = ints_of(lengths), doubles_of(term[0]), term[1]
    places, values = ints_of(slots), floats_of(weights)
    for point in range(len(sums)):
        part.constants, row = doubles_of(constants[point]), floats_of(sums[point])
        if not weigh(part, rows, ints_of(documents), floats_of(tf), len(slots), values):
            return point
        for index in range(len(slots)):
            row[places[index]] += query_weight * values[index] + float32(0)
    return -1


@kernel
def _add_bounds(
    postings: Postings, steps: tuple[np.ndarray, np.ndarray], table: np.ndarray, bounds: np.ndarray
) -> None:
    tf_steps, length_steps = steps
    for index in range(len(postings.documents)):
        document = np.uint32(postings.documents[index])
        bounds[document] += table[tf_steps[np.uint32(postings.frequencies[index])], length_steps[document]]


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
        top = structs_of(tops)[point]
        offer(top, ints_of(pool), floats_of(sums[point]), len(pool), ints_of(places), NO_CEILING)
        cut(top, 0)
        floors[point] = least_score(top)


class Pools:
    """A batch and some models that differ only in their parameters."""

    def __init__(self, batch: Batch, models: list[Weighting], k: int) -> None:
        self._batch, self._models, self._k, self._shard = batch, models, k, batch.corpus.shard
        methods = [batch.method(model) for model in models]
        self._members, self._bound_models = batch.plan(methods[0]).terms(), [method.bound for method in methods]
        loop, self._rows = methods[0].bound.loops["weight"], Instance(Rows)
        self._part = Instance(ModelPart, loop=loop.address, reads=loop.bits)
        self._constants = np.array([constants_for(one.model, "weight", one.collection) for one in self._bound_models])
        # The tables need a weight that is monotone, and a score that is nothing but the sum of the weights.
        is_plain = all(bound.is_monotone and bound.scales is None for bound in self._bound_models)
        self.are_sound = is_plain and bool((self._members["exact_weight"] > 0).all())
        self._length_steps = (np.searchsorted(_STEPS, self._shard.lengths, "right") - 1).clip(0).astype(np.uint8)
        self._lengths = _STEPS[: int(self._length_steps.max(initial=0)) + 1]

    @staticmethod
    def suit(batch: Batch, models: list[Weighting], k: int) -> bool:
        plain = not (
            batch.scoring.needs_positions or batch.scoring.where or models[0].parts.keys() & {"query_weights", "prior"}
        )
        worthwhile = len(models) >= _FEWEST_MODELS and batch.corpus.collection.size >= _FEWEST_DOCUMENTS * k
        plain &= not batch.corpus.shard.is_fractional  # The tables are by whole frequencies.
        return plain and worthwhile and all(query.select is None for query in batch.queries)

    def rankings(self) -> Iterator[Ranking]:
        """For each query, a ranking with a row for each model."""
        matched, members = self._batch.matched, self._members
        for start, end in pairwise(np.searchsorted(members["query"], range(len(self._batch.queries) + 1))):
            with world().local_section():
                terms = [
                    _Term(
                        self._batch.statistics[node],
                        weight,
                        Postings(*matched.arrays(node, matched.matcher.everything)[:2]),
                    )
                    for node, weight in zip(members["node"][start:end], members["weight"][start:end], strict=True)
                ]
                local = self._rank([term for term in terms if len(term.postings.documents)])
            yield merge_results(local, self._shard, self._k)

    def _rank(self, terms: list[_Term]) -> Ranking:
        tops, tables = Tops(len(self._models), self._k), list(map(self._table, terms))
        # A mean of roots favours no corner of the grid. The crumb makes every match count, even at weight zero.
        typical = self._bounds(terms, [np.sqrt(table).mean(axis=0) ** 2 + float32(1e-30) for table in tables])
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

    def _add(self, term: _Term, postings: Postings, lengths: np.ndarray, slots: np.ndarray, sums: np.ndarray) -> int:
        model, weights = (self._part.array, self._rows.array, self._constants), np.empty(len(slots), np.float32)
        columns = postings.documents, postings.frequencies.astype(np.float32), lengths
        return _add_weights(model, (term.statistics, term.weight), columns, slots.astype(np.int32), weights, sums)

    def _table(self, term: _Term) -> np.ndarray:
        """The most that the term can add, by point, step of frequency and step of length."""
        steps = _STEPS[: np.searchsorted(_STEPS, term.postings.frequencies.max()) + 1]
        tf, lengths = np.repeat(steps, len(self._lengths)), np.tile(self._lengths, len(steps))
        table = np.zeros((len(self._models), len(tf)), np.float32)
        cells = np.arange(len(tf), dtype=np.int32)
        self._part.update(counted=np.zeros(len(tf), bool))  # A cell need not be a possible document.
        self._add(term, Postings(cells, tf), lengths.astype(np.int32), cells, table)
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
        self._part.update(counted=shard.has_words)
        lists = []
        for term in terms:
            found = np.empty(len(term.postings.documents), np.int32)
            lists.append(term.postings.where(found[: _in_pool(term.postings.documents, pooled, found)]))
        step = _MOST_CELLS // len(self._models)
        for start in range(0, len(pool), step):
            part = pool[start : start + step].astype(np.int32)
            sums = np.zeros((len(self._models), len(part)), np.float32)
            for term, postings in zip(terms, lists, strict=True):
                inside = postings.where((part[0] <= postings.documents) & (postings.documents <= part[-1]))
                failed = self._add(term, inside, shard.lengths, np.searchsorted(part, inside.documents), sums)
                if failed >= 0:
                    raise self._bound_models[failed].failure("weight", self._rows, "a term")
            _offer_rows(tops.records, np.arange(len(part), dtype=np.int32), sums, shard.docno_ranks[part], floors)
        return floors
