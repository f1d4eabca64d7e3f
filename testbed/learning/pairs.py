"""A budget bounds what a query's phrases may cost."""

from itertools import accumulate

from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.query.tree import Node, Query


def limit_pairs(corpus: Corpus, queries: list[Query], budget: float) -> list[Query]:
    """Keep each query's cheapest pairs. A pair costs the df of its rarer word, as positions are read there."""
    words: list[Node] = list(dict.fromkeys(word for query in queries for pair in query.pairs for word in pair))
    df = dict(zip(words, term_statistics(corpus, words)[:, DF].tolist(), strict=True))

    def limit(query: Query) -> Query:
        costs = {pair: min(df[word] for word in pair) for pair in query.pairs}
        cheapest = sorted(costs, key=costs.__getitem__)
        spent = dict(zip(cheapest, accumulate(map(costs.__getitem__, cheapest)), strict=True))
        return query._replace(pairs=tuple(pair for pair in query.pairs if spent[pair] <= budget))

    return list(map(limit, queries))
