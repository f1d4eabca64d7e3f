"""A batch of queries is matched, its statistics are all-reduced, and its results are scored and merged."""

import math

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import MatchedTerms
from testbed.engine.merge_results import merge_results
from testbed.engine.options import Scoring
from testbed.engine.ranking import Ranking, Tops
from testbed.engine.score.method import ScoringMethod, scoring_method
from testbed.engine.score.query_plan import Plan
from testbed.engine.score.query_terms import weigh_query_terms
from testbed.engine.shared_threshold import score_on_all_ranks
from testbed.engine.statistics.counts import all_reduce_counts, seen_once
from testbed.errors import UserError
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.query.tree import Query

# A batch has no more than these, unless it is one query.
_MOST_QUERIES, _MOST_TERMS, _MOST_RESULTS = 1 << 10, 1 << 15, 1 << 21
_MOST_SELECTED = 1 << 26  # This limits a rank's documents times the queries that might select them all.


def check_sums(are_finite: bool, model: Weighting) -> None:
    if not are_finite:
        raise UserError(f"the model {model} gives weights whose sum is not finite")


class Batch:
    """A batch is matched and counted once. It can then be ranked with any values of the model's parameters."""

    def __init__(self, corpus: Corpus, queries: list[Query], scoring: Scoring, stopwatch: Stopwatch) -> None:
        self.corpus, self.queries, self.scoring, self._stopwatch = corpus, queries, scoring, stopwatch
        self.matched = matched = MatchedTerms(corpus, queries, scoring.needs_positions)
        stopwatch.lap("match")
        if scoring.statistics:
            counts = seen_once(scoring.statistics.of_nodes(matched.nodes))
        else:
            counts = all_reduce_counts(matched.counts, corpus.shard)
        self.statistics = counts.astype(np.float64, "C")
        stopwatch.lap("all-reduce")

    def method(self, model: Weighting) -> ScoringMethod:
        return scoring_method(self.corpus, self.scoring, model)

    def plan(self, method: ScoringMethod) -> Plan:
        query_terms, threshold = self.matched.query_terms, self.scoring.threshold
        if threshold is not None or "query_weights" in method.bound.model.parts:
            query_terms = weigh_query_terms(query_terms, self.matched.nodes, self.statistics, method.bound, threshold)
        return Plan(self.matched, query_terms, self.statistics, method)

    def rank(self, method: ScoringMethod, k: int) -> Ranking:
        plan, shard = self.plan(method), self.corpus.shard
        k = min(k, int(self.corpus.collection.size)) or 1
        self._stopwatch.lap("prepare")
        tops, ranks = Tops(len(self.queries), k), world()
        if ranks.size == 1:
            plan.score(tops, self.matched.selections)
            ranking = self._close(tops, method)
        else:
            score_on_all_ranks(plan, tops, self.matched.selections)
            with ranks.local_section():
                local = self._close(tops, method)
            ranking = merge_results(local, shard, k)
        self._stopwatch.lap("reduce")
        return ranking

    def _close(self, tops: Tops, method: ScoringMethod) -> Ranking:
        local = tops.ranking(self.corpus.shard)
        check_sums(tops.are_finite, method.bound.model)
        self._stopwatch.lap("score")
        return local


def split_queries(corpus: Corpus, queries: list[Query], k: int) -> list[list[Query]]:
    """Divide the queries into one or more batches of bounded memory."""
    if len(queries) < 2:
        return [queries]
    size = int(corpus.collection.size) + 1
    step = min(_MOST_QUERIES, _MOST_RESULTS // min(k, size))
    if any(query.select is not None for query in queries):
        step = min(step, _MOST_SELECTED * world().size // size)
    # The batches are made equal, since the queries of a small last one would share few lists.
    count = max(len(queries) / max(step, 1), sum(len(query.terms) for query in queries) / _MOST_TERMS)
    step, parts, start, terms = math.ceil(len(queries) / math.ceil(count)), [], 0, 0
    for end, query in enumerate(queries):
        terms += len(query.terms)
        if end > start and (end - start >= step or terms > _MOST_TERMS):
            parts.append(queries[start:end])
            start, terms = end, len(query.terms)
    return [*parts, queries[start:]]
