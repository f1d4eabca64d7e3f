"""From a batch's queries and their judged documents to new queries."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.counting import DF, term_statistics
from testbed.learning.documents import Documents, groups_of
from testbed.learning.feedback.evidence import Evidence, Judged, Terms
from testbed.query.tree import Node, Query

Method = Callable[[Evidence], Terms]


def _as_printed(terms: Terms) -> Terms:
    """Heaviest first, and rounded as a query is printed, so that a saved query gives the same run."""
    rounded = [(node, float(f"{weight:.6g}")) for node, weight in terms.items() if weight]
    return dict(sorted(rounded, key=lambda term: -term[1]))


def _expanded_together(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: Method, stop: frozenset[str]
) -> Iterator[Query]:
    @cache
    def frequencies() -> dict[Node, int]:
        nodes = list(dict.fromkeys(node for query in queries for node in query.terms))
        return dict(zip(nodes, term_statistics(corpus, nodes)[:, DF].tolist(), strict=True))

    def query_df(nodes: list[Node]) -> np.ndarray:
        return np.array([frequencies()[node] for node in nodes], np.int64)

    fetched, row = Documents(corpus, np.concatenate([topic.documents for topic in judged]), stop), 0
    for query, topic in zip(queries, judged, strict=True):
        if len(topic.documents):
            query = query._replace(terms=_as_printed(method(Evidence(query.terms, topic, fetched, row, query_df))))
        yield query
        row += len(topic.documents)


def expanded(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: Method, stop: frozenset[str]
) -> list[Query]:
    """A query keeps its Boolean selection, and one with no documents to learn from stays as it is."""
    groups = groups_of(corpus, [len(topic.documents) for topic in judged])
    return [new for part in groups for new in _expanded_together(corpus, queries[part], judged[part], method, stop)]
