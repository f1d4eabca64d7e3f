"""The engine's entry: queries in, rankings out."""

from testbed.engine.batch import Batch, split_queries
from testbed.engine.corpus import Corpus
from testbed.engine.options import Scoring
from testbed.engine.ranking import Ranking, concatenate
from testbed.engine.score.method import scoring_method
from testbed.machine.stopwatch import Stopwatch
from testbed.query.tree import Query


class Searcher:
    """A corpus and one way to score it. All ranks make it and call it together, and threads may share it."""

    def __init__(self, corpus: Corpus, scoring: Scoring) -> None:
        self.corpus, self.scoring = corpus, scoring
        self.method = scoring_method(corpus, scoring, scoring.model)

    def search(self, queries: list[Query], k: int, stopwatch: Stopwatch) -> Ranking:
        """Return each query's best k documents."""
        rankings = []
        for some in split_queries(self.corpus, queries, k):
            rankings.append(Batch(self.corpus, some, self.scoring, stopwatch).rank_by(self.method, k))
        return concatenate(rankings)
