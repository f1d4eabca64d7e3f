"""The first half of a batch's work, which no parameter of the model affects: matching and counting."""

import numpy as np

from testbed.engine.arrays import Postings, by_document
from testbed.engine.corpus import Corpus
from testbed.engine.counting import local_counts
from testbed.engine.lists import Scope
from testbed.engine.matching import Matcher
from testbed.engine.query_weights import Members
from testbed.query.tree import Node, Query, is_one_word

_MOST_KEPT = 1 << 24  # postings that are kept from counting to scoring; others are matched again


class Matched:
    def __init__(self, corpus: Corpus, queries: list[Query], counts_only: bool) -> None:
        numbers: dict[Node, int] = {}
        self.members = Members(
            np.array([number for number, query in enumerate(queries) for _ in query.terms], np.int64),
            np.array([numbers.setdefault(node, len(numbers)) for query in queries for node in query.terms], np.int64),
            np.array([count for query in queries for count in query.terms.values()], np.float64),
        )
        self.nodes = list(numbers)
        selects = {number: query.select for number, query in enumerate(queries) if query.select is not None}
        self.matcher = matcher = Matcher(corpus, [*self.nodes, *selects.values()])
        self._counts_only = counts_only
        self._postings: dict[int, Postings] = {}
        self._occurrences: dict[int, np.ndarray] = {}
        self._room = _MOST_KEPT
        self.counts = local_counts(matcher, self.nodes, self._match)
        self.selections = {number: matcher.documents(node, matcher.everything) for number, node in selects.items()}

    def _match(self, number: int, node: Node) -> Postings:
        matcher = self.matcher
        if self._counts_only or is_one_word(node):
            postings = matcher.postings(node, matcher.everything)
            if self._counts_only and self._has_room(len(postings.documents)):
                self._postings[number] = Postings(postings.documents.copy(), postings.frequencies.astype(np.float32))
            return postings
        occurrences = matcher.starts(node, matcher.everything)
        if self._has_room(len(occurrences)):
            self._occurrences[number] = occurrences
        return by_document(occurrences)

    def _has_room(self, size: int) -> bool:
        fits = size <= self._room
        self._room -= size * fits
        return fits

    def is_kept(self, node: int) -> bool:
        return node in self._postings or node in self._occurrences

    def postings(self, node: int, scope: Scope) -> Postings:
        """With float32 frequencies."""
        if node not in self._postings:
            documents, frequencies = self.matcher.postings(self.nodes[node], scope)
            return Postings(documents, frequencies.astype(np.float32))
        kept = self._postings[node]
        return kept if scope == self.matcher.everything else kept.between(scope.low, scope.high)

    def occurrences(self, node: int, scope: Scope) -> np.ndarray:
        if node not in self._occurrences:
            return self.matcher.starts(self.nodes[node], scope)
        occurrences = self._occurrences[node]
        return occurrences[slice(*np.searchsorted(occurrences, [scope.low << 32, scope.high << 32]))]
