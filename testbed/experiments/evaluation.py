"""Scoring runs against relevance judgments."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise, starmap
from numbers import Integral
from typing import Any

import numpy as np

from testbed.errors import UserError, notes, some_of
from testbed.experiments.alignment import mismatches
from testbed.experiments.figures import GEOMETRIC_FLOOR, Figures
from testbed.experiments.measures import Measure, check_direction, parse_measures
from testbed.experiments.trec_eval import Judged, TrecEval
from testbed.formats.qrels import QrelsSource, load_qrels
from testbed.formats.ranked_lists import top_docnos
from testbed.formats.run import Run
from testbed.formats.run_reader import RunSource, read_run
from testbed.formats.topics import topic_id
from testbed.keywords import check_keywords, checked_methods, keywords_of

_COUNTED_HERE = {"runid", "num_q", "num_ret", "num_rel", "fallout"}


def evaluate(
    qrels: QrelsSource, run: RunSource, measures: str | Iterable[str] | None = None, **options: Any
) -> Figures:
    """Return trec_eval's figures. The qrels and the run are each a path or an object; the options are `Evaluator`'s.

    >>> figures = evaluate("qrels/news.txt", run, ["map", "P.10"])
    >>> figures["map"], figures.per_topic["P_10"]["51"]
    """
    check_keywords(evaluate, options, keywords_of(Evaluator))
    return Evaluator(qrels, measures, **options)(run)


@checked_methods
class Evaluator:
    """An evaluator prepares the judgments and measures once, and then scores any number of runs.

    >>> evaluator = Evaluator("qrels/news.txt", "map")
    >>> best = max(runs, key=lambda run: evaluator(run)["map"])

    level: the lowest grade that is relevant.
    depth: only so many results of each topic count.
    judged_only: unjudged documents are taken out of the rankings.
    residual: a run and a depth; each topic's documents to that depth are taken out of the rankings and the qrels.
    collection_size: for fallout; by default, the number of documents in the run's record.
    best_grade: "highest" or "lowest"; needed only by graded measures and levels, on qrels that may be Cranfield's.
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
        _check_numbers(level, depth, collection_size, residual)
        level = int(level)
        self._measures = parse_measures(measures)
        self._depth, self._judged_only, self._collection_size = depth, judged_only, collection_size
        self._read_run = partial(read_run, encoding=encoding, encoding_errors=encoding_errors)
        self._said: set[str] = set()
        computed = [measure for measure in self._measures if measure.family not in _COUNTED_HERE]
        if Measure("fallout") in self._measures:
            computed = list(dict.fromkeys([*computed, Measure("num_rel_ret")]))
        self._trec_eval = TrecEval(computed, level)

        grades = load_qrels(qrels, best_grade=best_grade, encoding=encoding, encoding_errors=encoding_errors)
        check_direction(grades, self._measures, level)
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
        """Score a run. `name` says in notes and errors which of several runs this is."""
        run = self._read_run(run)
        results = _by_topic(run)
        counts: dict[str, int] = {}
        computed = self._trec_eval.figures(self._rankings(run, counts))
        answered = [topic for topic in self._judged if topic in counts]
        searched = {topic: None for topic in results if topic in self._judged or topic not in self._seen}
        settings = run.record.get("settings")
        renumbered = isinstance(settings, dict) and bool(settings.get("renumber"))
        whose = f"{name}: " if name else ""
        try:
            for note in (*mismatches(self._judged, searched, counts, renumbered), *self._docno_mismatch(run, results)):
                self._say(note, whose)
        except UserError as error:
            raise UserError(f"{whose}{error}") from None
        for topic, relevant in self._relevant.items():
            computed.setdefault(topic, {}).update(num_q=1, num_ret=counts.get(topic, 0), num_rel=relevant)
        values = {
            measure.name: self._values(measure, computed, run)
            for measure in self._measures
            if measure.family != "runid"
        }
        return Figures(values, run.tag if Measure("runid") in self._measures else None, answered)

    def is_judged(self, topic: str, docno: str) -> bool:
        """Return whether this pair takes part in the scoring."""
        return docno.encode() in self._judged.get(topic, ())

    def _say(self, note: str, whose: str = "") -> None:
        """Give a note only once, however many runs it is true of."""
        if note not in self._said:
            self._said.add(note)
            notes.warning("%s%s", whose, note)

    def _remove_seen(self, run: RunSource, depth: int) -> dict[str, set[bytes]]:
        seen = {topic_id(topic): set(docnos) for topic, docnos in top_docnos(self._read_run(run).lists, depth)}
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

    def _rankings(self, run: Run, counts: dict[str, int]) -> Iterator[tuple[str, list[bytes], Judged]]:
        """Yield what the measures can see of each judged topic's results, and note in `counts` how many count.

        As in trec_eval, the cut at the depth comes before unjudged documents go.
        """
        is_filtered = self._judged_only or bool(self._seen)
        depths = [depth for depth in (self._depth, self._trec_eval.depth) if depth]
        listed = top_docnos(run.lists, None if is_filtered else min(depths, default=None))
        for (name, ranking), size in zip(listed, np.diff(run.offsets).tolist(), strict=True):
            topic = topic_id(name)
            if (judged := self._judged.get(topic)) is None:
                continue
            if seen := self._seen.get(topic):
                ranking = [docno for docno in ranking if docno not in seen]
            if self._judged_only:
                ranking = [docno for docno in ranking[: self._depth] if judged.get(docno, -1) >= 0]
            if ranking:
                counts[topic] = min(len(ranking) if is_filtered else size, self._depth or size)
                yield topic, ranking[: min(depths)] if depths else ranking, self._visible[topic]

    def _docno_mismatch(self, run: Run, results: dict[str, slice]) -> Iterator[str]:
        docnos, example = run.lists.docnos, None
        for topic, judged in self._judged.items():
            rows = results.get(topic, slice(0, 0))
            ranking = docnos.between(rows.start, rows.stop).tolist()
            if not judged.keys().isdisjoint(ranking):
                return
            if ranking and not example:
                example = ranking[0], next(iter(judged))
        if example:
            yield (
                f"no document in the run is judged: it has docnos such as {example[0].decode()}, and the qrels "
                f"such as {example[1].decode()}; check that both are of one collection"
            )

    def _values(self, measure: Measure, computed: dict[str, dict[str, float]], run: Run) -> dict[str, float]:
        name = measure.name
        if name == "fallout":
            return {topic: self._fallout(topic, computed[topic], run) for topic in self._judged}
        unanswered = GEOMETRIC_FLOOR if name.startswith("gm_") else 0.0
        return {topic: computed[topic].get(name, unanswered) for topic in self._judged}

    def _fallout(self, topic: str, figures: dict[str, float], run: Run) -> float:
        """Return the retrieved non-relevant documents over all non-relevant documents."""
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


def _check_numbers(level: Any, depth: Any, collection_size: Any, residual: Any) -> None:
    if residual and not (isinstance(residual, tuple | list) and len(residual) == 2):
        raise UserError(f'residual is {residual!r:.60}; give a run and a depth, as in ("runs/first.txt", 10)')
    for name, value, least in [
        ("level", level, 0),
        ("depth", 1 if depth is None else depth, 1),
        ("collection_size", 1 if collection_size is None else collection_size, 1),
        ("the residual depth", residual[1] if residual else 0, 0),
    ]:
        if not isinstance(value, Integral) or value < least:
            raise UserError(f"{name} is {value!r:.60}; give a whole number, {least} or more")


def _by_topic(run: Run) -> dict[str, slice]:
    return dict(zip(map(topic_id, run.topics), starmap(slice, pairwise(run.offsets.tolist())), strict=True))
