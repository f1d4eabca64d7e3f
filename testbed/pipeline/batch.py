"""Every stage takes and gives a batch of topics, which flows through their steps in bounded memory."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from testbed.engine.ranking import Ranking, concatenate
from testbed.learning.batching import split_by_size
from testbed.learning.filters import slice_topics
from testbed.machine.stopwatch import Stopwatch
from testbed.query.tree import Query

if TYPE_CHECKING:
    from testbed.pipeline.stage import Step

# A batch's memory is measured in results, each of which takes about 50 bytes on its way to a file.
MOST_RESULTS = 1 << 21
QUERY_COST = 128  # A query, with what feedback adds to it, counts as this many results.
LISTED_PER_RESULT = 8  # This many documents that a query is restricted to count as one result.
_NOT_YET: Any = None


class TopicBatch(NamedTuple):
    """It has consecutive topics, their queries and, once there is one, their ranking. All ranks have the same."""

    topics: list[str]
    texts: list[str]
    weights: list[dict[str, float] | None] | None  # A topic may be given as weighted terms.
    written_ids: Sequence[object] | None  # A run may renumber its topics, but a topic's own docno stays as written.
    stopwatch: Stopwatch
    queries: list[Query] = _NOT_YET
    ranking: Ranking = _NOT_YET
    has_log_scores: bool = False  # The ranking's scores are log likelihoods.
    rewritten_by: Any = None  # This stands for the model whose `query_terms` made the queries,
    plain_queries: list[Query] = _NOT_YET  # and these are the queries that it was given.
    vectors: Any = None  # Each topic has a row, if its dense vector was given or a stage has changed it.

    # These two spell the fields out, because every call pays for them and `_replace` is slow.
    def with_queries(self, queries: list[Query]) -> "TopicBatch":
        topics, texts, weights, ids, stopwatch, _, ranking, logs, by, plain, rows = self
        return tuple.__new__(
            TopicBatch, (topics, texts, weights, ids, stopwatch, queries, ranking, logs, by, plain, rows)
        )

    def with_ranking(self, ranking: Ranking, has_log_scores: bool | None = None) -> "TopicBatch":
        topics, texts, weights, ids, stopwatch, queries, _, logs, by, plain, rows = self
        logs = logs if has_log_scores is None else has_log_scores
        return tuple.__new__(
            TopicBatch, (topics, texts, weights, ids, stopwatch, queries, ranking, logs, by, plain, rows)
        )

    def part(self, some: slice) -> "TopicBatch":
        lists = ("topics", "texts", "weights", "written_ids", "queries", "plain_queries", "vectors")
        parts = {name: whole[some] for name in lists if (whole := getattr(self, name)) is not None}
        return self._replace(ranking=self.ranking and slice_topics(self.ranking, some), **parts)


def _split(count: int, costs: int | list[int], most: int) -> list[slice]:
    if isinstance(costs, list):
        return list(split_by_size(costs, most))
    step = max(most // costs, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def flow(
    steps: Sequence["Step"], batch: TopicBatch, deliver: Callable[[TopicBatch], object], most: int = MOST_RESULTS
) -> None:
    """Take topics through the steps and deliver them in order, in one or more batches. All ranks call this.

    A batch is split only at the step for which it is too large, since earlier ones gain from serving many topics.
    """
    count = len(batch.topics)
    for at, (apply, costs, phase) in enumerate(steps):
        if count > 1 and costs and len(parts := _split(count, costs(batch), most)) > 1:
            for part in parts:
                flow(steps[at:], batch.part(part), deliver, most)
            return
        batch = apply(batch)
        if phase:
            batch.stopwatch.lap(phase)
    deliver(batch)


def flow_whole(steps: Sequence["Step"], batch: TopicBatch) -> TopicBatch:
    """Take topics through the steps, and return them as one batch."""
    parts: list[TopicBatch] = []
    flow(steps, batch, parts.append)
    if len(parts) == 1:
        return parts[0]
    lists = [name for name in ("queries", "plain_queries") if getattr(parts[0], name) is not None]
    queries: dict[str, Any] = {name: [query for part in parts for query in getattr(part, name)] for name in lists}
    if parts[0].vectors is not None:
        queries["vectors"] = np.concatenate([part.vectors for part in parts])
    ranking = parts[0].ranking and concatenate([part.ranking for part in parts])
    return TopicBatch._make((*batch[:5], *parts[0][5:]))._replace(ranking=ranking, **queries)


def topics_without_results(batch: TopicBatch) -> list[str]:
    bounds = pairwise(batch.ranking.offsets.tolist())
    return [topic for topic, (start, end) in zip(batch.topics, bounds, strict=True) if start == end]
