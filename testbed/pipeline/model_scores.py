"""Models' scores for the documents that a ranking lists. Each equals the score that a run gives that document."""

from collections.abc import Sequence

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import local_numbers
from testbed.engine.ranking import Ranking
from testbed.engine.searcher import Searcher
from testbed.learning.filters import for_each_row
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.scoring import with_terms_of
from testbed.pipeline.stage import EVERY
from testbed.query.tree import Listed


def _order(ranking: Ranking) -> np.ndarray:
    return np.argsort(for_each_row(ranking, np.arange(len(ranking.offsets) - 1) * EVERY) + ranking.documents)


def model_scores(corpus: Corpus, searchers: Sequence[Searcher], batch: TopicBatch) -> np.ndarray:
    """Return a row of scores for each model, with a column for each of the batch's results."""
    ranking, scores = batch.ranking, np.empty((len(searchers), len(batch.ranking.scores)), np.float32)
    lists = np.split(ranking.documents, ranking.offsets[1:-1])
    listed = [Listed((), (local_numbers(corpus, own).astype(np.int32),), len(own)) for own in lists]
    for row, searcher in zip(scores, searchers, strict=True):
        queries = with_terms_of(searcher.scoring.model, corpus, batch).queries
        queries = [query._replace(select=own) for query, own in zip(queries, listed, strict=False)]
        found = searcher.search(queries, max(1, *map(len, lists)), batch.stopwatch)
        row[_order(ranking)] = found.scores[_order(found)]
    return scores
