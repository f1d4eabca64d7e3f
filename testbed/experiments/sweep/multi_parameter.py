"""Queries are ranked for many values of a monotone model's parameters, and their long lists are read only a few times.

Few documents reach the top k at any point of a grid. The engine's results at a few points are scored at all of them,
which gives each point a threshold. A table of bounds by frequency and length then finds every other document that could
reach some point's threshold, and those are scored too. Only that screen is the sweep's own: `score_listed` gives every
score, so each ranking is the engine's.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from testbed.engine.batch import Batch, split_queries
from testbed.engine.match.arrays import Postings
from testbed.engine.merge_results import merge_results
from testbed.engine.ranking import Ranking, Tops
from testbed.engine.score.top_k import NO_CEILING, cut, least_score, offer
from testbed.learning.listed_scores import ListedDocuments, score_listed
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.models.calling import ModelPart, Rows, weigh
from testbed.models.compiler import constants_for
from testbed.models.interface import Weighting
from testbed.native.buffers import doubles_of, floats_of, ints_of
from testbed.native.jit import kernel
from testbed.native.structs import Instance, structs_of
from testbed.strings import offsets_of

_FEWEST_MODELS = 8
_FEWEST_DOCUMENTS = 20  # With fewer than this for each of the k results, the candidates would be most of the matches.
_SEARCHED_POINTS = 3
_MOST_CELLS = 1 << 23  # This many scores are held at one time.
_ROOM = 1 - 1e-4  # This allows for rounding.

# Frequencies are rounded up to one of these steps, and lengths down.
_STEPS = np.unique(np.floor(1.2 ** np.arange(120))).astype(np.int64)

_Pair = tuple[np.ndarray, np.ndarray]


@kernel
def _tabulate(model: _Pair, constants: np.ndarray, term: np.ndarray, cells: _Pair, table: np.ndarray) -> None:
    """Write a row of the term's weights for each point's constants. A weight that is not finite becomes NaN."""
    part, rows, (numbers, tf) = structs_of(model[0])[0], structs_of(model[1])[0], cells
    rows.term = doubles_of(term)
    for point in range(len(table)):
        part.constants = doubles_of(constants[point])
        weigh(part, rows, ints_of(numbers), floats_of(tf), len(tf), floats_of(table[point]))


@kernel
def _add_bounds(postings: Postings, steps: _Pair, table: np.ndarray, bounds: np.ndarray) -> None:
    tf_steps, length_steps = steps
    for index in range(len(postings.documents)):
        document = np.uint32(postings.documents[index])
        bounds[document] += table[tf_steps[np.uint32(postings.frequencies[index])], length_steps[document]]


@kernel
def _offer(tops: np.ndarray, scores: np.ndarray, columns: np.ndarray, places: np.ndarray, least: np.ndarray) -> None:
    """Offer each point's top some consecutive columns of its row of scores, and write its threshold to `least`.

    `places` has the place of each column's document in docno order.
    """
    for point in range(len(tops)):
        top, own = structs_of(tops)[point], floats_of(scores[point]) + columns[0]
        offer(top, ints_of(columns), own, len(columns), ints_of(places), NO_CEILING)
        cut(top, 0)
        least[point] = least_score(top)


class GridSearch:
    """It ranks a batch under some models that differ only in their parameters. All ranks make it together."""

    def __init__(self, batch: Batch, models: list[Weighting], k: int) -> None:
        self._batch, self._k, self._shard = batch, k, batch.corpus.shard
        self._methods = list(map(batch.method, models))
        bounds = [method.bound for method in self._methods]
        # The tables need a weight that is monotone, and a score that is nothing but the sum of the weights.
        is_plain = all(bound.is_monotone and bound.scales is None for bound in bounds)
        self.is_sound = is_plain and bool((batch.plan(self._methods[0]).terms()["exact_weight"] > 0).all())

        self._constants = np.array([constants_for(bound.model, "weight", bound.collection) for bound in bounds])
        self._length_steps = (np.searchsorted(_STEPS, self._shard.lengths, "right") - 1).clip(0).astype(np.uint8)
        # A table's cells are made-up documents, by step of frequency and then by step of length.
        self._width, loop = int(self._length_steps.max(initial=0)) + 1, bounds[0].loops["weight"]
        lengths = np.tile(_STEPS[: self._width], len(_STEPS)).astype(np.int32)
        cells = {"length": lengths, "counted": np.zeros(len(lengths), bool)}
        self._part, self._rows = Instance(ModelPart, loop=loop.address, reads=loop.bits, **cells), Instance(Rows)

    @staticmethod
    def suits(batch: Batch, models: list[Weighting], k: int) -> bool:
        plain = not (
            batch.scoring.needs_positions or batch.scoring.where or models[0].parts.keys() & {"query_weights", "prior"}
        )
        worthwhile = len(models) >= _FEWEST_MODELS and batch.corpus.collection.size >= _FEWEST_DOCUMENTS * k
        plain &= not batch.corpus.shard.is_fractional  # The tables are by whole frequencies.
        return plain and worthwhile and all(query.select is None for query in batch.queries)

    def rankings(self) -> Iterator[Ranking]:
        """Yield a ranking for each query, with a row for each model."""
        corpus, points = self._batch.corpus, len(self._methods)
        # If many documents tie, they are all candidates. Each of those takes about a sixteenth of a result's memory.
        results = max(self._k * points, int(corpus.collection.size) // 16)
        for queries in split_queries(corpus, self._batch.queries, results):
            batch = Batch(corpus, queries, self._batch.scoring, Stopwatch())
            with world().local_section():
                tops, likely = [Tops(points, self._k) for _ in queries], self._search(batch)
                thresholds = self._score(batch, likely, tops)
                self._score(batch, list(self._screen(batch, thresholds, likely)), tops)
            yield from (merge_results(top.ranking(self._shard), self._shard, self._k) for top in tops)

    def _search(self, batch: Batch) -> list[np.ndarray]:
        """Return the documents of this rank that are among each query's results at a few points of the grid."""
        found = []
        for point in np.linspace(0, len(self._methods) - 1, _SEARCHED_POINTS).astype(int):
            batch.plan(self._methods[point]).score(tops := Tops(len(batch.queries), self._k), {})
            ranking = tops.ranking(self._shard)
            found.append(np.split(ranking.documents, ranking.offsets[1:-1]))
        return [np.unique(np.concatenate(lists)) for lists in zip(*found, strict=True)]

    def _score(self, batch: Batch, candidates: list[np.ndarray], tops: list[Tops]) -> np.ndarray:
        """Offer each query's candidates to its tops. Return the thresholds by query and point."""
        offsets, documents = offsets_of(np.array(list(map(len, candidates)))), np.concatenate(candidates)
        methods, step = [(batch.scoring, method) for method in self._methods], _MOST_CELLS // len(self._methods)
        thresholds = np.full((len(tops), len(methods)), -np.inf, np.float32)
        for first in range(0, len(documents), step):
            listing = ListedDocuments((offsets - first).clip(0, step), documents[first : first + step].astype(np.int32))
            scores, places = score_listed(batch, methods, listing), self._shard.docno_ranks[listing.documents]
            for query, (start, end) in enumerate(pairwise(listing.offsets.tolist())):
                if start < end:
                    columns = np.arange(start, end, dtype=np.int32)
                    _offer(tops[query].records, scores, columns, places, thresholds[query])
        return thresholds

    def _screen(self, batch: Batch, thresholds: np.ndarray, scored: list[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield each query's other documents whose bounds reach the threshold of some point."""
        terms, matched = batch.plan(self._methods[0]).terms(), batch.matched
        for query, own in enumerate(thresholds):
            shares = np.zeros(self._shard.size, np.float32)
            for node, weight in terms[terms["query"] == query][["node", "weight"]].tolist():
                postings = Postings(*matched.arrays(node, matched.matcher.everything)[:2])
                tf_steps = np.searchsorted(_STEPS, np.arange(postings.frequencies.max(initial=0) + 1)).astype(np.uint8)
                table = self._table_of_shares(batch.statistics[node], int(tf_steps[-1]) + 1, own / weight)
                _add_bounds(postings, (tf_steps, self._length_steps), table, shares)
            shares[scored[query]] = 0
            reaching = np.flatnonzero(shares >= _ROOM).astype(np.int32)
            yield reaching[self._shard.live[reaching]]

    def _table_of_shares(self, statistics: np.ndarray, tf_steps: int, thresholds: np.ndarray) -> np.ndarray:
        """Return the largest share of any point's threshold that a term can add, by step of frequency and length."""
        if not (thresholds > 0).all():  # Any match could be a result.
            return np.ones((tf_steps, self._width), np.float32)
        tf = np.repeat(_STEPS[:tf_steps], self._width).astype(np.float32)
        table, cells = np.empty((len(thresholds), len(tf)), np.float32), (np.arange(len(tf), dtype=np.int32), tf)
        _tabulate((self._part.array, self._rows.array), self._constants, statistics, cells, table)
        shares = (table / thresholds[:, None]).max(axis=0)
        return np.where(np.isnan(shares), np.inf, shares.clip(0)).reshape(tf_steps, -1)
