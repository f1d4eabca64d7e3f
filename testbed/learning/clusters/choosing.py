"""Matching queries against clusters' representatives.

A representative gives each term the share of the cluster's documents that hold it. Like any weight here it is
counted at run time, so it serves every analysis and every kind of query node, and follows deletions.
"""

from collections.abc import Iterator

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.counting import DF, term_statistics
from testbed.engine.matching import Matcher
from testbed.learning.vocabulary import logarithms
from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.query.tree import Query
from testbed.storage.strings import offsets_of

_QUERIES_AT_ONCE = 16


@kernel
def _tally(documents: np.ndarray, starts: np.ndarray, clusters: np.ndarray, counts: np.ndarray) -> None:
    for document in documents:
        for membership in range(starts[document], starts[document + 1]):
            counts[clusters[membership]] += 1


def best_clusters(corpus: Corpus, queries: list[Query], members: list[np.ndarray], top: int) -> Iterator[list[int]]:
    """For each query, the clusters in which it is likeliest, under an even mix of the cluster and the collection."""
    shard, sizes = corpus.shard, np.array(list(map(len, members)))
    documents, clusters = np.concatenate(members) - shard.first, np.repeat(np.arange(len(members)), sizes)
    here = np.flatnonzero((documents >= 0) & (documents < shard.size))
    starts = offsets_of(np.bincount(documents[here], minlength=shard.size))
    clusters = clusters[here[np.argsort(documents[here], kind="stable")]]
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = queries[first : first + _QUERIES_AT_ONCE]
        nodes = list(dict.fromkeys(node for query in batch for node in query.terms))
        counts = np.zeros((len(nodes), len(members)), np.int64)
        with world().alone():
            matcher = Matcher(corpus, nodes)
            for node, row in zip(nodes, counts, strict=True):
                _tally(matcher.documents(node, matcher.everything), starts, clusters, row)
        usual = np.maximum(term_statistics(corpus, nodes)[:, DF, None], 1) / max(corpus.collection.size, 1)
        lifts = world().sum(counts) / (sizes + 1) / usual
        evidence = dict(zip(nodes, logarithms(1 + lifts.ravel()).reshape(lifts.shape), strict=True))
        for query in batch:
            scores = sum((weight * evidence[node] for node, weight in query.terms.items()), np.zeros(len(members)))
            best = np.argsort(-scores, kind="stable")[:top]
            yield best[scores[best] > 0].tolist()
