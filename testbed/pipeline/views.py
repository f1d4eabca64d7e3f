"""A user's function sees one query and its results at a time.

Only if it asks for vectors, values or counts does its rank open the rest of the index.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.engine.vectors import DocumentVectors, vectors
from testbed.errors import some_of
from testbed.learning.batching import split_topics
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.context import Context
from testbed.query.tree import IndexTerm, label
from testbed.reader.stored import texts_of
from testbed.reader.terms import resolve_terms
from testbed.reader.values import look_up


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

    def __init__(self, context: Context, topic: TopicBatch, fetch_vectors: Callable[[], DocumentVectors]) -> None:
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
        return texts_of(self._context.snapshot.whole or self._context.snapshot, self._topic.ranking.documents)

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


def view_query(context: Context, batch: TopicBatch, at: int) -> QueryView:
    view = QueryView(batch.texts[at])
    view.id, view._context = batch.topics[at], context
    view.terms = {label(node): weight for node, weight in batch.queries[at].terms.items()}
    return view


def view_topics(context: Context, batch: TopicBatch) -> Iterator[tuple[QueryView, Candidates]]:
    """Yield each topic's query and results. One scan of the postings fetches many topics' vectors, on demand."""
    offsets, documents, docnos = batch.ranking.offsets, batch.ranking.documents, batch.ranking.docnos()
    batch = batch.with_ranking(batch.ranking._replace(docnos=lambda: docnos))
    groups = cache(lambda: list(split_topics(context.whole.corpus, np.split(documents, offsets[1:-1]))))
    fetched: dict[int, DocumentVectors] = {}

    def fetch_vectors(at: int) -> DocumentVectors:
        group = next(group for group in groups() if at < group.stop)
        if group.start not in fetched:
            fetched.clear()
            fetched[group.start] = vectors(context.whole.corpus, documents[offsets[group.start] : offsets[group.stop]])
        return fetched[group.start].rows(np.arange(offsets[at], offsets[at + 1]) - offsets[group.start])

    for at in range(len(batch.topics)):
        candidates = Candidates(context, batch.part(slice(at, at + 1)), partial(fetch_vectors, at))
        yield view_query(context, batch, at), candidates
