"""Runs are scored against relevance judgments."""

from collections.abc import Iterator, Mapping
from itertools import pairwise, starmap
from numbers import Integral
from typing import Any

from testbed.errors import UserError, notes, some_of
from testbed.experiments.figures import Figures
from testbed.experiments.measures import MeasureNames, check_direction, parse_measures
from testbed.experiments.measures.calculator import Calculator
from testbed.experiments.measures.judged_ranking import JudgedRanking, TopicGrades
from testbed.experiments.measures.measure import Measure
from testbed.formats.alignment import describe_mismatches
from testbed.formats.files import Decoding
from testbed.formats.ids import topic_id
from testbed.formats.qrels import QrelsSource, load_qrels
from testbed.formats.ranked_lists import top_docnos
from testbed.formats.run import Run
from testbed.formats.run_reader import RunSource, load_run
from testbed.keywords import check_keywords, checks_keywords, keywords_of

_COUNTED_HERE = {"runid", "num_q", "num_ret", "num_rel", "fallout"}


def evaluate(qrels: QrelsSource, run: RunSource, measures: MeasureNames = None, **options: Any) -> Figures:
    """Return a run's figures. The qrels and the run are each a path or an object; the options are `Evaluator`'s.

    >>> figures = evaluate("qrels/news.txt", run, ["map", "nDCG@10"])
    >>> figures["map"], figures.per_topic["nDCG@10"]["51"]
    """
    check_keywords(evaluate, options, keywords_of(Evaluator))
    return Evaluator(qrels, measures, **options)(run)


@checks_keywords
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
        measures: MeasureNames = None,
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
        self._level = level = int(level)
        self._measures = parse_measures(measures)
        self._is_filtering = any(measure.is_of_filtering for measure in self._measures)
        self._depth, self._judged_only, self._collection_size = depth, judged_only, collection_size
        self._decoding = Decoding(encoding, encoding_errors)
        self._said: set[str] = set()
        computed = [measure for measure in self._measures if measure.family not in _COUNTED_HERE]
        if Measure("fallout") in self._measures:
            computed.append(Measure("num_rel_ret"))
        self._calculator = Calculator(computed, level)

        grades = load_qrels(qrels, self._decoding, best_grade)
        check_direction(grades, self._measures, level)
        self._judged: dict[str, TopicGrades] = {
            topic: dict(zip(map(str.encode, grades[topic]), grades[topic].values(), strict=True))
            for topic in sorted(grades)
        }
        self._seen = self._remove_seen(*residual) if residual else {}
        self._visible = {topic: self._calculator.visible(judged) for topic, judged in self._judged.items()}
        self._relevant = self._count_relevant(level)
        if self._judged and not any(self._relevant.values()):
            self._say(f"no judgment has a grade of {level} or more, so nothing is relevant; check the qrels and -l")

    def __call__(self, run: RunSource, name: str | None = None) -> Figures:
        """Score a run. `name` says in notes and errors which of several runs this is."""
        run, is_filtering = self.load(run), self._is_filtering
        results = _by_topic(run)
        counts: dict[str, int] = {}
        computed = self._calculator.figures(self._rankings(run, counts))
        answered = [topic for topic in self._judged if topic in counts or is_filtering]
        searched = {topic: None for topic in results if topic in self._judged or topic not in self._seen}
        if is_filtering and not results:
            searched = dict.fromkeys(self._judged)
        settings = run.record.get("settings")
        renumbered = isinstance(settings, dict) and bool(settings.get("renumber"))
        whose = f"{name}: " if name else ""
        try:
            for note in (
                *describe_mismatches(self._judged, searched, counts, renumbered, is_filtering),
                *self._docno_mismatch(run, results),
            ):
                self._say(note, whose)
        except UserError as error:
            raise UserError(f"{whose}{error}") from None
        values = {
            measure: self._values(measure, computed, counts, run)
            for measure in self._measures
            if measure.family != "runid"
        }
        return Figures(values, run.tag if Measure("runid") in self._measures else None, answered)

    def load(self, run: RunSource) -> Run:
        """Read a run. For a measure of filtering, an empty one has delivered nothing."""
        return load_run(run, self._decoding, may_be_empty=self._is_filtering)

    def is_judged(self, topic: str, docno: str) -> bool:
        """Return whether this pair takes part in the scoring."""
        return docno.encode() in self._judged.get(topic, ())

    def _count_relevant(self, level: int) -> dict[str, int]:
        return {topic: sum(map(level.__le__, judged.values())) for topic, judged in self._judged.items()}

    def _say(self, note: str, whose: str = "") -> None:
        """Give a note only once, however many runs it is true of."""
        if note not in self._said:
            self._said.add(note)
            notes.warning("%s%s", whose, note)

    def _remove_seen(self, run: RunSource, depth: int) -> dict[str, set[bytes]]:
        seen = {
            topic_id(topic): set(docnos) for topic, docnos in top_docnos(load_run(run, self._decoding).lists, depth)
        }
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

    def _rankings(self, run: Run, counts: dict[str, int]) -> Iterator[JudgedRanking]:
        """Yield what the measures can see of each judged topic's results, and note in `counts` how many count.

        As in trec_eval, the cut at the depth comes before unjudged documents go.
        """
        is_filtered = self._judged_only or bool(self._seen)
        depths = [depth for depth in (self._depth, self._calculator.depth) if depth]
        listed = top_docnos(run.lists, None if is_filtered else min(depths, default=None))
        for (name, docnos), (start, end) in zip(listed, pairwise(run.offsets.tolist()), strict=True):
            topic = topic_id(name)
            if topic not in self._judged:
                continue
            ranking = JudgedRanking(topic, docnos, run.scores[start : start + len(docnos)], self._judged[topic])
            if seen := self._seen.get(topic):
                ranking = ranking.where([docno not in seen for docno in docnos])
            if self._judged_only:
                ranking = ranking.top(self._depth).judged_only()
            if size := len(ranking.documents) if is_filtered else end - start:
                counts[topic] = min(size, self._depth or size)
                yield ranking.top(min(depths, default=None))._replace(judged=self._visible[topic])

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

    def _values(
        self, measure: Measure, computed: dict[Measure, dict[str, float]], counts: dict[str, int], run: Run
    ) -> dict[str, float]:
        """Return a figure for every judged topic. `counts` has the number of results of those that have any."""
        found: Mapping[str, float]
        match measure.family:
            case "num_q":
                found = dict.fromkeys(self._judged, 1)
            case "num_ret":
                found = counts
            case "num_rel":
                found = self._count_relevant(measure.level(self._level))
            case "fallout":
                hits = computed.get(Measure("num_rel_ret"), {})
                found = {
                    topic: self._fallout(topic, counts.get(topic, 0) - hits.get(topic, 0), run)
                    for topic in self._judged
                }
            case _:
                found = computed.get(measure, {})
        return {topic: found.get(topic, measure.without_results) for topic in self._judged}

    def _fallout(self, topic: str, retrieved: float, run: Run) -> float:
        """Return the retrieved non-relevant documents over all non-relevant documents."""
        size = self._collection_size or run.record.get("index", {}).get("documents")
        if not size:
            raise UserError("fallout needs the number of documents, and the run has no record; give --collection-size")
        nonrelevant = size - len(self._seen.get(topic, ())) - self._relevant[topic]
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
