"""A batch of queries on its way through the engine: match, all-reduce the statistics, weigh, top k, reduce."""

from collections.abc import Iterator

import numpy as np

from testbed.engine.binding import BoundModel, bind
from testbed.engine.checks import check_queries
from testbed.engine.corpus import Corpus
from testbed.engine.counting import all_reduced
from testbed.engine.frequencies import Frequencies
from testbed.engine.matched import Matched
from testbed.engine.options import Scoring
from testbed.engine.planning import Planner
from testbed.engine.query_weights import weighted
from testbed.engine.ranking import Ranking, Tops, concatenated
from testbed.engine.reducing import reduced
from testbed.errors import UserError
from testbed.machine.progress import progress
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.query.tree import Query

_MOST_QUERIES, _MOST_RESULTS = 1 << 10, 1 << 21  # in one batch
_MOST_SELECTED = 1 << 28  # documents of a rank, times the queries that might select them all


class Batch:
    """Making one does the matching and counting. It can then be ranked with any values of the model's parameters."""

    def __init__(self, corpus: Corpus, queries: list[Query], scoring: Scoring, stopwatch: Stopwatch) -> None:
        self.corpus, self.queries, self.scoring, self._stopwatch = corpus, queries, scoring, stopwatch
        check_queries(corpus, queries)
        with world().alone():
            self.matched = Matched(corpus, queries, scoring.counts_only)
            stopwatch.lap("match")
        if scoring.statistics:
            counts = np.maximum(scoring.statistics.of_nodes(self.matched.nodes), 1)  # unseen counts as seen once
        else:
            counts = all_reduced(self.matched.counts)
        self.statistics = counts.astype(np.float64)
        stopwatch.lap("all-reduce")

    def plan(self, model: Weighting) -> tuple[BoundModel, Planner]:
        corpus, scoring = self.corpus, self.scoring
        training = scoring.statistics
        of_terms, field_means = (training.of_terms, training.field_means) if training else (None, None)
        bound = bind(corpus, model, (training or corpus).collection, scoring.doc_length, of_terms)
        members = weighted(self.matched.members, self.statistics, bound, scoring.threshold)
        if "query_weights" in model.parts and not np.isfinite(members.weights).all():
            raise self._not_finite(model, int(members.nodes[np.argmin(np.isfinite(members.weights))]))
        frequencies = Frequencies(corpus, bound, scoring.position, scoring.field_weights, field_means)
        return bound, Planner(self.matched, members, frequencies, scoring.proximity)

    def _not_finite(self, model: Weighting, node: int) -> UserError:
        cf, df, _ = self.statistics[node]
        term = f"{self.matched.nodes[node]} (cf {cf:.0f}, df {df:.0f})"
        return UserError(f"the model {model} gives the term {term} a weight that is not finite")

    def rank(self, k: int, model: Weighting | None = None) -> Ranking:
        bound, planner = self.plan(model or self.scoring.model)
        k = max(min(k, int(self.corpus.collection.size)), 1)
        self._stopwatch.lap("prepare")
        with world().alone():
            tops = Tops(len(self.queries), k)
            if (failed := planner.score(bound, self.statistics, tops)) is not None:
                raise self._not_finite(bound.model, failed)
            local = tops.ranking(self.corpus.shard)
            if not np.isfinite(local.scores).all():
                raise UserError(f"the model {bound.model} gives weights whose sum is not finite")
            self._stopwatch.lap("score")
        ranking = reduced(local, self.corpus.shard, k)
        self._stopwatch.lap("reduce")
        return ranking


def batches(corpus: Corpus, queries: list[Query], scoring: Scoring, k: int, stopwatch: Stopwatch) -> Iterator[Batch]:
    """The queries in batches of bounded memory; always at least one."""
    size = int(corpus.collection.size) + 1
    step = min(_MOST_QUERIES, _MOST_RESULTS // min(k, size))
    if any(query.select is not None for query in queries):
        step = min(step, _MOST_SELECTED * world().size // size)
    for start in range(0, max(len(queries), 1), max(step, 1)):
        yield Batch(corpus, queries[start : start + max(step, 1)], scoring, stopwatch)


def search(
    corpus: Corpus, queries: list[Query], scoring: Scoring, k: int, stopwatch: Stopwatch | None = None
) -> Ranking:
    """Each query's best k documents. All ranks call it, and all get the answer."""
    rankings: list[Ranking] = []
    done = 0
    with progress("Searching", " topics") as show:
        for batch in batches(corpus, queries, scoring, k, stopwatch or Stopwatch()):
            rankings.append(batch.rank(k))
            show(done := done + len(batch.queries), len(queries))
    return concatenated(rankings)
