"""A searcher is the entry to the engine. It takes queries and returns their rankings."""

from testbed.engine.batch import Batch, split_queries
from testbed.engine.corpus import Corpus
from testbed.engine.options import Scoring
from testbed.engine.ranking import Ranking, concatenate
from testbed.engine.score.method import scoring_method
from testbed.machine.stopwatch import Stopwatch
from testbed.query.tree import Query


class Searcher:
    """It scores a corpus in one way. All ranks make it and call it together, and threads may share it."""

    def __init__(self, corpus: Corpus, scoring: Scoring) -> None:
        self.corpus, self.scoring = corpus, scoring
        self.method = scoring_method(corpus, scoring, scoring.model)

    def search(self, queries: list[Query], k: int, stopwatch: Stopwatch) -> Ranking:
        """Return each query's best k documents."""
        if len(queries) == 1:
            return Batch(self.corpus, queries, self.scoring, stopwatch).rank(self.method, k)
        rankings = []
        for some in split_queries(self.corpus, queries, k):
            rankings.append(Batch(self.corpus, some, self.scoring, stopwatch).rank(self.method, k))
        return concatenate(rankings)
