"""Where feedback's evidence comes from: the top results, a simulated user, or judgments as they stand."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, pairwise

import numpy as np

from testbed.api.settings import Settings
from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, notes, some_of
from testbed.formats.alignment import misnumbering
from testbed.formats.qrels import load_qrels
from testbed.formats.topics import topic_id
from testbed.formats.wording import counted
from testbed.learning.feedback import find_method
from testbed.learning.feedback.evidence import Judged
from testbed.learning.feedback.expansion import expand_queries
from testbed.learning.term_dictionary import Stop
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.query.tree import Query

Grades = dict[str, int]


def _read_grades(topics: list[str], settings: Settings) -> dict[str, Grades]:
    qrels = load_qrels(settings.judgments, encoding=settings.encoding, encoding_errors=settings.encoding_errors)
    ids = dict.fromkeys(map(topic_id, topics))
    if qrels and ids and (warning := misnumbering(qrels, ids, settings.renumber)):
        notes.warning("--judgments: %s", warning)
    return {topic: qrels[topic_id(topic)] for topic in topics if topic_id(topic) in qrels}


def _numbers_of_judged(corpus: Corpus, grades: Iterable[Grades]) -> dict[str, int]:
    """Map the judged docnos to document numbers. A document that the index lacks gets -1."""
    docnos = list(dict.fromkeys(docno for known in grades for docno in known))
    numbers = numbers_of(corpus, docnos)
    if docnos and (numbers < 0).all():
        raise UserError(
            f"the index has none of the documents to feed back: {some_of(docnos, 4)}. "
            "Check that they are of this collection."
        )
    return dict(zip(docnos, numbers.tolist(), strict=True))


def _beliefs(scores: np.ndarray, logarithmic: bool) -> np.ndarray:
    if logarithmic:
        return np.array([math.exp(score - float(scores[0])) for score in scores.tolist()])
    return np.maximum(scores.astype(np.float64), 0) / scores[0] if scores[:1].sum() > 0 else np.ones(len(scores))


def _top_results(first: Ranking, logarithmic: bool) -> Iterator[Judged]:
    for start, end in pairwise(first.offsets.tolist()):
        beliefs = _beliefs(first.scores[start:end], logarithmic)
        yield Judged(first.documents[start:end], np.ones(end - start, bool), beliefs)


def _simulated_user(first: Ranking, grades: list[Grades]) -> Iterator[Judged]:
    """An unjudged result is not relevant; but of a topic with no judgments at all, nothing is known."""
    docnos = first.docnos().decode()
    for (start, end), known in zip(pairwise(first.offsets.tolist()), grades, strict=True):
        seen = slice(start, end if known else start)
        relevant = np.array([known.get(docno, 0) > 0 for docno in docnos[seen]], bool)
        yield Judged(first.documents[seen], relevant)


def _all_judged(numbers: dict[str, int], grades: list[Grades]) -> Iterator[Judged]:
    """The order in which the judgments were given stands for a rank order."""
    for known in grades:
        held = [docno for docno in known if numbers[docno] >= 0]
        relevant = np.array([known[docno] > 0 for docno in held], bool)
        yield Judged(np.array([numbers[docno] for docno in held], np.int64), relevant)


class Feedback:
    """The feedback stage of one run. It reads the judgments once, and then expands queries a batch at a time."""

    def __init__(self, corpus: Corpus, topics: list[str], settings: Settings, model: Weighting, stop: Stop) -> None:
        self._corpus, self._stop, self._topics = corpus, stop, len(topics)
        self._method = find_method(str(settings.feedback))
        self.depth: int = self._method.keywords["docs"]
        self._logarithmic = "addend" in model.parts  # Such a model's scores are log likelihoods.
        self._grades: dict[str, Grades] | None = None
        self._without_relevant: list[str] = []
        self._is_interactive = len(topics) == 1 and isinstance(settings.judgments, dict)
        if settings.judgments is not None:
            self._grades = world().on_root(lambda: _read_grades(topics, settings))
            self._numbers = _numbers_of_judged(corpus, self._grades.values())
            missing = [docno for docno, number in self._numbers.items() if number < 0]
            if missing and not self.depth and world().rank == 0:
                notes.warning(f"Feedback leaves out judged documents that the index does not have: {some_of(missing)}.")
        elif not self.depth:
            raise UserError("--feedback: docs=0 feeds back every judged document, so it needs --judgments")

    def expand(self, topics: list[str], queries: list[Query], first_search: Callable[[int], Ranking]) -> list[Query]:
        """`first_search(depth)` ranks the queries as they are."""
        if self._grades is None:
            judged = list(_top_results(first_search(self.depth), self._logarithmic))
        else:
            grades = [self._grades.get(topic, {}) for topic in topics]
            judged = list(
                _simulated_user(first_search(self.depth), grades) if self.depth else _all_judged(self._numbers, grades)
            )
            self._without_relevant += compress(topics, (not seen.relevant.any() for seen in judged))
        return expand_queries(self._corpus, queries, judged, self._method, self._stop)

    def report(self) -> None:
        """Name the topics that had no relevant document, unless a person has just marked that topic's results."""
        if self._without_relevant and not self._is_interactive and world().rank == 0:
            share = f"{len(self._without_relevant):,} of {counted(self._topics, 'topic')}"
            notes.warning(f"Feedback had no relevant document for {share}: {some_of(self._without_relevant)}.")
