"""A searcher is the entry to the engine. It takes queries and returns their rankings."""

from functools import partial

from testbed.engine.batch import Batch, split_queries
from testbed.engine.corpus import Corpus
from testbed.engine.options import Scoring
from testbed.engine.query_shares import are_divisible, search_in_shares
from testbed.engine.ranking import Ranking, concatenate
from testbed.engine.score.method import ScoringMethod, scoring_method
from testbed.machine.stopwatch import Stopwatch
from testbed.models.compiler import value_names
from testbed.query.tree import Query


class Searcher:
    """It scores a corpus in one way. All ranks make it and call it together, and threads may share it."""

    def __init__(self, corpus: Corpus, scoring: Scoring) -> None:
        self.corpus, self.scoring = corpus, scoring
        # Another index's statistics take every rank to count, and a rank has only its shard's values and filter.
        needs_shards = scoring.statistics or scoring.where or value_names(scoring.model, scoring.values.names)
        self._whole = None if needs_shards else corpus.whole
        self._method = None if self._whole else scoring_method(corpus, scoring, scoring.model)

    @property
    def method(self) -> ScoringMethod:
        """This is the method for the rank's own shard."""
        return self._method or scoring_method(self.corpus, self.scoring, self.scoring.model)

    def search(self, queries: list[Query], k: int, stopwatch: Stopwatch) -> Ranking:
        """Return each query's best k documents."""
        if (whole := self._whole) and are_divisible(queries):
            ranking = search_in_shares(queries, partial(self._search_batches, whole, k, stopwatch), whole.shard)
            stopwatch.lap("reduce")
            return ranking
        return concatenate(self._search_batches(self.corpus, k, stopwatch, queries))

    def _search_batches(self, corpus: Corpus, k: int, stopwatch: Stopwatch, queries: list[Query]) -> list[Ranking]:
        method = self._method or scoring_method(corpus, self.scoring, self.scoring.model)
        rankings = []
        for some in split_queries(corpus, queries, k):
            rankings.append(Batch(corpus, some, self.scoring, stopwatch).rank(method, k))
        return rankings
