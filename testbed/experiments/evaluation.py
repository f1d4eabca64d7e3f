"""Scoring runs against relevance judgments."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from testbed.errors import UserError, notes, some_of
from testbed.experiments.alignment import mismatches
from testbed.experiments.figures import GEOMETRIC_FLOOR, Figures
from testbed.experiments.measures import Measure, parse_measures
from testbed.experiments.trec_eval import Judged, TrecEval
from testbed.formats.qrels import QrelsSource, read_qrels
from testbed.formats.run import Run
from testbed.formats.run_reader import RunSource, read_run
from testbed.formats.topics import topic_id

_COUNTED_HERE = {"runid", "num_q", "num_ret", "num_rel", "fallout"}


def evaluate(
    qrels: QrelsSource, run: RunSource, measures: str | Iterable[str] | None = None, **options: Any
) -> Figures:
    """trec_eval's figures for a run. Each of the two is a file or an object; the options are `Evaluator`'s.

    >>> figures = evaluate("qrels/news.txt", run, ["map", "P.10"])
    >>> figures["map"], figures.per_topic["P_10"]["51"]
    """
    return Evaluator(qrels, measures, **options)(run)


class Evaluator:
    """Judgments and measures made ready once, to score any number of runs.

    >>> evaluator = Evaluator("qrels/news.txt", "map")
    >>> best = max(runs, key=lambda run: evaluator(run)["map"])

    level: the lowest grade that is relevant.
    depth: only so many results of each topic count.
    judged_only: unjudged documents are taken out of the rankings.
    residual: a run and a depth; each topic's documents to that depth are taken out of the rankings and the qrels.
    collection_size: for fallout; by default, the number of documents in the run's record.
    """

    def __init__(
        self,
        qrels: QrelsSource,
        measures: str | Iterable[str] | None = None,
        *,
        level: int = 1,
        depth: int | None = None,
        judged_only: bool = False,
        residual: tuple[RunSource, int] | None = None,
        collection_size: int | None = None,
        best_grade: str | None = None,
        encoding: str = "utf-8",
        encoding_errors: str = "strict",
    ) -> None:
        if level < 0 or (depth is not None and depth < 1) or (residual and residual[1] < 0):
            raise UserError("give a relevance level and a residual depth of 0 or more, and a depth of 1 or more")
        self._measures = parse_measures(measures)
        self._depth, self._judged_only, self._collection_size = depth, judged_only, collection_size
        self._read_run = partial(read_run, encoding=encoding, encoding_errors=encoding_errors)
        self._said: set[str] = set()
        computed = [measure for measure in self._measures if measure.family not in _COUNTED_HERE]
        if Measure("fallout") in self._measures:
            computed = list(dict.fromkeys([*computed, Measure("num_rel_ret")]))
        self._trec_eval = TrecEval(computed, level)

        grades = read_qrels(qrels, best_grade=best_grade, encoding=encoding, encoding_errors=encoding_errors)
        self._judged: dict[str, Judged] = {
            topic: dict(zip(map(str.encode, grades[topic]), grades[topic].values(), strict=True))
            for topic in sorted(grades)
        }
        self._seen = self._remove_seen(*residual) if residual else {}
        self._visible = {topic: self._trec_eval.visible(judged) for topic, judged in self._judged.items()}
        self._relevant = {topic: sum(map(level.__le__, judged.values())) for topic, judged in self._visible.items()}
        if self._judged and not any(self._relevant.values()):
            self._say(f"no judgment has a grade of {level} or more, so nothing is relevant; check the qrels and -l")

    def __call__(self, run: RunSource, name: str | None = None) -> Figures:
        """`name` says in notes and errors which of several runs this is."""
        run = self._read_run(run)
        results = _by_topic(run)
        rankings = {topic: self._counted(topic, results[topic]) for topic in self._judged if topic in results}
        answered = {topic: ranking for topic, ranking in rankings.items() if len(ranking)}
        searched = {topic: None for topic in results if topic in self._judged or topic not in self._seen}
        settings = run.record.get("settings")
        renumbered = isinstance(settings, dict) and bool(settings.get("renumber"))
        whose = f"{name}: " if name else ""
        try:
            for note in (*mismatches(self._judged, searched, answered, renumbered), *self._docno_mismatch(results)):
                self._say(note, whose)
        except UserError as error:
            raise UserError(f"{whose}{error}") from None
        computed = self._trec_eval.figures(
            (topic, ranking[: self._trec_eval.depth].tolist(), self._visible[topic])
            for topic, ranking in answered.items()
        )
        for topic, relevant in self._relevant.items():
            counts = {"num_q": 1, "num_ret": len(answered.get(topic, ())), "num_rel": relevant}
            computed.setdefault(topic, {}).update(counts)
        values = {
            measure.name: dict(self._values(measure, computed, run))
            for measure in self._measures
            if measure.family != "runid"
        }
        return Figures(values, run.tag if Measure("runid") in self._measures else None, list(answered))

    def _say(self, note: str, whose: str = "") -> None:
        """Once, however many runs it is true of."""
        if note not in self._said:
            self._said.add(note)
            notes.warning("%s%s", whose, note)

    def _remove_seen(self, run: RunSource, depth: int) -> dict[str, set[bytes]]:
        seen = {topic: set(docnos[:depth].tolist()) for topic, docnos in _by_topic(self._read_run(run)).items()}
        if seen.keys().isdisjoint(self._judged):
            raise UserError("the --residual run has no topic in common with the qrels; name the run that the user saw")
        left = {
            topic: {docno: grade for docno, grade in judged.items() if docno not in seen.get(topic, ())}
            for topic, judged in self._judged.items()
        }
        self._judged = {topic: judged for topic, judged in left.items() if judged}
        if not self._judged:
            raise UserError(f"the --residual run's top {depth} hold every judged document; give a smaller depth")
        if spent := [topic for topic, judged in left.items() if not judged]:
            self._say(f"topics with no judgments in the residual collection are left out: {some_of(spent)}")
        return seen

    def _counted(self, topic: str, ranking: np.ndarray) -> np.ndarray:
        """The results that count. As in trec_eval, the cut at the depth comes before unjudged documents go."""
        if seen := self._seen.get(topic):
            ranking = ranking[np.array([docno not in seen for docno in ranking.tolist()], bool)]
        ranking = ranking[: self._depth]
        if self._judged_only:
            judged = self._judged[topic]
            ranking = ranking[np.array([judged.get(docno, -1) >= 0 for docno in ranking.tolist()], bool)]
        return ranking

    def _docno_mismatch(self, results: dict[str, np.ndarray]) -> Iterator[str]:
        pairs = [(results[topic], judged) for topic, judged in self._judged.items() if len(results.get(topic, ()))]
        if pairs and all(judged.keys().isdisjoint(ranking.tolist()) for ranking, judged in pairs):
            ranking, judged = pairs[0]
            yield (
                f"no document in the run is judged: it has docnos such as {ranking[0].decode()}, and the qrels "
                f"such as {next(iter(judged)).decode()}; check that both are of one collection"
            )

    def _values(self, measure: Measure, computed: dict[str, dict[str, float]], run: Run) -> Iterator[tuple[str, float]]:
        name = measure.name
        unanswered = GEOMETRIC_FLOOR if name.startswith("gm_") else 0.0
        for topic in self._judged:
            figures = computed[topic]
            yield topic, self._fallout(topic, figures, run) if name == "fallout" else figures.get(name, unanswered)

    def _fallout(self, topic: str, figures: dict[str, float], run: Run) -> float:
        """The share of the documents that are not relevant which was retrieved."""
        size = self._collection_size or run.record.get("index", {}).get("documents")
        if not size:
            raise UserError("fallout needs the number of documents, and the run has no record; give --collection-size")
        nonrelevant = size - len(self._seen.get(topic, ())) - figures["num_rel"]
        retrieved = figures["num_ret"] - figures.get("num_rel_ret", 0)
        if retrieved > nonrelevant:
            raise UserError(
                f"topic {topic} has more documents than the collection's {size:,}; correct --collection-size"
            )
        return retrieved / nonrelevant if nonrelevant else 0.0


def _by_topic(run: Run) -> dict[str, np.ndarray]:
    offsets = run.offsets.tolist()
    return {topic_id(topic): run.docnos[offsets[at] : offsets[at + 1]] for at, topic in enumerate(run.topics)}
