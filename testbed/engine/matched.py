"""The first half of a batch's work, which no parameter of the model affects: matching and counting."""

import numpy as np

from testbed.engine.arrays import Postings, by_document
from testbed.engine.corpus import Corpus
from testbed.engine.counting import local_counts
from testbed.engine.lists import Scope
from testbed.engine.matching import Matcher
from testbed.engine.query_weights import Members
from testbed.query.tree import Node, Query, is_one_word

_MOST_KEPT = 1 << 24  # This many postings are kept from counting to scoring. Others are matched again.
_NO_OCCURRENCES = np.zeros(0, np.int64)


class Matched:
    def __init__(self, corpus: Corpus, queries: list[Query], with_positions: bool) -> None:
        numbers: dict[Node, int] = {}
        self.members = Members(
            np.array([number for number, query in enumerate(queries) for _ in query.terms], np.int64),
            np.array([numbers.setdefault(node, len(numbers)) for query in queries for node in query.terms], np.int64),
            np.array([count for query in queries for count in query.terms.values()], np.float64),
        )
        self.nodes = list(numbers)
        selects = {number: query.select for number, query in enumerate(queries) if query.select is not None}
        self.matcher = matcher = Matcher(corpus, [*self.nodes, *selects.values()])
        self._with_positions, self._room = with_positions, _MOST_KEPT
        self._kept: dict[int, tuple[Postings, np.ndarray]] = {}
        packed = matcher.rows if corpus.as_built else {}
        rows = [packed.get(node, -1) if type(node) is str else -1 for node in self.nodes]
        self.rows = np.array(rows, np.int64)  # A plain word has its row of the matcher's entries, and any other -1.
        self.unpacked = {number for number, row in enumerate(rows) if row < 0} if -1 in rows else set()
        if with_positions:
            corpus.shard.verified(matcher.entries, positions=True)
        self.counts = local_counts(matcher, self.nodes, self._count)
        self.selections = {number: matcher.documents(node, matcher.everything) for number, node in selects.items()}

    def _match(self, node: Node, scope: Scope) -> tuple[Postings, np.ndarray]:
        if not self._with_positions:
            return self.matcher.postings(node, scope), _NO_OCCURRENCES
        occurrences = self.matcher.starts(node, scope)
        return by_document(occurrences), occurrences

    def _count(self, number: int, node: Node) -> Postings:
        matcher = self.matcher
        if self._with_positions and is_one_word(node) and matcher.most_occurrences(node) > self._room:
            return matcher.postings(node, matcher.everything)
        postings, occurrences = self._match(node, matcher.everything)
        if (size := len(postings.documents) + len(occurrences)) <= self._room:
            self._kept[number] = Postings(*map(np.copy, postings)), occurrences
            self._room -= size
        return postings

    def size_if_not_kept(self, node: int) -> int:
        return 0 if node in self._kept else self.matcher.most_occurrences(self.nodes[node])

    def arrays(self, node: int, scope: Scope) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a term's documents, its frequencies and, for positional scoring, its occurrences.

        They may go beyond the scope.
        """
        postings, occurrences = self._kept.get(node) or self._match(self.nodes[node], scope)
        return *postings, occurrences
