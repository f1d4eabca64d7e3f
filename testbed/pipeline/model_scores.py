"""Models score the documents that a ranking lists. Each score equals the one that a run gives."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from testbed.engine.batch import Batch
from testbed.engine.docnos import find_own
from testbed.engine.ranking import Ranking
from testbed.engine.searcher import Searcher
from testbed.learning.batching import split_by_size
from testbed.learning.filters import result_keys
from testbed.learning.listed_scores import ListedDocuments, can_share, score_listed
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.query_rewriting import rewriting_of, with_terms_of
from testbed.query.tree import Listed, Query
from testbed.strings import offsets_of

T = TypeVar("T")
_MOST_HITS = 1 << 20  # Queries are scored together while their terms times their documents come to this.
_LEAST_DOCUMENTS = 64  # A term takes as much memory as this many hits.


def group_by(items: Sequence[T], key: Callable[[T], Any]) -> list[list[int]]:
    """Return the indexes of the items that have each key. The keys need not be hashable."""
    keys = list(map(key, items))
    return [[at for at, own in enumerate(keys) if own == one] for at, one in enumerate(keys) if keys.index(one) == at]


def _by_search(searcher: Searcher, batch: TopicBatch, listing: ListedDocuments) -> np.ndarray:
    """Return the scores in order of query and document."""
    sizes, lists = np.diff(batch.ranking.offsets).tolist(), np.split(listing.documents, listing.offsets[1:-1])
    queries = [
        Query(query.terms, (), Listed((), (own,), size))
        for query, own, size in zip(batch.queries, lists, sizes, strict=True)
    ]
    found = searcher.search(queries, max(1, *sizes), batch.stopwatch)
    return found.scores[np.argsort(result_keys(found))]


def _score_part(searchers: Sequence[Searcher], batch: TopicBatch) -> np.ndarray:
    ranking: Ranking = batch.ranking
    corpus, order = searchers[0].corpus, np.argsort(result_keys(ranking))
    is_mine, local = find_own(corpus.shard, ranking.documents[order])
    listing = ListedDocuments(offsets_of(is_mine)[ranking.offsets], local.astype(np.int32))
    scores = np.full((len(searchers), len(order)), -np.inf, np.float32)
    if sharing := [at for at, searcher in enumerate(searchers) if can_share(searcher.scoring)]:
        queries = [Query(query.terms) for query in batch.queries]
        matched = Batch(corpus, queries, searchers[sharing[0]].scoring, batch.stopwatch)
        methods = [(searchers[at].scoring, searchers[at].method) for at in sharing]
        with world().local_section():
            mine = order[is_mine]
            for at, own in zip(sharing, score_listed(matched, methods, listing), strict=True):
                scores[at][mine] = own
        scores = world().maximum(scores)
    for at, searcher in enumerate(searchers):
        if at not in sharing:
            scores[at][order] = _by_search(searcher, batch, listing)
    return scores


def model_scores(searchers: Sequence[Searcher], batch: TopicBatch) -> np.ndarray:
    """Return a row of scores for each model, with a column for each of the batch's results. All ranks call this."""
    offsets, scores = batch.ranking.offsets, np.empty((len(searchers), len(batch.ranking.scores)), np.float32)
    sizes = np.maximum(np.diff(offsets), _LEAST_DOCUMENTS).tolist()
    for group in group_by(searchers, lambda searcher: rewriting_of(searcher.scoring.model)):
        own = [searchers[at] for at in group]
        asked = with_terms_of(own[0].scoring.model, own[0].corpus, batch)
        costs = [(len(query.terms) + 1) * size for query, size in zip(asked.queries, sizes, strict=True)]
        for part in split_by_size(costs, _MOST_HITS):
            scores[group, offsets[part.start] : offsets[part.stop]] = _score_part(own, asked.part(part))
    return scores
