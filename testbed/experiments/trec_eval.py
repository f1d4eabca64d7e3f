"""Each topic's figures, from trec_eval's own code.

A measure depends only on the grade at each rank and on the grades that were missed. So trec_eval is shown documents
named after their ranks, and no more of the ranking or of the judgments than the measures can see. Few docnos then
become strings, and its three sorts of each ranking find short lists already in order.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import compress, count
from typing import Any, NamedTuple

# The package's Python wrapper sorts a measure's parameters, which garbles utility's, and refuses ndcg's.
from pytrec_eval_ext import RelevanceEvaluator

from testbed.experiments.measures import AT_CUTOFFS, AT_RANKS, GRADED, Measure

Judged = dict[Any, int]  # grades by docno, or by document number

_SEE_UNJUDGED_TAIL = {"utility", "G", "ndcg_rel", "Rndcg", "set_P", "set_relative_P", "set_map", "set_F"}
_SEE_NONRELEVANT = {"bpref", "gm_bpref", "infAP", "num_nonrel_judged_ret", "G", "ndcg_rel", "Rndcg"}


class _Call(NamedTuple):
    """One call of trec_eval computes these measures."""

    arguments: set[str]
    names: dict[str, str]  # ours, by the one that comes back
    shift: bool  # whether grades from 0 up are made one higher


class TrecEval:
    def __init__(self, measures: list[Measure], level: int) -> None:
        self._level = level
        self._calls = _calls(measures, level)
        self._whole_ranking = any(measure.family in _SEE_UNJUDGED_TAIL for measure in measures)
        self._all_grades = level < 1 or any(_sees_nonrelevant(measure) for measure in measures)
        ranks = [int(measure.parameter) for measure in measures if measure.family in AT_RANKS]
        self.depth = max(ranks, default=1) if len(ranks) == len(measures) else None  # no measure looks further

    def visible(self, judged: Judged) -> Judged:
        """Return the judgments that can change a figure."""
        return judged if self._all_grades else {docno: grade for docno, grade in judged.items() if grade > 0}

    def figures(self, topics: Iterable[tuple[str, list[Any], Judged]]) -> dict[str, dict[str, float]]:
        """Compute each measure for each topic, which comes with its ranking and judgments. No ranking may be empty."""
        qrels, run = {}, {}
        for topic, ranking, judged in topics:
            ranks = list(compress(count(), map(judged.__contains__, ranking)))
            qrels[topic] = _grades_by_rank(ranking, ranks, judged)
            run[topic] = _ranking(len(ranking) if self._whole_ranking else ranks[-1] + 1 if ranks else 1)
        figures: dict[str, dict[str, float]] = {topic: {} for topic in run}
        for arguments, names, shift in self._calls if run else []:
            safe = {topic: _safe(grades, shift) for topic, grades in qrels.items()}
            # bpref reads a counter for each grade below the level, whether or not there is one.
            level = min(max(self._level, 1), max(max(grades.values()) for grades in safe.values()) + 1)
            for topic, values in RelevanceEvaluator(safe, arguments, level).evaluate(run).items():
                # Some measures divide zero by zero where nothing is relevant.
                figures[topic].update({names[name]: 0.0 if math.isnan(x) else x for name, x in values.items()})
        return figures


def _sees_nonrelevant(measure: Measure) -> bool:
    gains_given = measure.family == "ndcg" and bool(measure.parameter)  # which may reward grade 0
    return gains_given or measure.family in _SEE_NONRELEVANT


def _calls(measures: list[Measure], level: int) -> list[_Call]:
    """Group the measures. A call takes each family once, and refuses level 0, so that is level 1 on higher grades."""
    groups: dict[tuple[bool, str], list[Measure]] = {}
    for measure in measures:
        shift = level == 0 and measure.family not in GRADED
        alone = measure.name if measure.parameter and measure.family not in AT_CUTOFFS else ""
        groups.setdefault((shift, alone), []).append(measure)
    return [_call(group, shift) for (shift, _), group in groups.items()]


def _call(measures: list[Measure], shift: bool) -> _Call:
    parameters: dict[str, list[str]] = {}
    for family, parameter in measures:
        parameters.setdefault(family, []).append(parameter)
    arguments = {f"{family}.{','.join(listed)}" if any(listed) else family for family, listed in parameters.items()}
    names = {measure.name if measure.family in AT_CUTOFFS else measure.family: measure.name for measure in measures}
    return _Call(arguments, names, shift)


@lru_cache
def _names(bits: int) -> list[str]:
    return [f"{number:08x}" for number in range(1 << bits)]


@lru_cache(maxsize=256)
def _ranking(length: int) -> dict[str, int]:
    return dict(zip(_names(length.bit_length()), range(length, 0, -1), strict=False))


def _grades_by_rank(ranking: list[Any], ranks: list[int], judged: Judged) -> dict[str, int]:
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
