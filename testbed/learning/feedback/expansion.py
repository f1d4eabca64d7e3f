"""A method turns a batch's queries and their judged documents into new queries."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.learning.batching import split_topics
from testbed.learning.feedback.evidence import Evidence, Judged, Terms
from testbed.learning.term_dictionary import Stop, term_dictionary
from testbed.query.tree import Query

Method = partial[Terms]
_NEVER_COMMON = 20  # A term in this many documents is never too common. In a tiny collection a share says nothing.


def _round_weights(terms: Terms) -> Terms:
    """Sort by weight and round as a query is printed, so that a saved query gives the same run."""
    rounded = [(node, float(f"{weight:.6g}")) for node, weight in terms.items() if weight]
    return dict(sorted(rounded, key=lambda term: -term[1]))


def _expand_in_one_sweep(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: Method, stop: Stop
) -> Iterator[Query]:
    dictionary = term_dictionary(corpus)
    most = max(method.keywords["common"] * dictionary.documents, _NEVER_COMMON)
    eligible = dictionary.content(stop) & (dictionary.df <= most)
    wanted = eligible.copy()
    asked = dictionary.columns_of([node for query in queries for node in query.terms if isinstance(node, str)])
    wanted[asked[asked >= 0]] = True
    fetched, rows = dictionary.vectors(np.concatenate([topic.documents for topic in judged]), wanted)
    ends = np.cumsum([len(topic.documents) for topic in judged])
    for query, topic, own_rows in zip(queries, judged, np.split(rows, ends[:-1]), strict=True):
        if len(own_rows):
            evidence = Evidence(query.terms, topic, fetched.rows(own_rows), dictionary, eligible)
            query = query._replace(terms=_round_weights(method(evidence)))
        yield query


def expand_queries(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: Method, stop: Stop
) -> list[Query]:
    """Apply a feedback method. A query keeps its Boolean selection, and one with no documents stays as it is."""
    parts = split_topics(corpus, [topic.documents for topic in judged])
    return [new for part in parts for new in _expand_in_one_sweep(corpus, queries[part], judged[part], method, stop)]
