"""Standing queries search one small collection after another, and each query has a threshold.

They are kept as arrays, and a collection is searched only for the terms whose words it has. So a lone document costs
little, however many terms the queries have. Plain counts are scored from lists that all the queries share, and anything
else by the scorer of any search.
"""

from functools import cached_property

import numpy as np

from testbed.engine.batch import check_sums
from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import MatchedTerms, list_query_terms
from testbed.engine.match.word_stream import WordStream
from testbed.engine.options import OtherStatistics, Scoring
from testbed.engine.ranking import Tops
from testbed.engine.score.method import ScoringMethod, scoring_method
from testbed.engine.score.query_plan import Plan
from testbed.engine.score.query_terms import QueryTerms, weigh_query_terms
from testbed.engine.score.shared_lists import SharedLists, can_share_lists
from testbed.engine.statistics.counts import seen_once
from testbed.query.tree import InField, InLead, Node, Phrase, Query, SameUnit, Window, plain
from testbed.storage.strings import bisect
from testbed.strings import Strings, offsets_of, strings_of_words

_MOST_RESULTS = 1 << 21  # The queries share room for this many at first.
_DEEPER = 16
_Matches = tuple[np.ndarray, ...]


def _needed_words(node: Node) -> tuple[str, str]:
    """Return two words that a document must have for the node to match. An empty one asks for nothing."""
    if isinstance(node, str):
        return node, node
    if isinstance(node, Phrase | Window | SameUnit | InField | InLead):
        return _needed_words(node.parts[0])[0], _needed_words(node.parts[-1])[1]
    return "", ""


class StandingQueries:
    """One rank searches with these queries by itself, using the term statistics of another collection."""

    def __init__(self, queries: list[Query], thresholds: np.ndarray, statistics: OtherStatistics) -> None:
        nodes, self._query_terms = list_query_terms(queries)
        self.nodes = list(map(plain, nodes))
        self._thresholds = thresholds
        self._weighted: QueryTerms | None = None
        self._statistics = seen_once(statistics.of_nodes(self.nodes)).astype(np.float64, "C")
        self._shared: SharedLists | None = None

    @cached_property
    def _stream(self) -> WordStream:
        return WordStream(self.nodes)

    def needs_index(self, scoring: Scoring) -> bool:
        """Return whether the documents must be inverted. Otherwise a corpus of `uninverted` text will do."""
        return not can_share_lists(scoring) or self._stream.needs_index

    @cached_property
    def _needs(self) -> tuple[Strings, np.ndarray]:
        """These are some words, and the numbers of the two that each node needs."""
        numbers = {"": 0}
        needs = [numbers.setdefault(word, len(numbers)) for node in self.nodes for word in _needed_words(node)]
        return strings_of_words(list(numbers)), np.array(needs, np.int64).reshape(-1, 2).T.copy()

    def _present(self, corpus: Corpus) -> np.ndarray:
        words, needs = self._needs
        has_word = np.arange(words.size) == 0
        for listed in corpus.term_lists:
            has_word |= bisect(listed.terms, words)[1]
        return has_word[needs[0]] & has_word[needs[1]]

    def _terms(self, corpus: Corpus, method: ScoringMethod, weighted: QueryTerms) -> tuple[np.ndarray, QueryTerms]:
        """Return the nodes that can change a score, and the queries with those alone."""
        starts, nodes, weights = weighted
        if method.is_joint or "addend" in method.bound.model.parts:  # An absent term counts in these too.
            return np.arange(len(self.nodes)), weighted
        present = self._present(corpus)
        kept, renumbered = np.flatnonzero(present.take(nodes)), np.cumsum(present) - 1
        query_terms = QueryTerms(np.searchsorted(kept, starts), renumbered.take(nodes.take(kept)), weights.take(kept))
        return np.flatnonzero(present), query_terms

    def _search_shared(self, corpus: Corpus, method: ScoringMethod, weighted: QueryTerms) -> list[_Matches]:
        if self._shared is None:
            self._shared = SharedLists(weighted, self.nodes, self._statistics, self._thresholds)
        return [found for block in self._stream.blocks(corpus) for found in self._shared.score(method, *block)]

    def _search_each(
        self, corpus: Corpus, scoring: Scoring, method: ScoringMethod, weighted: QueryTerms
    ) -> list[_Matches]:
        numbers, query_terms = self._terms(corpus, method, weighted)
        nodes = list(map(self.nodes.__getitem__, numbers.tolist()))
        matched = MatchedTerms(corpus, (nodes, query_terms), scoring.needs_positions)
        statistics, waiting, found = self._statistics[numbers], np.arange(len(self._thresholds)), list[_Matches]()
        k = min(_MOST_RESULTS // len(waiting) + 1, corpus.shard.size + 1)
        while len(waiting):
            tops = Tops(len(waiting), k)
            tops.keep_above(self._thresholds[waiting])
            Plan(matched, query_terms, statistics, method).score(tops, {})
            offsets, scores, documents, _ = tops.ranking(corpus.shard)
            check_sums(tops.are_finite, method.bound.model)
            sizes = np.diff(offsets)
            is_whole = np.repeat(sizes < k, sizes)
            found.append((np.repeat(waiting, sizes)[is_whole], documents[is_whole], scores[is_whole]))
            # A query that filled its room may have more results, so it runs again with more room.
            waiting, query_terms, k = (
                waiting[sizes == k],
                _select(query_terms, sizes == k),
                min(_DEEPER * k, corpus.shard.size + 1),
            )
        return found

    def search(self, corpus: Corpus, scoring: Scoring) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the query, the document and the score of every result above its query's threshold."""
        method = scoring_method(corpus, scoring, scoring.model)
        if self._weighted is None:
            self._weighted = weigh_query_terms(self._query_terms, self.nodes, self._statistics, method.bound, None)
        if corpus.shard.has_positions and can_share_lists(scoring):
            found = self._search_shared(corpus, method, self._weighted)
        else:
            found = self._search_each(corpus, scoring, method, self._weighted)
        queries, documents, scores = map(np.concatenate, zip(*found, strict=True))
        check_sums(bool(np.isfinite(scores).all()), method.bound.model)
        return queries, documents, scores


def _select(query_terms: QueryTerms, queries: np.ndarray) -> QueryTerms:
    sizes = np.diff(query_terms.starts)
    kept = np.repeat(queries, sizes)
    return QueryTerms(offsets_of(sizes[queries]), query_terms.nodes[kept], query_terms.weights[kept])
