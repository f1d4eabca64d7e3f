"""Queries lose their costliest phrases or their commonest terms."""

from itertools import accumulate, compress

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import list_query_terms, term_statistics
from testbed.engine.options import OtherStatistics
from testbed.engine.score.query_terms import reach_threshold
from testbed.engine.statistics.counts import DF, seen_once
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


def drop_common_terms(
    corpus: Corpus, queries: list[Query], threshold: float, training: OtherStatistics | None
) -> list[Query]:
    """Keep the terms that a search with this threshold keeps."""
    nodes, query_terms = list_query_terms(queries)
    counts = seen_once(training.of_nodes(nodes)) if training else term_statistics(corpus, nodes)
    keep = reach_threshold(query_terms, counts.astype(np.float64, "C"), (training or corpus).collection.size, threshold)
    marks = np.split(keep, query_terms.starts[1:-1])
    return [
        query._replace(terms=dict(compress(query.terms.items(), own)))
        for query, own in zip(queries, marks, strict=False)
    ]
