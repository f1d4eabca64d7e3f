"""Many models score a run's documents, for a ranker to learn from. Under MPI, all ranks make the same calls."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, some_of
from testbed.formats.feature_writer import FeatureTable, csv_lines, csv_row, svmlight_lines
from testbed.formats.grades import Qrels, require_direction
from testbed.formats.outputs.appending import stream_file, stream_printed
from testbed.formats.outputs.suffixes import check_suffix
from testbed.formats.qrels import load_qrels
from testbed.formats.ranked_lists import RankedLists
from testbed.inputs import PathLike
from testbed.learning.filters import pair_keys, result_keys
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.methods import unknown
from testbed.pipeline.batch import TopicBatch, flow, flow_whole
from testbed.pipeline.context import Context
from testbed.pipeline.model_scores import group_by
from testbed.pipeline.query_rewriting import rewriting_of
from testbed.pipeline.settings import FEATURES, build_pipeline, changed_settings
from testbed.pipeline.spelling import as_list, plain
from testbed.pipeline.stage import EVERY
from testbed.pipeline.stages.rescore import is_neural
from testbed.pipeline.stages.retrieve import Retrieve, retrieval_for
from testbed.pipeline.stages.stored_run import StoredRun
from testbed.pipeline.topics import read_batch
from testbed.reader.snapshot import Snapshot
from testbed.strings import join_strings

if TYPE_CHECKING:
    import pandas

FORMATS = ("svmlight", "csv")
_MOST_RESULTS = 1 << 17  # This many results' features are made at a time.


def _name_of(model: Any) -> str:
    if isinstance(model, Retrieve):
        return ",".join(f"{name}={plain(value)}" for name, value in changed_settings(model).items()) or "bm25"
    return getattr(model, "__name__", str(model))


def _labels(corpus: Corpus, qrels: Qrels, topics: list[str], ranking: Ranking) -> np.ndarray:
    """Return each result's grade. A document that is not judged, or has a negative grade, gets 0."""
    relevant = [{docno: grade for docno, grade in qrels.get(topic, {}).items() if grade > 0} for topic in topics]
    numbers = numbers_of(corpus, [docno for own in relevant for docno in own])
    grades = np.array([0, *(grade for own in relevant for grade in own.values())])
    keys, wanted = np.append(-2, pair_keys(list(map(len, relevant)), numbers)), result_keys(ranking)
    order = np.argsort(keys)
    places = order[np.searchsorted(keys, wanted, "right", order) - 1]
    return np.where(keys[places] == wanted, grades[places], 0)


class FeatureRun:
    """The models have been prepared and the files read. Call `to_frame` or `write` once."""

    def __init__(
        self, snapshot: Snapshot, topics: Any, run: Any, models: Any, qrels: Any, settings: Mapping[str, Any]
    ) -> None:
        settings, self._snapshot = dict(settings), snapshot
        best_grade, named = settings.pop("best_grade", None), self._name(models, settings.pop("model", None))
        if topics is None or run is None or not named:
            raise UserError("give the topics, a run whose documents to score (--rerank), and one or more models")
        # A phrase budget, or the topics' vectors, may be meant for one model.
        shared = build_pipeline(
            {"phrases": None, "dense": None} | settings, FEATURES, None, snapshot.shard.has_positions
        )
        # Each model has the stages that a run would have, so that its scores are that run's.
        weighted = {at: retrieval_for(one) for at, one in enumerate(named.values()) if not is_neural(one)}
        pipelines = [build_pipeline(shared.settings | changed_settings(one)) for one in weighted.values()]
        self._batch, self.names = read_batch(topics, shared.options), list(named)
        self._context = context = Context(snapshot, shared.options, self._batch.topics)
        self._results = StoredRun(run).prepare(context, settings.get("k") or EVERY)
        searches = [pipeline.last(Retrieve) for pipeline in pipelines]
        self._groups = []  # Models that choose the same terms share their queries.
        for group in group_by(searches, lambda search: rewriting_of(search.scoring(context).model)):
            steps = [stage.prepare(context, 0) for stage in pipelines[group[0]].stages if not stage.ranks_documents]
            columns = [list(weighted)[at] for at in group]
            self._groups.append((columns, steps, context.features([searches[at] for at in group])))
        self._groups += [([at], [], context.features(one)) for at, one in enumerate(named.values()) if is_neural(one)]
        self._qrels = None if qrels is None else world().on_root(lambda: self._read_qrels(qrels, best_grade))

    @staticmethod
    def _name(models: Any, more: Any) -> dict[str, Any]:
        given = [*as_list(None if isinstance(models, Mapping) else models), *as_list(more)]
        pairs = [
            *(models.items() if isinstance(models, Mapping) else ()),
            *zip(map(_name_of, given), given, strict=True),
        ]
        names = ["qid", "docno", "label", *(str(name) for name, _ in pairs)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"two columns would be named {twice[0]}; give each model once, or name them in a mapping")
        return {str(name): model for name, model in pairs}

    def _read_qrels(self, source: Any, best_grade: str | None) -> Qrels:
        qrels, topics = load_qrels(source, self._context.options.decoding, best_grade), self._batch.topics
        require_direction(qrels, "a label")
        if topics and qrels.keys().isdisjoint(topics):
            raise UserError(f"the qrels have topics {some_of(qrels)}, and none of {some_of(topics)}")
        return qrels

    def _flow(self, consume: Callable[[FeatureTable], object]) -> None:
        done = 0

        def deliver(batch: TopicBatch) -> None:
            nonlocal done
            ranking, corpus = batch.ranking, self._context.corpus
            values = np.empty((len(self.names), len(ranking.scores)), np.float32)
            for group, steps, score in self._groups:
                values[group] = score(flow_whole(steps, batch))
            labels = None if self._qrels is None else _labels(corpus, self._qrels, batch.topics, ranking)
            consume(FeatureTable(RankedLists(batch.topics, *ranking[:2], ranking.docnos()), labels, values))
            show(done := done + len(batch.topics), len(self._batch.topics))

        with progress("Scoring", " topics") as show:
            flow([self._results], self._batch, deliver, _MOST_RESULTS)

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        parts: list[FeatureTable] = []
        self._flow(parts.append)
        sizes = np.concatenate([np.diff(part.lists.offsets) for part in parts])
        columns = {
            "qid": pandas.Series(self._batch.topics, dtype=str).array.repeat(sizes),
            "docno": join_strings([part.lists.docnos for part in parts]).decode(),
            **({} if self._qrels is None else {"label": np.hstack([np.asarray(part.labels) for part in parts])}),
            **dict(zip(self.names, np.hstack([part.values for part in parts]), strict=True)),
        }
        return pandas.DataFrame(columns, copy=False)

    def write(self, out: PathLike | None, format: str | None) -> int:
        """Write a file, or with None print, a batch at a time. Return the number of rows."""
        suffix = check_suffix(out or "", [".svm", ".txt", ".csv"])
        format = format or ("csv" if suffix == ".csv" else "svmlight")
        if format not in FORMATS:
            raise unknown("--format", format, FORMATS)
        topics, rows = self._batch.topics, 0
        are_numbers = all(topic.isascii() and topic.isdigit() and len(topic) < 19 for topic in topics)
        qids = {topic: int(topic) if are_numbers else number for number, topic in enumerate(topics, 1)}

        def consume(features: FeatureTable) -> None:
            nonlocal rows
            rows += len(features.lists.scores)
            own = [qids[topic] for topic in features.lists.topics]
            append(lambda: csv_lines(features) if format == "csv" else svmlight_lines(features, own))

        with stream_printed() if out is None else stream_file(out) as append:
            if format == "csv":
                heading = ["qid", "docno", *["label"] * (self._qrels is not None), *self.names]
                append(lambda: [f"{csv_row(heading)}\n".encode()])
            self._flow(consume)
        return rows
