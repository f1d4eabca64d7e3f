"""From a batch's queries and their judged documents to new queries."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.learning.feedback.evidence import Evidence, Judged, Terms
from testbed.learning.vocabulary import Stop, groups_of, vocabulary_of
from testbed.query.tree import Query

Method = partial[Terms]
_NEVER_COMMON = 20  # documents; in a tiny collection a share of them says nothing


def _as_printed(terms: Terms) -> Terms:
    """Heaviest first, and rounded as a query is printed, so that a saved query gives the same run."""
    rounded = [(node, float(f"{weight:.6g}")) for node, weight in terms.items() if weight]
    return dict(sorted(rounded, key=lambda term: -term[1]))


def _expanded_together(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: Method, stop: Stop
) -> Iterator[Query]:
    vocabulary = vocabulary_of(corpus)
    most = max(method.keywords["common"] * vocabulary.documents, _NEVER_COMMON)
    eligible = vocabulary.content(stop) & (vocabulary.df <= most)
    wanted = eligible.copy()
    asked = vocabulary.columns_of([node for query in queries for node in query.terms if isinstance(node, str)])
    wanted[asked[asked >= 0]] = True
    fetched, row = vocabulary.vectors(np.concatenate([topic.documents for topic in judged]), wanted), 0
    for query, topic in zip(queries, judged, strict=True):
        if len(topic.documents):
            vectors = fetched.rows(np.arange(row, row := row + len(topic.documents)))
            query = query._replace(
                terms=_as_printed(method(Evidence(query.terms, topic, vectors, vocabulary, eligible)))
            )
        yield query


def expanded(corpus: Corpus, queries: list[Query], judged: list[Judged], method: Method, stop: Stop) -> list[Query]:
    """A query keeps its Boolean selection, and one with no documents to learn from stays as it is."""
    groups = groups_of(corpus, [len(topic.documents) for topic in judged])
    return [new for part in groups for new in _expanded_together(corpus, queries[part], judged[part], method, stop)]
