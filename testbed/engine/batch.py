"""A batch of queries on its way through the engine: match, all-reduce the statistics, weigh, top k, reduce."""

from collections.abc import Iterator

import numpy as np

from testbed.engine.bound_model import bind
from testbed.engine.corpus import Corpus
from testbed.engine.match.checks import check_queries
from testbed.engine.match.terms import MatchedTerms
from testbed.engine.merge_results import merge_results
from testbed.engine.options import Scoring
from testbed.engine.ranking import Ranking, Tops, concatenate
from testbed.engine.score.query_plan import MOST_TERMS, Plan, ScoringMethod, window_size
from testbed.engine.score.query_terms import weigh_query_terms
from testbed.engine.statistics.counts import all_reduce_counts
from testbed.errors import UserError
from testbed.machine.progress import progress
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.query.tree import Query

_MOST_QUERIES, _MOST_RESULTS = 1 << 10, 1 << 21  # in one batch
_MOST_SELECTED = 1 << 26  # documents of a rank, times the queries that might select them all


class Batch:
    """Making one does the matching and counting. It can then be ranked with any values of the model's parameters."""

    def __init__(self, corpus: Corpus, queries: list[Query], scoring: Scoring, stopwatch: Stopwatch) -> None:
        self.corpus, self.queries, self.scoring, self._stopwatch = corpus, queries, scoring, stopwatch
        check_queries(corpus, queries)
        with world().local_section():
            self.matched = MatchedTerms(corpus, queries, scoring.needs_positions)
            stopwatch.lap("match")
        if scoring.statistics:
            counts = np.maximum(scoring.statistics.of_nodes(self.matched.nodes), 1)  # unseen counts as seen once
        else:
            counts = all_reduce_counts(self.matched.counts)
        self.statistics = counts.astype(np.float64)
        stopwatch.lap("all-reduce")

    def method(self, model: Weighting) -> ScoringMethod:
        corpus, scoring, size = self.corpus, self.scoring, window_size()
        training = scoring.statistics
        bound = bind(corpus, model, (training or corpus).collection, scoring.doc_length, training and training.of_terms)
        if scoring.position or scoring.field_weights or training or not model.fixed:
            return ScoringMethod(corpus, bound, scoring, size)
        return corpus.prepared((bound, scoring.proximity, size), lambda: ScoringMethod(corpus, bound, scoring, size))

    def plan(self, method: ScoringMethod) -> Plan:
        model = method.bound.model
        members = weigh_query_terms(self.matched.members, self.statistics, method.bound, self.scoring.threshold)
        if "query_weights" in model.parts and not np.isfinite(members.weights).all():
            raise self._not_finite(model, int(members.nodes[np.argmin(np.isfinite(members.weights))]))
        return Plan(self.matched, members, self.statistics, method)

    def _not_finite(self, model: Weighting, node: int) -> UserError:
        cf, df, _ = self.statistics[node]
        term = f"{self.matched.nodes[node]} (cf {cf:.0f}, df {df:.0f})"
        return UserError(f"the model {model} gives the term {term} a weight that is not finite")

    def rank(self, k: int, model: Weighting | None = None) -> Ranking:
        model = model or self.scoring.model
        plan = self.plan(self.method(model))
        k = max(min(k, int(self.corpus.collection.size)), 1)
        self._stopwatch.lap("prepare")
        with world().local_section():
            tops = Tops(len(self.queries), k)
            plan.score(tops, self.matched.selections)
            local = tops.ranking(self.corpus.shard)
            if not np.isfinite(local.scores).all():
                raise UserError(f"the model {model} gives weights whose sum is not finite")
            self._stopwatch.lap("score")
        ranking = merge_results(local, self.corpus.shard, k)
        self._stopwatch.lap("reduce")
        return ranking


def batches(corpus: Corpus, queries: list[Query], scoring: Scoring, k: int, stopwatch: Stopwatch) -> Iterator[Batch]:
    """Yield the queries in one or more batches of bounded memory."""
    size = int(corpus.collection.size) + 1
    step = min(_MOST_QUERIES, _MOST_RESULTS // min(k, size))
    if any(query.select is not None for query in queries):
        step = min(step, _MOST_SELECTED * world().size // size)
    start = terms = 0
    for end, query in enumerate(queries):
        terms += len(query.terms)
        if end > start and (end - start >= step or terms > MOST_TERMS):
            yield Batch(corpus, queries[start:end], scoring, stopwatch)
            start, terms = end, len(query.terms)
    yield Batch(corpus, queries[start:], scoring, stopwatch)


def search(
    corpus: Corpus, queries: list[Query], scoring: Scoring, k: int, stopwatch: Stopwatch | None = None
) -> Ranking:
    """Return each query's best k documents. All ranks call this, and all get the answer."""
    rankings: list[Ranking] = []
    done = 0
    with progress("Searching", " topics") as show:
        for batch in batches(corpus, queries, scoring, k, stopwatch or Stopwatch()):
            rankings.append(batch.rank(k))
            show(done := done + len(batch.queries), len(queries))
    return concatenate(rankings)
