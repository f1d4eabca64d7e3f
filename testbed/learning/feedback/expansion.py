"""A method turns a batch's queries and their judged documents into new queries."""

from functools import partial
from itertools import chain

from testbed.engine.corpus import Corpus
from testbed.learning.batching import Fetch, split_topics
from testbed.learning.feedback.evidence import Evidence, Judged, Terms
from testbed.learning.term_dictionary import Stop, term_dictionary
from testbed.machine.world import world
from testbed.query.tree import Query

FeedbackMethod = partial[Terms]
_NEVER_COMMON = 20  # A term in this many documents is never too common. In a tiny collection a share says nothing.


def _round_weights(terms: Terms) -> Terms:
    """Sort by weight and round as a query is printed, so that a saved query gives the same run."""
    rounded = [(node, float(f"{weight:.6g}")) for node, weight in terms.items() if weight]
    return dict(sorted(rounded, key=lambda term: -term[1]))


def _expand_in_one_scan(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: FeedbackMethod, stop: Stop
) -> list[Terms]:
    """Return the new terms of this rank's own topics."""
    own, fetch = term_dictionary(corpus), Fetch(corpus, [topic.documents for topic in judged])
    most = max(method.keywords["common"] * own.documents, _NEVER_COMMON)
    eligible = own.content(stop) & (own.df <= most)
    words = [node for query in queries for node in query.terms if isinstance(node, str)]
    wanted, asked = eligible.copy(), own.columns_of(words)
    wanted[asked[asked >= 0]] = True
    dictionary, fetched = own.vectors(fetch, wanted, words)
    if dictionary is not own:
        eligible = dictionary.content(stop) & (dictionary.df <= most)
    topics = zip(queries[fetch.topics], judged[fetch.topics], fetch.rows, strict=True)
    with world().local_section():
        return [
            _round_weights(method(Evidence(query.terms, topic, fetched.rows(rows), dictionary, eligible)))
            if len(rows)
            else query.terms
            for query, topic, rows in topics
        ]


def expand_queries(
    corpus: Corpus, queries: list[Query], judged: list[Judged], method: FeedbackMethod, stop: Stop
) -> list[Query]:
    """Apply a feedback method. A query keeps its Boolean selection, and one with no documents stays as it is."""
    expanded: list[Terms] = []
    for part in split_topics(corpus, [topic.documents for topic in judged]):
        own = _expand_in_one_scan(corpus, queries[part], judged[part], method, stop)
        expanded += chain.from_iterable(world().allgather(own))
    # A selection may list a rank's own documents, so only the terms have travelled.
    return [query._replace(terms=terms) for query, terms in zip(queries, expanded, strict=True)]
