"""A calculator gives each topic's figures for any mixture of measures."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat

from testbed.experiments.measures.judged_ranking import JudgedRanking, TopicGrades
from testbed.experiments.measures.measure import AT_RANKS, SCALED_UTILITY, Measure, View
from testbed.experiments.measures.trec_eval import TrecEval
from testbed.experiments.measures.trec_names import FAMILIES
from testbed.experiments.measures.user_models import USER_MODELS
from testbed.utility import scaled_utility

_TOPICS_AT_ONCE = 64  # Only this many topics' docnos are Python objects at a time.


class Calculator:
    def __init__(self, measures: list[Measure], level: int) -> None:
        self._level = level
        self._others = [measure for measure in measures if measure.family not in FAMILIES]
        by_view: dict[View, list[Measure]] = {}
        for measure in measures:
            if measure.family in FAMILIES:
                by_view.setdefault(measure.view, []).append(measure)
        self._trec_evals = {view: TrecEval(group, group[0].level(level)) for view, group in by_view.items()}
        self._sees_nonrelevant = bool(self._others) or any(
            view.judged_only or view.gains or trec_eval.sees_nonrelevant for view, trec_eval in self._trec_evals.items()
        )
        depths = list(map(_depth_of, measures))
        self.depth = max(depths, default=1) if all(depths) else None  # No measure reads further down a ranking.

    def visible(self, judged: TopicGrades) -> TopicGrades:
        """Return the judgments that can change a figure."""
        return judged if self._sees_nonrelevant else {docno: grade for docno, grade in judged.items() if grade > 0}

    def figures(self, rankings: Iterable[JudgedRanking]) -> dict[Measure, dict[str, float]]:
        """Return the figures by measure and topic. One that is absent is the measure's `without_results`."""
        figures: dict[Measure, dict[str, float]] = {}
        remaining = iter(rankings)
        while some := list(islice(remaining, _TOPICS_AT_ONCE)):
            for view, trec_eval in self._trec_evals.items():
                for measure, topic, value in trec_eval.figures(_apply(view, some)):
                    figures.setdefault(measure, {})[topic] = value
            for measure in self._others:
                figures.setdefault(measure, {}).update(self._compute(measure, _apply(measure.view, some)))
        return figures

    def _compute(self, measure: Measure, rankings: list[JudgedRanking]) -> Iterator[tuple[str, float]]:
        level = measure.level(self._level)
        if measure.family in USER_MODELS:
            for topic, documents, _, judged in rankings:
                grades = list(map(judged.get, documents[: _depth_of(measure) or None], repeat(-1)))
                yield topic, USER_MODELS[measure.family](grades, level, **dict(measure.options))
        elif measure.family == SCALED_UTILITY:
            for topic, documents, _, judged in rankings:
                relevant = {document for document, grade in judged.items() if grade >= level}
                yield topic, float(scaled_utility(len(relevant.intersection(documents)), len(documents), len(relevant)))
        else:
            from testbed.experiments.measures.providers import provided_figures

            yield from provided_figures(measure, level, rankings)


def _depth_of(measure: Measure) -> int:
    """Return the last rank that a measure reads, or 0 if it may read any."""
    has_cutoff = measure.parameter and (measure.family in AT_RANKS or measure.family in USER_MODELS)
    return int(measure.parameter) if has_cutoff and not measure.view.judged_only else 0


def _apply(view: View, rankings: list[JudgedRanking]) -> list[JudgedRanking]:
    """Return the rankings as a measure with this view sees them, without any that are empty."""
    if view.gains:
        rankings = [ranking._replace(judged=_to_gains(ranking.judged, view.gains)) for ranking in rankings]
    if view.judged_only:
        rankings = [ranking.judged_only() for ranking in rankings]
    return [ranking for ranking in rankings if ranking.documents]


def _to_gains(judged: TopicGrades, gains: tuple[tuple[int, int], ...] | str) -> TopicGrades:
    table = {grade: 2**grade - 1 for grade in judged.values() if grade > 0} if isinstance(gains, str) else dict(gains)
    return {document: table.get(grade, grade) for document, grade in judged.items()}
