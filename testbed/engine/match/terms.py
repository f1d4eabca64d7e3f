"""The first half of a batch's work, which no parameter of the model affects: matching and counting."""

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.adjacency import NO_MATCHES, is_adjacency, match_adjacencies
from testbed.engine.match.arrays import Postings, by_document
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.engine.score.query_terms import QueryTerms
from testbed.engine.statistics.counts import all_reduce_counts, counts_of, word_counts
from testbed.machine.world import world
from testbed.query.tree import Node, Query, is_one_word

_MOST_KEPT = 1 << 24  # This many postings are kept from counting to scoring. Others are matched again.
_NO_OCCURRENCES = np.zeros(0, np.int64)


class MatchedTerms:
    """The distinct terms of a batch, which are its `nodes`, with this rank's counts of each.

    Each node has a source. From zero up, it is the row of a plain word in the matcher's cursors. From -2 down, it
    counts through the adjacencies. The rest have -1, and are the `others`.
    """

    def __init__(
        self, corpus: Corpus, queries: list[Query], with_positions: bool, most_kept: int | None = None
    ) -> None:
        numbers: dict[Node, int] = {}
        self.members = QueryTerms(
            np.array([number for number, query in enumerate(queries) for _ in query.terms], np.int64),
            np.array([numbers.setdefault(node, len(numbers)) for query in queries for node in query.terms], np.int64),
            np.array([count for query in queries for count in query.terms.values()], np.float64),
        )
        self.nodes = list(numbers)
        selects = {number: query.select for number, query in enumerate(queries) if query.select is not None}
        self.matcher = matcher = Matcher(corpus, [*self.nodes, *selects.values()])
        self._with_positions, self._room = with_positions, _MOST_KEPT if most_kept is None else most_kept
        self._kept: dict[int, tuple[Postings, np.ndarray]] = {}
        self.adjacencies, self.others = NO_MATCHES, set[int]()
        if with_positions:
            corpus.shard.verified(matcher.cursors, positions=True)
        if corpus.as_built and matcher.only_words:  # The matcher's rows are then these very words.
            self.sources, self.counts = np.arange(len(self.nodes)), word_counts(matcher)[: len(self.nodes)]
        else:
            self._match_operators()
        self.selections = {number: matcher.documents(node, matcher.everything) for number, node in selects.items()}

    def _match_operators(self) -> None:
        matcher, nodes, as_built = self.matcher, self.nodes, self.matcher.corpus.as_built
        rows = [matcher.rows[node] if as_built and type(node) is str else -1 for node in nodes]
        self.sources, self.counts = np.array(rows, np.int64), np.zeros((len(nodes), 3), np.int64)
        self.counts[self.sources >= 0] = word_counts(matcher)[self.sources[self.sources >= 0]]
        if adjacent := [number for number, node in enumerate(nodes) if as_built and is_adjacency(node)]:
            found = match_adjacencies(matcher, [nodes[number] for number in adjacent], self._with_positions, self._room)
            self.adjacencies, self.counts[adjacent] = found, found.counts
            self.sources[adjacent] = np.where(found.is_kept, -2 - np.arange(len(adjacent)), -1)
            self._room = max(self._room - int(found.offsets[-1].sum()), 0)
        self.others = set(np.flatnonzero(self.sources == -1).tolist())
        for number in sorted(self.others.difference(adjacent)):
            self.counts[number] = counts_of(self._match_and_keep(number), matcher.corpus.shard.live)

    def _match(self, node: Node, scope: DocRange) -> tuple[Postings, np.ndarray]:
        if not self._with_positions:
            return self.matcher.postings(node, scope), _NO_OCCURRENCES
        occurrences = self.matcher.starts(node, scope)
        return by_document(occurrences), occurrences

    def _match_and_keep(self, number: int) -> Postings:
        matcher, node = self.matcher, self.nodes[number]
        if self._with_positions and is_one_word(node) and matcher.most_occurrences(node) > self._room:
            return matcher.postings(node, matcher.everything)
        postings, occurrences = self._match(node, matcher.everything)
        if (size := len(postings.documents) + len(occurrences)) <= self._room:
            self._kept[number] = Postings(*map(np.copy, postings)), occurrences
            self._room -= size
        return postings

    def size_if_not_kept(self, node: int) -> int:
        return 0 if node in self._kept else self.matcher.most_occurrences(self.nodes[node])

    def arrays(self, node: int, scope: DocRange) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a term's documents, its frequencies and, for positional scoring, its occurrences.

        They may go beyond the scope.
        """
        if (number := -2 - self.sources[node]) >= 0:
            found = self.adjacencies
            postings, occurrences = map(slice, *found.offsets[number : number + 2].tolist())
            return found.documents[postings], found.frequencies[postings], found.occurrences[occurrences]
        (documents, frequencies), starts = self._kept.get(node) or self._match(self.nodes[node], scope)
        return documents, frequencies, starts


def term_statistics(corpus: Corpus, nodes: list[Node]) -> np.ndarray:
    """Return a (cf, df, max tf) row for each of these distinct nodes, over all ranks."""
    with world().local_section():
        counts = MatchedTerms(corpus, [Query(dict.fromkeys(nodes, 1.0))], False, 0).counts
    return all_reduce_counts(counts)
