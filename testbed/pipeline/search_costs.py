"""The size of a search is estimated, so that a batch can be split before it takes too much memory."""

from testbed.engine.corpus import Corpus
from testbed.pipeline.batch import LISTED_PER_RESULT
from testbed.pipeline.stage import EVERY
from testbed.query.tree import Listed, Query, walk


def listed_counts(query: Query) -> list[int]:
    """Return the size of each list of documents that the query is restricted to."""
    return [] if query.select is None else [part.count for part in walk(query.select) if isinstance(part, Listed)]


def search_costs(corpus: Corpus, queries: list[Query], depth: int) -> int | list[int]:
    """Return the memory that a search takes for each query, or for all alike, measured in results."""
    most = min(depth, int(corpus.collection.size) + 1)
    if all(query.select is None for query in queries):
        return most
    lists = map(listed_counts, queries)
    return [min([most, *counts * (depth >= EVERY)]) + sum(counts) // LISTED_PER_RESULT for counts in lists]


def most_results(corpus: Corpus, queries: list[Query], depth: int) -> int:
    """Return the depth, or else the most results that any of the queries can have if that is fewer."""
    size = int(corpus.collection.size)
    return max(min(depth, max((min(listed_counts(query), default=size) for query in queries), default=0)), 1)
