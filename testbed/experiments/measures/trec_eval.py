"""trec_eval's own code computes its measures.

A measure depends only on the grade at each rank and on the grades that were missed. So trec_eval is shown documents
named after their ranks, and no more of the ranking or of the judgments than the measures can see. Few docnos then
become strings, and its three sorts of each ranking find short lists already in order.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count
from typing import Any, NamedTuple

# The package's Python wrapper sorts a measure's parameters, which garbles utility's, and refuses ndcg's.
from pytrec_eval_ext import RelevanceEvaluator

from testbed.experiments.measures.judged_ranking import JudgedRanking, TopicGrades
from testbed.experiments.measures.measure import AT_CUTOFFS, GRADED, Measure

_SEE_UNJUDGED_TAIL = {"utility", "G", "ndcg_rel", "Rndcg", "set_P", "set_relative_P", "set_map", "set_F"}
_SEE_NONRELEVANT = {"bpref", "gm_bpref", "infAP", "num_nonrel_judged_ret", "G", "ndcg_rel", "Rndcg"}


class _Call(NamedTuple):
    """One call of trec_eval computes these measures."""

    arguments: set[str]
    measures: list[tuple[str, Measure]]  # Each has the name under which trec_eval returns it.
    shift: bool  # If this is set, grades from 0 up are made one higher.


class TrecEval:
    def __init__(self, measures: list[Measure], level: int) -> None:
        self._level = level
        self._calls = _calls(measures, level)
        self._whole_ranking = any(measure.family in _SEE_UNJUDGED_TAIL for measure in measures)
        self.sees_nonrelevant = level < 1 or any(map(_sees_nonrelevant, measures))

    def figures(self, rankings: list[JudgedRanking]) -> Iterator[tuple[Measure, str, float]]:
        """Yield each measure's figure for each topic. No ranking may be empty."""
        qrels, run = {}, {}
        for topic, ranking, _, judged in rankings:
            ranks = list(compress(count(), map(judged.__contains__, ranking)))
            qrels[topic] = _grades_by_rank(ranking, ranks, judged)
            run[topic] = _ranking(len(ranking) if self._whole_ranking else ranks[-1] + 1 if ranks else 1)
        for arguments, measures, shift in self._calls if run else []:
            safe = {topic: _safe(grades, shift) for topic, grades in qrels.items()}
            # bpref reads a counter for each grade below the level, whether or not there is one.
            level = min(max(self._level, 1), max(max(grades.values()) for grades in safe.values()) + 1)
            for topic, values in RelevanceEvaluator(safe, arguments, level).evaluate(run).items():
                # Some measures divide zero by zero where nothing is relevant.
                yield from ((each, topic, 0.0 if math.isnan(values[name]) else values[name]) for name, each in measures)


def _sees_nonrelevant(measure: Measure) -> bool:
    gains_given = measure.family == "ndcg" and bool(measure.parameter)  # They may reward grade 0.
    return gains_given or measure.family in _SEE_NONRELEVANT


def _calls(measures: list[Measure], level: int) -> list[_Call]:
    """Group the measures. A call takes each family once, and refuses level 0, so that is level 1 on higher grades."""
    groups: dict[tuple[bool, str], list[Measure]] = {}
    for measure in measures:
        shift = level == 0 and measure.family not in GRADED
        alone = measure.trec_name if measure.parameter and measure.family not in AT_CUTOFFS else ""
        groups.setdefault((shift, alone), []).append(measure)
    return [_call(group, shift) for (shift, _), group in groups.items()]


def _call(measures: list[Measure], shift: bool) -> _Call:
    parameters: dict[str, dict[str, str]] = {}
    for measure in measures:  # trec_eval refuses a cut-off that comes twice, as from P.10 and P@10.
        parameters.setdefault(measure.family, {})[measure.trec_name] = measure.parameter
    arguments = {f"{family}.{','.join(listed.values())}".removesuffix(".") for family, listed in parameters.items()}
    named = [(measure.trec_name if measure.family in AT_CUTOFFS else measure.family, measure) for measure in measures]
    return _Call(arguments, named, shift)


@lru_cache
def _names(bits: int) -> list[str]:
    return [f"{number:08x}" for number in range(1 << bits)]


@lru_cache(maxsize=256)
def _ranking(length: int) -> dict[str, int]:
    return dict(zip(_names(length.bit_length()), range(length, 0, -1), strict=False))


def _grades_by_rank(ranking: list[Any], ranks: list[int], judged: TopicGrades) -> dict[str, int]:
    """Documents that were missed are named after ranks beyond the last."""
    end = len(ranking) + len(judged)
    names = _names(end.bit_length())
    missed = judged.copy()
    grades = {names[rank]: missed.pop(ranking[rank]) for rank in ranks}
    grades.update(zip(names[len(ranking) : end], missed.values(), strict=False))
    return grades


def _safe(grades: dict[str, int], shift: bool) -> dict[str, int]:
    """Shift the grades if asked, and make sure that one is not negative, or the C code can crash."""
    if max(grades.values(), default=-1) < 0:
        return grades | {"missed": 0}
    return {name: grade + (grade >= 0) for name, grade in grades.items()} if shift else grades
