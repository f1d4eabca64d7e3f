"""Measuring every point of a grid, with the work that points have in common done once."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from testbed.api.retrieval import Retrieval
from testbed.api.settings import Settings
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
from testbed.reader.snapshot import Snapshot

# With any other setting, feedback for one, the model has a say in what is matched.
_ONE_PASS = frozenset(
    """k tag fields renumber encoding encoding_errors syntax stop numbers case stem phrases model position proximity
    doc_length field_weights threshold idf_from thesaurus rerank phrase_budget preset delimiter quoting
    exclude_self""".split()
)
_MOST_POOLED = 1 << 18  # results of one query, over the points that are pooled together

Ranked = tuple[list[int], np.ndarray, Ranking]  # for each row of a ranking, its point and its topic


def _what_is_matched(settings: Settings, model: Weighting) -> Hashable:
    """Equal for points that can share a batch."""
    changed = {name for name, value in settings._asdict().items() if value is not Settings._field_defaults[name]}
    if not changed <= _ONE_PASS:
        return None
    family = [value for value in model.parameters.values() if isinstance(value, str)]
    rewriting = model.values_for("query_terms") if "query_terms" in model.parts else None
    function = model.file or model.parts["weight"].__code__
    return function, repr((model.name, family, rewriting, settings._replace(model=None)))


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
        self._read: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
        if not self._grader.any_in_index:
            notes.warning("no judged document is in the index; check that the qrels are of this collection")

    def values(self, points: list[Settings]) -> np.ndarray:
        """By measure, point and judged topic."""
        groups: dict[Hashable, dict[int, Weighting]] = {}
        for point, settings in enumerate(points):
            model = find_model(settings.model)
            groups.setdefault(_what_is_matched(settings, model) or point, {})[point] = model
        values, done = np.zeros((len(self._measures), len(points), len(self._places))), 0
        with progress("Sweeping", " rankings") as show:
            for models in groups.values():
                for rows, topics, ranking in self._rankings(points[next(iter(models))], models):
                    values[:, rows, topics] = self._grader.values(topics, ranking)
                    show(done := done + len(topics), values[0].size)
        return values

    def _judged_topics(self, retrieval: Retrieval) -> tuple[dict[str, str], dict[str, str]]:
        """Return the texts of the judged topics, and the docnos that topics exclude."""
        settings = retrieval.settings
        key = repr((settings.topic_options, settings.exclude_self))
        if key not in self._read:
            topics, own_docnos = retrieval.read_topics(self._source)
            for note in mismatches(self._places, topics, topics, settings.renumber) if not self._read else ():
                notes.warning("%s", note)
            self._read[key] = {topic: text for topic, text in topics.items() if topic in self._places}, own_docnos
        return self._read[key]

    def _rankings(self, settings: Settings, models: dict[int, Weighting]) -> Iterator[Ranked]:
        retrieval = Retrieval(self._snapshot, settings)
        topics, own_docnos = self._judged_topics(retrieval)
        places = np.array([self._places[topic] for topic in topics], np.int64)
        if len(models) == 1:
            yield list(models), places, retrieval.retrieve(topics, own_docnos)[1]
            return
        queries, own = retrieval.queries(topics), retrieval.own_documents(list(topics), own_docnos)
        k, excluded = retrieval.depth(queries), np.full(len(self._places), -1)
        deeper, excluded[places] = (k, -1) if own is None else (k + 1, own)
        for batch in batches(retrieval.corpus, queries, retrieval.scoring, deeper, retrieval.stopwatch):
            mine, places = np.split(places, [len(batch.queries)])
            for points, rows, ranking in _from_batch(batch, mine, models, deeper):
                yield points, rows, ranking if own is None else exclude_documents(ranking, excluded[rows], k)
