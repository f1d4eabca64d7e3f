"""A query chooses its clusters by their representatives.

A representative gives each term the share of the cluster's documents that hold it. Like any weight here it is
counted at run time, so it serves every analysis and every kind of query node, and follows deletions.
"""

from collections.abc import Iterator

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.matcher import Matcher
from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.learning.idf import logarithms
from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.query.tree import Listed, Node, Query
from testbed.strings import offsets_of

_QUERIES_AT_ONCE = 16


@kernel
def _tally(documents: np.ndarray, starts: np.ndarray, clusters: np.ndarray, counts: np.ndarray) -> None:
    for document in documents:
        for membership in range(starts[document], starts[document + 1]):
            counts[clusters[membership]] += 1


class Representatives:
    def __init__(self, corpus: Corpus, members: list[np.ndarray]) -> None:
        """`members` are each cluster's documents on this rank, as its shard numbers them."""
        self._corpus, self._sizes = corpus, world().sum(np.array(list(map(len, members))))
        self._local = members
        documents = np.concatenate(self._local)
        # This rank's document d is in the clusters _clusters[_starts[d]:_starts[d + 1]].
        self._starts = offsets_of(np.bincount(documents, minlength=corpus.shard.size))
        clusters = np.repeat(np.arange(len(members)), list(map(len, self._local)))
        self._clusters = clusters[np.argsort(documents, kind="stable")]

    def _term_scores(self, nodes: list[Node]) -> dict[Node, np.ndarray]:
        """Give each term ln(1 + p / (df / N)) for each cluster, where p is the share of members that hold it."""
        corpus, counts = self._corpus, np.zeros((len(nodes), len(self._sizes)), np.int64)
        with world().local_section():
            matcher = Matcher(corpus, nodes)
            for node, row in zip(nodes, counts, strict=True):
                _tally(matcher.documents(node, matcher.everything), self._starts, self._clusters, row)
        usual = np.maximum(term_statistics(corpus, nodes)[:, DF, None], 1) / max(corpus.collection.size, 1)
        lifts = world().sum(counts) / (self._sizes + 1) / usual
        return dict(zip(nodes, logarithms(1 + lifts.ravel()).reshape(lifts.shape), strict=True))

    def best_members(self, queries: list[Query], top: int) -> Iterator[Listed]:
        """Yield the members of each query's best clusters, by its likelihood in a mix of cluster and collection."""
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = queries[first : first + _QUERIES_AT_ONCE]
            by_term = self._term_scores(list(dict.fromkeys(node for query in batch for node in query.terms)))
            for query in batch:
                scores = sum(
                    (weight * by_term[node] for node, weight in query.terms.items()), np.zeros(len(self._sizes))
                )
                best = np.argsort(-scores, kind="stable")[:top]
                best = best[scores[best] > 0]
                yield Listed((), tuple(self._local[number] for number in best), int(self._sizes[best].sum()))
