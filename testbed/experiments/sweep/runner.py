"""Measuring every point of a grid, with the work that points have in common done once."""

from collections.abc import Hashable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from testbed.engine.batch import Batch, batches
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, notes
from testbed.experiments.alignment import mismatches
from testbed.experiments.measures.measure import Measure
from testbed.experiments.sweep.array_measures import Grader
from testbed.experiments.sweep.multi_parameter import Pools
from testbed.formats.qrels import Qrels
from testbed.learning.filters import exclude_documents
from testbed.machine.progress import progress
from testbed.models.interface import Weighting
from testbed.models.registry import find_model
from testbed.pipeline import Cut, Retrieve
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.run_options import RunOptions
from testbed.pipeline.scoring import most_results
from testbed.pipeline.settings import Pipeline
from testbed.pipeline.stage import EVERY
from testbed.pipeline.stages.exclude import Exclude
from testbed.pipeline.topics import own_documents, read_batch
from testbed.reader.snapshot import Snapshot

_MOST_POOLED = 1 << 18  # results of one query, over the points that are pooled together

Ranked = tuple[list[int], np.ndarray, Ranking]  # for each row of a ranking, its point and its topic


def _what_is_matched(pipeline: Pipeline, model: Weighting) -> Hashable:
    """Equal for points that can share a batch."""
    searches = [stage for stage in pipeline.stages if stage.ranks_documents and stage != Exclude()]
    if (
        list(map(type, searches)) not in ([Retrieve], [Retrieve, Cut])
        or pipeline.options.stages
        or pipeline.options.stage
    ):
        return None
    family = [value for value in model.parameters.values() if isinstance(value, str)]
    rewriting = model.values_for("query_terms") if "query_terms" in model.parts else None
    function = model.file or model.parts["weight"].__code__
    return function, repr((model.name, family, rewriting, pipeline.settings | {"model": None}))


def _from_batch(batch: Batch, topics: np.ndarray, models: dict[int, Weighting], k: int) -> Iterator[Ranked]:
    for some in np.array_split(list(models), min(len(models) * k // _MOST_POOLED + 1, len(models))):
        points, chosen = some.tolist(), [models[point] for point in some]
        if Pools.suit(batch, chosen, k) and (pools := Pools(batch, chosen, k)).are_sound:
            for topic, ranking in zip(topics, pools.rankings(), strict=True):
                yield points, np.full(len(points), topic), ranking
        else:
            for point in points:
                yield [point], topics, batch.rank(k, models[point])


class Measurer:
    def __init__(self, snapshot: Snapshot, topics: Any, qrels: Qrels, measures: list[Measure], level: int) -> None:
        if Measure("fallout") in measures:
            raise UserError("a sweep looks for the highest figure, so it cannot use fallout; choose another measure")
        self._snapshot, self._source, self._measures = snapshot, topics, measures
        self._places = {topic: place for place, topic in enumerate(qrels)}
        self._grader = Grader(snapshot.corpus(), qrels, measures, level)
        self._read: dict[str, TopicBatch] = {}
        if not self._grader.any_in_index:
            notes.warning("no judged document is in the index; check that the qrels are of this collection")

    def values(self, points: list[Pipeline]) -> np.ndarray:
        """By measure, point and judged topic."""
        groups: dict[Hashable, dict[int, Weighting]] = {}
        for point, pipeline in enumerate(points):
            model = find_model(pipeline.settings.get("model", "bm25"))
            groups.setdefault(_what_is_matched(pipeline, model) or point, {})[point] = model
        values, done = np.zeros((len(self._measures), len(points), len(self._places))), 0
        with progress("Sweeping", " rankings") as show:
            for models in groups.values():
                for rows, topics, ranking in self._rankings(points[next(iter(models))], models):
                    values[:, rows, topics] = self._grader.values(topics, ranking)
                    show(done := done + len(topics), values[0].size)
        return values

    def _judged_topics(self, options: RunOptions) -> TopicBatch:
        key = repr(options.topic_options)
        if key not in self._read:
            batch = read_batch(self._source, options)
            texts = dict(zip(batch.topics, batch.texts, strict=True))
            for note in mismatches(self._places, texts, texts, options.renumber) if not self._read else ():
                notes.warning("%s", note)
            judged = [topic in self._places for topic in batch.topics]
            columns: Any = (column and list(compress(column, judged)) for column in batch[:4])
            self._read[key] = TopicBatch._make((*columns, *batch[4:]))
        return self._read[key]

    def _rankings(self, pipeline: Pipeline, models: dict[int, Weighting]) -> Iterator[Ranked]:
        topics = self._judged_topics(pipeline.options)
        prepared = Prepared(self._snapshot, pipeline, topics.topics)
        places = np.array([self._places[topic] for topic in topics.topics], np.int64)
        if len(models) == 1:
            yield list(models), places, prepared.answer(topics).ranking
            return
        corpus, queries = prepared.context.corpus, prepared.queries(topics).queries
        own = own_documents(corpus, topics) if pipeline.options.exclude_self else None
        k = most_results(corpus, queries, pipeline.settings["k"] or EVERY)
        excluded = np.full(len(self._places), -1)
        deeper, excluded[places] = (k, -1) if own is None else (k + 1, own)
        for batch in batches(corpus, queries, prepared.context.last_scoring, deeper, topics.stopwatch):
            mine, places = np.split(places, [len(batch.queries)])
            for points, rows, ranking in _from_batch(batch, mine, models, deeper):
                yield points, rows, ranking if own is None else exclude_documents(ranking, excluded[rows], k)
