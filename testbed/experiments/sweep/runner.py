"""Every point of a grid is measured, and the work that points have in common is done once."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from testbed.engine.batch import Batch, split_queries
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, notes
from testbed.experiments.measures.measure import Measure
from testbed.experiments.shared_stages import SharedStages, key_of, options_key
from testbed.experiments.sweep.array_measures import ArrayEvaluator
from testbed.experiments.sweep.multi_parameter import GridSearch
from testbed.formats.alignment import describe_mismatches
from testbed.formats.grades import Qrels
from testbed.learning.filters import exclude_documents
from testbed.machine.progress import progress
from testbed.models.interface import Weighting
from testbed.models.registry import find_model
from testbed.pipeline.batch import TopicBatch, flow
from testbed.pipeline.context import Context
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.query_rewriting import with_terms_of
from testbed.pipeline.run_options import RunOptions
from testbed.pipeline.search_costs import most_results
from testbed.pipeline.settings import Pipeline
from testbed.pipeline.stage import Stage
from testbed.pipeline.stages.cut import Cut
from testbed.pipeline.stages.exclude import Exclude
from testbed.pipeline.stages.model_terms import ModelTerms
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.topics import own_documents, read_batch
from testbed.reader.snapshot import Snapshot

_MOST_RESULTS = 1 << 18  # The points that are searched together have at most this many results for one query.

_Grade = Callable[[list[int], np.ndarray, Ranking], None]  # It takes the point and the topic of each row.


class _Group(NamedTuple):
    """These points differ only in the parameters of their last search's model, so they match their queries once."""

    pipeline: Pipeline  # This is the first point's.
    search: int | None  # This is the place of that search among its stages, if the results are the search's own.
    models: dict[int, Any]  # Each point has its model here.


def _final_search(stages: tuple[Stage, ...]) -> int | None:
    """Return the place of the search that gives the run its scores, if no later stage does more than cut them."""
    at = len(stages) - 1
    while type(stages[at]) is Cut:
        at -= 1
    at -= type(stages[at]) is Exclude and stages[at] == Exclude()
    return at if type(stages[at]) is Retrieve else None


def _family_of(model: Weighting) -> Hashable:
    """Return a key that is equal for models that differ only in numbers, and that choose the same terms."""
    words = [value for value in model.parameters.values() if isinstance(value, str)]
    code = (model.file, model.name) if model.fixed or model.file else tuple(model.parts.items())
    return code, repr(model.values_for("query_terms") if "query_terms" in model.parts else None), *words


def _group(points: list[Pipeline]) -> list[_Group]:
    groups: dict[Hashable, _Group] = {}
    for point, pipeline in enumerate(points):
        key: Hashable = point
        model = None
        if (search := _final_search(pipeline.stages)) is not None:
            last = pipeline.last(Retrieve)
            model, stages = find_model(last.model), list(pipeline.stages)
            stages[search] = replace(last, model="")
            others = [None if isinstance(one, ModelTerms) and one.model is last.model else one for one in stages]
            key = _family_of(model), options_key(pipeline.options), *map(key_of, others)
        groups.setdefault(key, _Group(pipeline, search, {})).models[point] = model
    return list(groups.values())


def _rank_with_each(
    batch: Batch, topics: np.ndarray, models: dict[int, Weighting], k: int
) -> Iterator[tuple[list[int], np.ndarray, Ranking]]:
    """Yield rankings, with the point and the topic of each of their rows."""
    for some in np.array_split(list(models), min(len(models) * k // _MOST_RESULTS + 1, len(models))):
        points, chosen = some.tolist(), [models[point] for point in some]
        if GridSearch.suits(batch, chosen, k) and (search := GridSearch(batch, chosen, k)).is_sound:
            for topic, ranking in zip(topics, search.rankings(), strict=True):
                yield points, np.full(len(points), topic), ranking
        else:
            for point in points:
                yield [point], topics, batch.rank(batch.method(models[point]), k)


class GridRunner:
    def __init__(self, snapshot: Snapshot, topics: Any, qrels: Qrels, measures: list[Measure], level: int) -> None:
        if Measure("fallout") in measures:
            raise UserError("a sweep looks for the highest figure, so it cannot use fallout; choose another measure")
        self._snapshot, self._source, self._measures = snapshot, topics, measures
        self._places = {topic: place for place, topic in enumerate(qrels)}
        self._evaluator = ArrayEvaluator(snapshot.corpus(), qrels, measures, level)
        self._read: dict[Hashable, TopicBatch] = {}
        if not self._evaluator.any_in_index:
            notes.warning("no judged document is in the index; check that the qrels are of this collection")

    def values(self, points: list[Pipeline]) -> np.ndarray:
        """Return the figures by measure, point and judged topic."""
        values, done = np.zeros((len(self._measures), len(points), len(self._places))), 0
        groups, shared = _group(points), SharedStages()
        for number, (pipeline, search, models) in enumerate(groups):
            shared.add(number, pipeline, count=search if len(models) > 1 else None)

        def grade(rows: list[int], topics: np.ndarray, ranking: Ranking) -> None:
            nonlocal done
            values[:, rows, topics] = self._evaluator.values(topics, ranking)
            show(done := done + len(topics), values[0].size)

        with progress("Sweeping", " rankings") as show:
            for number in shared.in_order():
                self._rank(groups[number], *shared.resume(number, self._snapshot, self._judged_topics), grade)
        return values

    def _judged_topics(self, options: RunOptions) -> TopicBatch:
        key = repr(options.topic_options), key_of(options.topic_vectors)
        if key not in self._read:
            batch = read_batch(self._source, options)
            searched = dict.fromkeys(batch.topics)
            for note in (
                describe_mismatches(self._places, searched, searched, options.renumber) if not self._read else ()
            ):
                notes.warning("%s", note)
            judged = [topic in self._places for topic in batch.topics]
            vectors = None if batch.vectors is None else batch.vectors[judged]
            columns: Any = (column and list(compress(column, judged)) for column in batch[:4])
            self._read[key] = TopicBatch._make((*columns, *batch[4:]))._replace(vectors=vectors)
        return self._read[key]

    def _places_of(self, batch: TopicBatch) -> np.ndarray:
        return np.array([self._places[topic] for topic in batch.topics], np.int64)

    def _rank(self, group: _Group, start: int, topics: TopicBatch, grade: _Grade) -> None:
        """Carry out a group's stages from `start` on."""
        prepared = Prepared(self._snapshot, group.pipeline, topics.topics, start)
        if group.search is None or len(group.models) == 1:
            flow(prepared.steps, topics, lambda batch: grade(list(group.models), self._places_of(batch), batch.ranking))
        else:
            search = partial(self._search, group, group.search, prepared.context, grade)
            flow(prepared.steps[: group.search - start], topics, search)
        prepared.finish()

    def _search(self, group: _Group, at: int, context: Context, grade: _Grade, topics: TopicBatch) -> None:
        """Carry out the search at this place for all of a group's models, and the exclusion that may follow it."""
        corpus, scoring, places = context.corpus, context.last_scoring, self._places_of(topics)
        queries, depths = with_terms_of(scoring.model, corpus, topics).queries, group.pipeline.depths
        k, excluded = most_results(corpus, queries, depths[at]), None
        if Exclude in map(type, group.pipeline.stages[at:]):
            excluded = np.empty(len(self._places), np.int64)
            excluded[places] = own_documents(corpus, topics)
        for some in split_queries(corpus, queries, k):
            batch = Batch(corpus, some, scoring, topics.stopwatch)
            mine, places = np.split(places, [len(batch.queries)])
            for points, rows, ranking in _rank_with_each(batch, mine, group.models, k):
                grade(
                    points,
                    rows,
                    ranking if excluded is None else exclude_documents(ranking, excluded[rows], depths[at + 1]),
                )
