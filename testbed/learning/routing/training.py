"""Every routing method is given the same material, and sets its delivery threshold in the same way."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.options import Scoring
from testbed.engine.searcher import Searcher
from testbed.errors import UserError
from testbed.machine.stopwatch import Stopwatch
from testbed.query.analyzer import Analyzer
from testbed.query.tree import Node, Query, spell


class Results(NamedTuple):
    documents: np.ndarray
    scores: np.ndarray


class Topic(NamedTuple):
    terms: dict[Node, float]  # These are the statement's.
    relevant: np.ndarray  # These documents are numbered as in a Ranking.
    rejected: np.ndarray  # These were judged not relevant.

    @property
    def depth(self) -> int:
        """Training looks this far down a ranking."""
        return max(1000, 2 * len(self.relevant))

    def cut(self, results: Results) -> float | None:
        return best_cut(results.scores, np.isin(results.documents, self.relevant), len(self.relevant))


class Training(NamedTuple):
    corpus: Corpus
    scoring: Scoring
    analyzer: Analyzer
    phrases: bool
    topics: list[Topic]

    def retrieve(self, queries: list[dict[Node, float]], depths: list[int]) -> list[Results]:
        ranking = Searcher(self.corpus, self.scoring).search(
            list(map(Query, queries)), max(depths, default=1), Stopwatch()
        )
        return [
            Results(ranking.documents[start:end][:depth], ranking.scores[start:end][:depth])
            for (start, end), depth in zip(pairwise(ranking.offsets.tolist()), depths, strict=True)
        ]


def check_counts(method: str, least: int, **values: float) -> None:
    for name, value in values.items():
        if not isinstance(value, int) or value < least:
            raise UserError(f"{method}: {name} must be a whole number from {least} up, not {value}")


def round_to_digits(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def heaviest_first(terms: Mapping[Node, float]) -> dict[Node, float]:
    return dict(sorted(terms.items(), key=lambda item: (-item[1], spell(item[0]))))


def best_cut(scores: np.ndarray, hits: np.ndarray, relevant: int) -> float | None:
    """Return the threshold with the best F1, half way between two scores, or None if no document is relevant."""
    if not hits.any():
        return None
    order = np.argsort(-scores, kind="stable")
    scores, found = scores[order].astype(np.float64), np.cumsum(hits[order])
    lower = np.append(scores[1:], scores[-1] - (abs(scores[-1]) or 1))
    f1 = np.where(lower < scores, 2 * found / (np.arange(1, len(scores) + 1) + relevant), -1)  # No cut parts a tie.
    best = np.argmax(f1)
    return float(scores[best] + lower[best]) / 2
