"""A user's function is called for each topic, and its answers are checked.

The ranks divide a batch's topics, so the function is called once for each. It runs as if its rank were alone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.errors import UserError, locate_errors
from testbed.formats.term_weights import check_weights
from testbed.inputs import note_reads_of
from testbed.learning.rescoring import sort_results
from testbed.machine.progress import progress
from testbed.machine.world import alone, world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.context import Context
from testbed.pipeline.lookups import Lookups
from testbed.pipeline.run_values import keep_allowed
from testbed.pipeline.topics import weighted_queries
from testbed.pipeline.views import Candidates, QueryView, view_queries, view_topics
from testbed.query.tree import Query
from testbed.reader.stored import require_numbers
from testbed.strings import offsets_of, strings_of
from testbed.user_code import call_users, file_of


def _ask(
    lookups: Lookups, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], read: Callable[..., Any]
) -> list[Any]:
    """Call a user's function for this rank's topics, and return all ranks' answers as `read` has checked them."""
    if code := getattr(getattr(function, "func", function), "__code__", None):
        note_reads_of(code)
    answers: list[Any] = []
    with progress("Calling your code", " topics") as show, lookups.local_section(), alone():
        for query, *rest in calls:
            show(len(answers), 0)
            answer = call_users(function, query, *rest)
            try:
                answers.append(read(answer, *rest))
            except UserError as error:
                raise UserError(f"{file_of(function)}: for topic {query.id}, {error}") from None
    return [answer for theirs in world().allgather(answers) for answer in theirs]


def _read_scores(answer: Any, candidates: Candidates) -> np.ndarray:
    if isinstance(answer, Mapping) and all(docno in answer for docno in candidates.docnos):
        answer = [answer[docno] for docno in candidates.docnos]
    return _as_scores(answer, len(candidates))


def _as_scores(answer: Any, count: int) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            # Adding zero makes -0 tie with 0.
            scores = np.asarray(answer, np.float64).astype(np.float32) + np.float32(0)
    except (TypeError, ValueError):
        scores = np.zeros((0, 0), np.float32)
    if scores.shape not in ((count,), (count, 1)):
        raise UserError(f"the function must return {count:,} scores, one for each candidate, and not {answer!r:.60}")
    if not np.isfinite(scores).all():
        raise UserError(f"every score must be a finite 32-bit number, and one is {scores[~np.isfinite(scores)][0]}")
    return scores.reshape(count)


def _read_results(answer: Any, candidates: Candidates) -> tuple[list[str], np.ndarray]:
    if not isinstance(answer, Mapping):
        return candidates.docnos, _as_scores(answer, len(candidates))
    results = {str(docno): score for docno, score in answer.items()}
    return list(results), _as_scores(list(results.values()), len(results))


def scores_by_function(context: Context, batch: TopicBatch, function: Callable[..., Any]) -> np.ndarray:
    """Return a new score for each result. A topic with no results is not shown to the function."""
    lookups = Lookups(context, batch)
    calls = (call for call in view_topics(lookups) if len(call[1]))
    return np.concatenate([np.zeros(0, np.float32), *_ask(lookups, function, calls, _read_scores)])


def rank_by_function(context: Context, batch: TopicBatch, function: Callable[..., Any]) -> Ranking:
    lookups = Lookups(context, batch)
    results = _ask(lookups, function, view_topics(lookups), _read_results)
    docnos = [docno for own, _ in results for docno in own]
    with locate_errors(file_of(function)):
        documents = require_numbers(context.corpus, docnos)
    offsets = offsets_of(np.array([len(own) for own, _ in results], np.int64))
    scores = np.concatenate([np.zeros(0, np.float32), *(scores for _, scores in results)])
    ranking = Ranking(offsets, scores, documents, lambda: strings_of(list(map(str.encode, docnos))))
    return sort_results(keep_allowed(context.corpus, context.where, ranking))


def rewrite_by_function(context: Context, batch: TopicBatch, function: Callable[..., Any]) -> list[Query]:
    lookups = Lookups(context, batch)
    calls = ((query,) for query in view_queries(lookups))
    return weighted_queries(context.corpus, batch.queries, _ask(lookups, function, calls, check_weights))


def expand_by_function(
    context: Context, batch: TopicBatch, seen: Ranking, relevant: np.ndarray | None, function: Callable[..., Any]
) -> list[Query]:
    """A query with no documents to feed back stays as it is."""
    sizes = np.diff(seen.offsets)
    marks = np.split(np.ones(len(seen.scores), bool) if relevant is None else relevant, seen.offsets[1:-1])

    lookups = Lookups(context, batch.with_ranking(seen))
    views = zip(view_topics(lookups), marks[lookups.own], strict=False)

    def calls() -> Iterator[tuple[QueryView, Candidates]]:
        for (query, documents), own_marks in views:
            documents.relevant = own_marks
            if len(documents):
                yield query, documents

    answers = iter(_ask(lookups, function, calls(), lambda answer, documents: check_weights(answer)))
    return weighted_queries(context.corpus, batch.queries, [next(answers) if size else None for size in sizes])
