"""Where feedback's evidence comes from: the top results, a simulated user, or judgments as they stand."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from testbed.api.settings import Settings
from testbed.engine.corpus import Corpus
from testbed.engine.ranking import Ranking
from testbed.engine.vectors import numbers_of
from testbed.errors import UserError, notes, some_of
from testbed.formats.qrels import read_qrels
from testbed.formats.topics import topic_id
from testbed.learning.feedback import find_method
from testbed.learning.feedback.evidence import Judged
from testbed.learning.feedback.expansion import expanded
from testbed.machine.world import world
from testbed.query.tree import Query

Grades = dict[str, int]


def _grades_by_topic(topics: list[str], settings: Settings) -> list[Grades]:
    qrels = read_qrels(settings.judgments, encoding=settings.encoding, encoding_errors=settings.encoding_errors)
    grades = [qrels.get(topic_id(topic), {}) for topic in topics]
    if qrels and topics and not any(grades):
        raise UserError(f"--judgments: they are for topics {some_of(qrels)}, and for none of {some_of(topics)}")
    return grades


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


def _all_judged(corpus: Corpus, grades: list[Grades]) -> Iterator[Judged]:
    """The order in which the judgments were given stands for a rank order."""
    docnos = list(dict.fromkeys(docno for known in grades for docno in known))
    numbers = dict(zip(docnos, numbers_of(corpus, docnos).tolist(), strict=True))
    if missing := [docno for docno in docnos if numbers[docno] < 0]:
        if len(missing) == len(docnos):
            raise UserError(f"the index has none of the documents to feed back: {some_of(missing)}")
        if world().rank == 0:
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
        judged = _simulated_user(first_search(depth), grades) if depth else _all_judged(corpus, grades)
    elif depth:
        judged = _top_results(first_search(depth), logarithmic)
    else:
        raise UserError("--feedback: docs=0 feeds back every judged document, so it needs --judgments")
    return expanded(corpus, list(queries.values()), list(judged), method, stop)
