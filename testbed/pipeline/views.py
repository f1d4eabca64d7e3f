"""A user's function sees one query and its results at a time."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.errors import some_of
from testbed.learning.filters import slice_topics
from testbed.pipeline.lookups import Lookups
from testbed.query.tree import IndexTerm, label
from testbed.reader.stored import texts_of


class QueryView(str):
    """A query is its topic's text. It also has the topic's `id`, and its present `terms` as {term: weight}."""

    id: str
    terms: dict[IndexTerm, float]
    _lookups: Lookups

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.text,)

    @property
    def text(self) -> str:
        return self[:]

    @property
    def collection(self) -> Any:
        """It has the collection's `size`, `words` and `mean_length`."""
        return self._lookups.context.corpus.collection

    def analyze(self, text: str) -> list[IndexTerm]:
        """Return the terms of a text in order, without the run's stop words."""
        return self._lookups.context.analyze(text)

    def df(self, terms: Iterable[str] | None = None) -> dict[str, int]:
        """Map each of these terms, or of the query's own, to the number of documents that hold it."""
        given = list(self.terms if terms is None else [terms] if isinstance(terms, str) else terms)
        return dict(zip(given, self._lookups.df(given), strict=True))


class Candidates:
    """These are one topic's results, best first: their `docnos` and `scores`, and the rest when it is asked for."""

    relevant: np.ndarray  # Only a feedback method is given this.

    def __init__(self, lookups: Lookups, topic: int, ranking: Ranking) -> None:
        self._lookups, self._topic, self._documents = lookups, topic, ranking.documents
        self.docnos: list[str] = ranking.docnos().decode()
        self.scores = ranking.scores.astype(np.float64)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Candidates: {some_of(self.docnos, 3)}>"

    @cached_property
    def texts(self) -> list[str]:
        """These need an index that was built with --store-text."""
        snapshot = self._lookups.context.snapshot
        return texts_of(snapshot.whole or snapshot, self._documents)

    @cached_property
    def vectors(self) -> list[dict[IndexTerm, int]]:
        """Each document is given as {term: count}, stop words included."""
        found = self._lookups.vectors(self._topic)
        terms, counts = list(map(IndexTerm, found.term_names(found.columns))), found.counts.tolist()
        return [dict(zip(terms[start:end], counts[start:end], strict=True)) for start, end in pairwise(found.offsets)]

    def values(self, name: str) -> np.ndarray:
        """Return each candidate's value of this name, as a model would read it. A missing one is NaN."""
        return self._lookups.values(self._topic, name)

    def features(self, models: Any) -> np.ndarray:
        """Return these models' scores as `Index.features` gives them: a row for each candidate, a column a model."""
        return self._lookups.features(self._topic, models)


def view_queries(lookups: Lookups) -> Iterator[QueryView]:
    """Yield the query of each of this rank's own topics."""
    batch, own = lookups.batch, lookups.own
    for topic, text, query in zip(batch.topics[own], batch.texts[own], batch.queries[own], strict=True):
        view = QueryView(text)
        view.id, view._lookups = topic, lookups
        view.terms = {label(node): weight for node, weight in query.terms.items()}
        yield view


def view_topics(lookups: Lookups) -> Iterator[tuple[QueryView, Candidates]]:
    """Yield the query and the results of each of this rank's own topics."""
    ranking = slice_topics(lookups.batch.ranking, lookups.own)
    docnos = ranking.docnos()
    ranking = ranking._replace(docnos=lambda: docnos)
    for at, query in enumerate(view_queries(lookups)):
        yield query, Candidates(lookups, lookups.own.start + at, slice_topics(ranking, slice(at, at + 1)))
