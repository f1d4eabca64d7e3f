"""Feedback's evidence comes from the top results, from a simulated user, or from judgments as they stand."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, count_noun, notes, some_of
from testbed.formats.alignment import describe_misnumbering
from testbed.formats.files import Decoding
from testbed.formats.ids import topic_id
from testbed.formats.qrels import load_qrels
from testbed.learning.feedback.evidence import Judged
from testbed.learning.filters import for_each_row, keep_rows
from testbed.machine.world import world
from testbed.strings import offsets_of, strings_of

_DocnoGrades = dict[str, int]


def _read_grades(source: Any, topics: list[str], decoding: Decoding, renumber: bool) -> dict[str, _DocnoGrades]:
    qrels = load_qrels(source, decoding)
    ids = dict.fromkeys(map(topic_id, topics))
    if qrels and ids and (warning := describe_misnumbering(qrels, ids, renumber)):
        notes.warning("--judgments: %s", warning)
    return {topic: qrels[topic_id(topic)] for topic in topics if topic_id(topic) in qrels}


def _beliefs(scores: np.ndarray, are_logs: bool) -> np.ndarray:
    if are_logs:
        return np.array([math.exp(score - float(scores[0])) for score in scores.tolist()])
    return np.maximum(scores.astype(np.float64), 0) / scores[0] if scores[:1].sum() > 0 else np.ones(len(scores))


def judged_by_topic(seen: Ranking, relevant: np.ndarray | None, are_logs: bool) -> Iterator[Judged]:
    """Divide the documents that are fed back among their topics. With no `relevant`, all are taken to be so."""
    for start, end in pairwise(seen.offsets.tolist()):
        if relevant is None:
            yield Judged(
                seen.documents[start:end], np.ones(end - start, bool), _beliefs(seen.scores[start:end], are_logs)
            )
        else:
            yield Judged(seen.documents[start:end], relevant[start:end])


class Judge:
    """A judge reads the judgments once, and then judges a batch of topics at a time. All ranks make the same calls."""

    def __init__(self, corpus: Corpus, source: Any, topics: list[str], decoding: Decoding, renumber: bool) -> None:
        self._grades = world().on_root(lambda: _read_grades(source, topics, decoding, renumber))
        docnos = list(dict.fromkeys(docno for known in self._grades.values() for docno in known))
        self._numbers = dict(zip(docnos, numbers_of(corpus, docnos).tolist(), strict=True))
        self._missing = [docno for docno, number in self._numbers.items() if number < 0]
        if docnos and len(self._missing) == len(docnos):
            raise UserError(
                f"the index has none of the documents to feed back: {some_of(docnos, 4)}. "
                "Check that they are of this collection."
            )
        self._topics, self._without_relevant = len(topics), dict[str, None]()
        self._is_interactive = len(topics) == 1 and isinstance(source, dict)

    def note_missing(self) -> None:
        if self._missing and world().rank == 0:
            notes.warning(
                f"Feedback leaves out judged documents that the index does not have: {some_of(self._missing)}."
            )

    def all_judged(self, topics: list[str]) -> Ranking:
        """Return the judged documents with scores of zero. The order of the judgments stands for a rank order."""
        held = [[docno for docno in self._grades.get(topic, ()) if self._numbers[docno] >= 0] for topic in topics]
        docnos = [docno for own in held for docno in own]
        return Ranking(
            offsets_of(np.array(list(map(len, held)), np.int64)),
            np.zeros(len(docnos), np.float32),
            np.array([self._numbers[docno] for docno in docnos], np.int64),
            lambda: strings_of(list(map(str.encode, docnos))),
        )

    def judge(self, topics: list[str], shown: Ranking) -> tuple[Ranking, np.ndarray]:
        """Return the results that are judged, and which of them are relevant.

        An unjudged result is not relevant; but of a topic with no judgments at all, nothing is known.
        """
        grades = [self._grades.get(topic, {}) for topic in topics]
        seen = keep_rows(shown, for_each_row(shown, np.array(list(map(bool, grades)), bool)))
        docnos, relevant = seen.docnos().decode(), list[bool]()
        for topic, known, (start, end) in zip(topics, grades, pairwise(seen.offsets.tolist()), strict=True):
            relevant += (own := [known.get(docno, 0) > 0 for docno in docnos[start:end]])
            if not any(own):
                self._without_relevant[topic] = None
        return seen, np.array(relevant, bool)

    def report(self) -> None:
        """Name the topics that had no relevant document, unless a person has just marked that topic's results."""
        if self._without_relevant and not self._is_interactive and world().rank == 0:
            share = f"{len(self._without_relevant):,} of {count_noun(self._topics, 'topic')}"
            notes.warning(f"Feedback had no relevant document for {share}: {some_of(self._without_relevant)}.")
