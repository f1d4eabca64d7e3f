"""Users' functions see one query and its results at a time, and their answers are checked here.

The ranks divide a batch's topics, so the function is called once for each. It runs as if its rank were alone. Only if
it asks for texts, vectors, values or counts does that rank open the rest of the index.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from testbed.engine.match.terms import term_statistics
from testbed.engine.ranking import Ranking
from testbed.engine.statistics.counts import DF
from testbed.engine.vectors import Vectors, vectors
from testbed.errors import UserError, locate_errors, some_of
from testbed.inputs import note_reads_of
from testbed.learning.batching import split_topics
from testbed.learning.rescoring import sort_results
from testbed.machine.progress import progress
from testbed.machine.world import alone, world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.context import Context
from testbed.pipeline.run_values import keep_allowed
from testbed.pipeline.topics import check_weights, weighted_queries
from testbed.query.tree import IndexTerm, Query, label
from testbed.reader.stored import require_numbers, texts_of
from testbed.reader.terms import resolve_terms
from testbed.reader.values import look_up
from testbed.strings import offsets_of, strings_of
from testbed.user_code import call_users, file_of


class QueryView(str):
    """A query is its topic's text. It also has the topic's `id`, and its present `terms` as {term: weight}."""

    id: str
    terms: dict[IndexTerm, float]
    _context: Context

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.text,)

    @property
    def text(self) -> str:
        return self[:]

    @property
    def collection(self) -> Any:
        """It has the collection's `size`, `words` and `mean_length`."""
        return self._context.corpus.collection

    def analyze(self, text: str) -> list[IndexTerm]:
        """Return the terms of a text in order, without the run's stop words."""
        return self._context.analyze(text)

    def df(self, terms: Iterable[str] | None = None) -> dict[str, int]:
        """Map each of these terms, or of the query's own, to the number of documents that hold it."""
        given = list(self.terms if terms is None else [terms] if isinstance(terms, str) else terms)
        corpus = self._context.whole.corpus
        nodes = dict(zip(given, resolve_terms(corpus, given, ()), strict=True))
        distinct = list(dict.fromkeys(nodes.values()))
        df = dict(zip(distinct, term_statistics(corpus, distinct)[:, DF].tolist(), strict=True))
        return {term: df[node] for term, node in nodes.items()}


class Candidates:
    """These are one topic's results, best first: their `docnos` and `scores`, and the rest when it is asked for."""

    relevant: np.ndarray  # Only a feedback method is given this.

    def __init__(self, context: Context, topic: TopicBatch, fetch_vectors: Callable[[], Vectors]) -> None:
        self._context, self._topic, self._fetch_vectors = context, topic, fetch_vectors
        self.docnos: list[str] = topic.ranking.docnos().decode()
        self.scores = topic.ranking.scores.astype(np.float64)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Candidates: {some_of(self.docnos, 3)}>"

    @cached_property
    def texts(self) -> list[str]:
        """These need an index that was built with --store-text."""
        return texts_of(self._context.whole.snapshot, self._topic.ranking.documents)

    @cached_property
    def vectors(self) -> list[dict[IndexTerm, int]]:
        """Each document is given as {term: count}, stop words included."""
        found = self._fetch_vectors()
        terms, counts = list(map(IndexTerm, found.term_names(found.columns))), found.counts.tolist()
        return [dict(zip(terms[start:end], counts[start:end], strict=True)) for start, end in pairwise(found.offsets)]

    def values(self, name: str) -> np.ndarray:
        """Return each candidate's value of this name, as a model would read it. A missing one is NaN."""
        whole = self._context.whole
        return look_up(whole.values, whole.corpus.shard, name, self._topic.ranking.documents)

    def features(self, models: Any) -> np.ndarray:
        """Return these models' scores as `Index.features` gives them: a row for each candidate, a column a model."""
        return self._context.whole.features(models)(self._topic).T


def _view(context: Context, batch: TopicBatch, at: int) -> QueryView:
    view = QueryView(batch.texts[at])
    view.id, view._context = batch.topics[at], context
    view.terms = {label(node): weight for node, weight in batch.queries[at].terms.items()}
    return view


def _views(context: Context, batch: TopicBatch) -> Iterator[tuple[QueryView, Candidates]]:
    """One sweep of the postings fetches the vectors of as many topics as it can, if any are asked for."""
    offsets, documents, docnos = batch.ranking.offsets, batch.ranking.documents, batch.ranking.docnos()
    batch = batch.with_ranking(batch.ranking._replace(docnos=lambda: docnos))
    groups = cache(lambda: list(split_topics(context.whole.corpus, np.split(documents, offsets[1:-1]))))
    fetched: dict[int, Vectors] = {}

    def fetch_vectors(at: int) -> Vectors:
        group = next(group for group in groups() if at < group.stop)
        if group.start not in fetched:
            fetched.clear()
            fetched[group.start] = vectors(context.whole.corpus, documents[offsets[group.start] : offsets[group.stop]])
        return fetched[group.start].rows(np.arange(offsets[at], offsets[at + 1]) - offsets[group.start])

    for at in range(len(batch.topics)):
        yield _view(context, batch, at), Candidates(context, batch.part(slice(at, at + 1)), partial(fetch_vectors, at))


def _share(batch: TopicBatch) -> slice:
    """Return the topics that this rank shows to the user's function."""
    ranks, count = world(), len(batch.topics)
    return slice(count * ranks.rank // ranks.size, count * (ranks.rank + 1) // ranks.size)


def _ask(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], read: Callable[..., Any]) -> list[Any]:
    """Call a user's function for this rank's topics, and return all ranks' answers as `read` has checked them."""
    if code := getattr(getattr(function, "func", function), "__code__", None):
        note_reads_of(code)
    answers: list[Any] = []
    with progress("Calling your code", " topics") as show, world().local_section(), alone():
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
    calls = (call for call in _views(context, batch.part(_share(batch))) if len(call[1]))
    return np.concatenate([np.zeros(0, np.float32), *_ask(function, calls, _read_scores)])


def rank_by_function(context: Context, batch: TopicBatch, function: Callable[..., Any]) -> Ranking:
    results = _ask(function, _views(context, batch.part(_share(batch))), _read_results)
    docnos = [docno for own, _ in results for docno in own]
    with locate_errors(file_of(function)):
        documents = require_numbers(context.corpus, docnos)
    offsets = offsets_of(np.array([len(own) for own, _ in results], np.int64))
    scores = np.concatenate([np.zeros(0, np.float32), *(scores for _, scores in results)])
    ranking = Ranking(offsets, scores, documents, lambda: strings_of(list(map(str.encode, docnos))))
    return sort_results(keep_allowed(context.corpus, context.where, ranking))


def rewrite_by_function(context: Context, batch: TopicBatch, function: Callable[..., Any]) -> list[Query]:
    calls = ((_view(context, batch, at),) for at in range(len(batch.topics))[_share(batch)])
    return weighted_queries(context.corpus, batch.queries, _ask(function, calls, check_weights))


def expand_by_function(
    context: Context, batch: TopicBatch, seen: Ranking, relevant: np.ndarray | None, function: Callable[..., Any]
) -> list[Query]:
    """A query with no documents to feed back stays as it is."""
    sizes = np.diff(seen.offsets)
    marks = np.split(np.ones(len(seen.scores), bool) if relevant is None else relevant, seen.offsets[1:-1])

    views = zip(_views(context, batch.with_ranking(seen).part(_share(batch))), marks[_share(batch)], strict=False)

    def calls() -> Iterator[tuple[QueryView, Candidates]]:
        for (query, documents), own_marks in views:
            documents.relevant = own_marks
            if len(documents):
                yield query, documents

    answers = iter(_ask(function, calls(), lambda answer, documents: check_weights(answer)))
    return weighted_queries(context.corpus, batch.queries, [next(answers) if size else None for size in sizes])
