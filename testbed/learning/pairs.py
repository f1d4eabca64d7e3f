"""A bound on what a query's phrases may cost."""

from itertools import accumulate

from testbed.engine.corpus import Corpus
from testbed.engine.counting import DF, term_statistics
from testbed.query.tree import Node, Query


def within_budget(corpus: Corpus, queries: list[Query], budget: int) -> list[Query]:
    """A pair costs the df of its rarer word, in whose documents positions are read. The cheapest pairs are kept."""
    words: list[Node] = list(dict.fromkeys(word for query in queries for pair in query.pairs for word in pair))
    df = dict(zip(words, term_statistics(corpus, words)[:, DF].tolist(), strict=True))

    def thinned(query: Query) -> Query:
        costs = {pair: min(df[word] for word in pair) for pair in query.pairs}
        cheapest = sorted(costs, key=costs.__getitem__)
        spent = dict(zip(cheapest, accumulate(map(costs.__getitem__, cheapest)), strict=True))
        return query._replace(pairs=tuple(pair for pair in query.pairs if spent[pair] <= budget))

    return list(map(thinned, queries))
