"""A sweep measures its rankings while they are still arrays of document numbers.

On a small collection trec_eval would take four times as long as the rest of the sweep. So the usual measures are worked
out here from the ranks of the relevant results, in trec_eval's order of operations. Any other goes the usual way.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.engine.ranking import Ranking
from testbed.experiments.measures import check_direction
from testbed.experiments.measures.calculator import Calculator
from testbed.experiments.measures.judged_ranking import JudgedRanking
from testbed.experiments.measures.measure import Measure
from testbed.formats.grades import Qrels
from testbed.native.jit import kernel
from testbed.strings import offsets_of


class RelevantResults(NamedTuple):
    """These are the results with a positive grade in a batch of rankings, by ranking and then by rank."""

    rows: np.ndarray  # This is the ranking that each result is in.
    ranks: np.ndarray  # Ranks count from 1.
    grades: np.ndarray
    row_count: int

    def where(self, keep: np.ndarray) -> "RelevantResults":
        return RelevantResults(self.rows[keep], self.ranks[keep], self.grades[keep], self.row_count)

    def total(self, values: np.ndarray, cutoff: float = np.inf) -> np.ndarray:
        return np.bincount(self.rows, values * (self.ranks <= cutoff), self.row_count)

    def within(self, cutoff: float) -> np.ndarray:
        return self.total(np.ones(len(self.rows)), cutoff)

    @property
    def so_far(self) -> np.ndarray:
        return np.arange(1, len(self.rows) + 1) - np.searchsorted(self.rows, self.rows)

    def gain(self, cutoff: float) -> np.ndarray:
        return self.total(self.grades / np.log2(self.ranks + 1), cutoff)


# Each formula takes the relevant results, each ranking's number of relevant documents, and the cut-off.
_BINARY: dict[str, Callable[[RelevantResults, np.ndarray, float], np.ndarray]] = {
    "map": lambda hits, relevant, cutoff: hits.total(hits.so_far / hits.ranks, cutoff) / relevant,
    "P": lambda hits, relevant, cutoff: hits.within(cutoff) / cutoff,
    "recall": lambda hits, relevant, cutoff: hits.within(cutoff) / relevant,
    "success": lambda hits, relevant, cutoff: np.minimum(hits.within(cutoff), 1),
    "Rprec": lambda hits, relevant, cutoff: hits.total(hits.ranks <= relevant[hits.rows]) / relevant,
    "recip_rank": lambda hits, relevant, cutoff: hits.total((hits.so_far == 1) / hits.ranks),
}
_BINARY["map_cut"] = _BINARY["map"]


@kernel
def _look_up(
    ranking: tuple[np.ndarray, np.ndarray],
    topics: np.ndarray,
    judged: tuple[np.ndarray, np.ndarray, np.ndarray],
    by_document: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each result's grade to `out`. The scratch array `by_document` starts and ends as all zeros."""
    (offsets, documents), (starts, numbers, grades) = ranking, judged
    for row in range(len(topics)):
        for at in range(starts[topics[row]], starts[topics[row] + 1]):
            by_document[numbers[at]] = grades[at]
        for at in range(offsets[row], offsets[row + 1]):
            out[at] = by_document[documents[at]]
        for at in range(starts[topics[row]], starts[topics[row] + 1]):
            by_document[numbers[at]] = 0


def _hits(offsets: np.ndarray, grades: np.ndarray) -> RelevantResults:
    places = np.flatnonzero(grades > 0)
    rows = np.searchsorted(offsets, places, "right") - 1
    return RelevantResults(rows, places - offsets[rows] + 1, grades[places], len(offsets) - 1)


class ArrayEvaluator:
    """It measures rankings against qrels, whose topics it numbers by place. All ranks make one together."""

    def __init__(self, corpus: Corpus, qrels: Qrels, measures: list[Measure], level: int) -> None:
        check_direction(qrels, measures, level)
        self._measures, self._level = measures, level
        self._others = [measure for measure in measures if not self._is_usual(measure)]
        self._calculator = Calculator(self._others, level)
        starts = offsets_of(np.array(list(map(len, qrels.values())), np.int64))
        grades = np.array([grade for judged in qrels.values() for grade in judged.values()], np.int16)
        numbers = numbers_of(corpus, [docno for judged in qrels.values() for docno in judged])
        size, absent = int(numbers.max(initial=0)) + 1, numbers < 0
        self.any_in_index = not absent.all()
        numbers[absent] = -1 - np.arange(absent.sum())
        self._by_topic = [
            self._calculator.visible(dict(zip(numbers[start:end].tolist(), grades[start:end].tolist(), strict=True)))
            for start, end in pairwise(starts.tolist())
        ]
        findable = (grades > 0) & ~absent
        self._findable = offsets_of(findable.astype(np.int64))[starts], numbers[findable], grades[findable]
        self._by_document = np.zeros(size, np.int16)
        self._ideal = _hits(starts, grades[np.lexsort((-grades, np.repeat(np.arange(len(qrels)), np.diff(starts))))])
        levels = {measure.level(level) for measure in measures}
        self._relevant = {each: np.maximum(self._ideal.total(self._ideal.grades >= each), 1) for each in levels}
        self._ideal_gains: dict[float, np.ndarray] = {}

    def _is_usual(self, measure: Measure) -> bool:
        is_graded = measure.family == "ndcg_cut" or measure.trec_name == "ndcg"
        is_binary = measure.family in _BINARY and measure.level(self._level) > 0
        return (is_graded or is_binary) and not measure.view.judged_only and not measure.view.gains

    def values(self, topics: np.ndarray, ranking: Ranking) -> np.ndarray:
        """Return a row for each measure and a column for each ranking. `topics` gives each ranking's topic."""
        if (size := int(ranking.documents.max(initial=0)) + 1) > len(self._by_document):
            self._by_document = np.zeros(size, np.int16)
        grades = np.empty(len(ranking.documents), np.int16)
        _look_up((ranking.offsets, ranking.documents), topics, self._findable, self._by_document, grades)
        hits, others = _hits(ranking.offsets, grades), self._calculate(topics, ranking)
        return np.array([others.get(measure) or self._usual(measure, hits, topics) for measure in self._measures])

    def _usual(self, measure: Measure, hits: RelevantResults, topics: np.ndarray) -> np.ndarray:
        cutoff, level = float(measure.parameter or "inf"), measure.level(self._level)
        if measure.family in _BINARY:
            return _BINARY[measure.family](hits.where(hits.grades >= level), self._relevant[level][topics], cutoff)
        if cutoff not in self._ideal_gains:
            self._ideal_gains[cutoff] = np.maximum(self._ideal.gain(cutoff), 1)  # No gain is between 0 and 1.
        return hits.gain(cutoff) / self._ideal_gains[cutoff][topics]

    def _calculate(self, topics: np.ndarray, ranking: Ranking) -> dict[Measure, list[float]]:
        if not self._others:
            return {}
        depth = self._calculator.depth or len(ranking.scores)
        spans = (slice(start, min(end, start + depth)) for start, end in pairwise(ranking.offsets.tolist()))
        rankings = (
            JudgedRanking(str(row), ranking.documents[span].tolist(), ranking.scores[span], self._by_topic[topics[row]])
            for row, span in enumerate(spans)
        )
        figures = self._calculator.figures(rankings)
        rows = list(map(str, range(len(topics))))
        return {each: [figures.get(each, {}).get(row, each.without_results) for row in rows] for each in self._others}
