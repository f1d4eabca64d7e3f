"""Where feedback's evidence comes from: the top results, a simulated user, or judgments as they stand."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from testbed.api.settings import Settings
from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, notes, some_of
from testbed.formats.alignment import misnumbering
from testbed.formats.qrels import read_qrels
from testbed.formats.topics import topic_id
from testbed.formats.wording import counted
from testbed.learning.feedback import find_method
from testbed.learning.feedback.evidence import Judged
from testbed.learning.feedback.expansion import expand_queries
from testbed.machine.world import world
from testbed.query.tree import Query

Grades = dict[str, int]


def _grades_by_topic(topics: list[str], settings: Settings) -> list[Grades]:
    qrels = read_qrels(settings.judgments, encoding=settings.encoding, encoding_errors=settings.encoding_errors)
    ids = dict.fromkeys(map(topic_id, topics))
    if qrels and ids and (warning := misnumbering(qrels, ids, settings.renumber)):
        notes.warning("--judgments: %s", warning)
    return [qrels.get(topic_id(topic), {}) for topic in topics]


def _numbers_of_judged(corpus: Corpus, grades: list[Grades]) -> dict[str, int]:
    """Negative for a document that the index lacks."""
    docnos = list(dict.fromkeys(docno for known in grades for docno in known))
    numbers = numbers_of(corpus, docnos)
    if docnos and (numbers < 0).all():
        raise UserError(
            f"the index has none of the documents to feed back: {some_of(docnos, 4)}. "
            "Check that they are of this collection."
        )
    return dict(zip(docnos, numbers.tolist(), strict=True))


def _note_topics_without_relevant(topics: list[str], judged: list[Judged]) -> None:
    lacking = [topic for topic, seen in zip(topics, judged, strict=True) if not seen.relevant.any()]
    if lacking and world().rank == 0:
        share = f"{len(lacking):,} of {counted(len(topics), 'topic')}"
        notes.warning(f"Feedback had no relevant document for {share}: {some_of(lacking)}.")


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
    docnos = [docno.decode() for docno in first.docnos().tolist()]
    for (start, end), known in zip(pairwise(first.offsets.tolist()), grades, strict=True):
        seen = slice(start, end if known else start)
        relevant = np.array([known.get(docno, 0) > 0 for docno in docnos[seen]], bool)
        yield Judged(first.documents[seen], relevant)


def _all_judged(numbers: dict[str, int], grades: list[Grades]) -> Iterator[Judged]:
    """The order in which the judgments were given stands for a rank order."""
    missing = [docno for docno, number in numbers.items() if number < 0]
    if missing and world().rank == 0:
        notes.warning(f"Feedback leaves out judged documents that the index does not have: {some_of(missing)}.")
    for known in grades:
        held = [docno for docno in known if numbers[docno] >= 0]
        relevant = np.array([known[docno] > 0 for docno in held], bool)
        yield Judged(np.array([numbers[docno] for docno in held], np.int64), relevant)


def fed_back(
    corpus: Corpus,
    queries: dict[str, Query],
    settings: Settings,
    first_search: Callable[[int], Ranking],
    stop: frozenset[str],
    logarithmic: bool,
) -> list[Query]:
    """`first_search(depth)` ranks the queries as they are; `logarithmic` says that its scores are log likelihoods."""
    method = find_method(str(settings.feedback))
    depth = method.keywords["docs"]
    if settings.judgments is not None:
        grades = world().once(lambda: _grades_by_topic(list(queries), settings))
        numbers = _numbers_of_judged(corpus, grades)
        judged = list(_simulated_user(first_search(depth), grades) if depth else _all_judged(numbers, grades))
        if len(queries) > 1 or not isinstance(settings.judgments, dict):  # a person knows what they have just marked
            _note_topics_without_relevant(list(queries), judged)
    elif depth:
        judged = list(_top_results(first_search(depth), logarithmic))
    else:
        raise UserError("--feedback: docs=0 feeds back every judged document, so it needs --judgments")
    return expand_queries(corpus, list(queries.values()), judged, method, stop)
