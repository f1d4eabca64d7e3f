"""Every measure is computed from one topic's ranking and judgments."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

TopicGrades = dict[Any, int]  # Grades are by docno, or by document number.


class JudgedRanking(NamedTuple):
    """It holds one topic's documents, in trec_eval's order, with their scores and the topic's judgments."""

    topic: str
    documents: list[Any]
    scores: np.ndarray
    judged: TopicGrades

    def top(self, depth: int | None) -> "JudgedRanking":
        if depth is None or depth >= len(self.documents):
            return self
        return self._replace(documents=self.documents[:depth], scores=self.scores[:depth])

    def where(self, keep: list[bool]) -> "JudgedRanking":
        return self._replace(documents=list(compress(self.documents, keep)), scores=self.scores[np.array(keep, bool)])

    def judged_only(self) -> "JudgedRanking":
        """Drop the unjudged results. As in trec_eval, a negative grade counts as no judgment."""
        return self.where([self.judged.get(document, -1) >= 0 for document in self.documents])
