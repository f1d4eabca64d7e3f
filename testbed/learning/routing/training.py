"""Every routing method is given the same material, and sets its delivery threshold in the same way."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.dense.mixed import search_mixed
from testbed.engine.long_queries import search_long
from testbed.engine.options import Scoring
from testbed.errors import UserError
from testbed.learning.routing.thresholds import Objective, ScoredDocuments, best_cut
from testbed.query.analyzer import Analyzer
from testbed.query.tree import Node, Query, spell
from testbed.reader.snapshot import Snapshot


class Topic(NamedTuple):
    terms: dict[Node, float]  # These are the statement's.
    relevant: np.ndarray  # These documents are numbered as in a Ranking.
    rejected: np.ndarray  # These were judged not relevant.

    @property
    def depth(self) -> int:
        """Training looks this far down a ranking."""
        return max(1000, 2 * len(self.relevant))


class Training(NamedTuple):
    corpus: Corpus
    scoring: Scoring
    analyzer: Analyzer
    phrases: bool
    topics: list[Topic]
    objective: Objective
    snapshot: Snapshot

    def cut(self, topic: Topic, results: ScoredDocuments) -> float | None:
        return best_cut(self.objective, results, topic.relevant)

    def retrieve(
        self, queries: list[dict[Node, float]], depths: list[int], vectors: np.ndarray | None = None
    ) -> list[ScoredDocuments]:
        asked, k = list(map(Query, queries)), max(depths, default=1)
        if vectors is None:
            ranking = search_long(self.corpus, self.scoring, asked, k)
        else:
            ranking = search_mixed(self.corpus, self.scoring, self.snapshot.dense.local_vectors, asked, vectors, k)
        return [
            ScoredDocuments(ranking.documents[start:end][:depth], ranking.scores[start:end][:depth])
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
