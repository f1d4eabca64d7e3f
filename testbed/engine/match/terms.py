"""A batch's terms are matched and counted. No parameter of the model affects this half of the work."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.adjacency import Adjacencies, AdjacencyLists
from testbed.engine.match.arrays import NO_OCCURRENCES, Postings, by_document
from testbed.engine.match.checks import check_operators, check_positions
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.engine.score.query_terms import QueryTerms
from testbed.engine.statistics.counts import all_reduce_counts, counts_of, word_counts
from testbed.machine.world import world
from testbed.query.tree import Node, Query, are_plain_words, is_one_word, required_and_excluded

_MOST_KEPT = 1 << 24  # This many postings are kept from counting to scoring. Others are matched again.


class Conjunction(NamedTuple):
    """It selects the documents that have the first `required` of these nodes, and none of the rest."""

    nodes: np.ndarray
    required: int


Selections = dict[int, np.ndarray | Conjunction]  # A query's number gives the documents that it may rank.


def list_query_terms(queries: list[Query]) -> tuple[list[Node], QueryTerms]:
    """Return the queries' distinct terms, and the queries with numbers for them."""
    listed: list[Node]
    weights: list[float]
    starts, listed, weights = [0], [], []
    for terms, _, _ in queries:
        listed += terms
        weights += terms.values()
        starts.append(len(listed))
    if len(queries) == 1:  # One query has no term twice.
        nodes = np.arange(len(listed))
    else:
        numbers: dict[Node, int] = {}
        nodes = np.array([numbers.setdefault(node, len(numbers)) for node in listed], np.int64)
        listed = list(numbers)
    return listed, QueryTerms(np.array(starts), nodes, np.array(weights, np.float64))


class MatchedTerms:
    """It holds a batch's distinct terms as `nodes`, with this rank's counts of each. All ranks make it.

    Each node has a source. From zero up, it is the row of a plain word in the cursors. From -2 down, it counts through
    the adjacencies. The rest have -1, and are the `others`.
    """

    def __init__(
        self,
        corpus: Corpus,
        queries: list[Query] | tuple[list[Node], QueryTerms],
        with_positions: bool,
        most_kept: int | None = None,
    ) -> None:
        """Queries that come from `list_query_terms` are not checked, and a field that is absent has no match."""
        self.corpus, self._with_positions, self._is_checked = corpus, with_positions, False
        self._selects: dict[int, Node] = {}
        if isinstance(queries, list):
            for number, (_, _, select) in enumerate(queries):
                if select is not None:
                    self._selects[number] = select
            queries, self._is_checked = list_query_terms(queries), True
        self.nodes, self.query_terms = queries
        self.adjacencies: AdjacencyLists | None = None
        self.others: set[int] = set()
        self.selections: Selections = {}
        self._kept: dict[int, tuple[Postings, np.ndarray]] = {}
        if corpus.as_built and self._selects:
            self._note_conjunctions()
        are_conjunctions = self._selects.keys() == self.selections.keys()
        if corpus.as_built and are_conjunctions and are_plain_words(self.nodes):
            with world().local_section():
                self.sources, self.counts = np.arange(len(self.nodes)), self._open_words(self.nodes)
        else:
            self._room = _MOST_KEPT if most_kept is None else most_kept
            self._match_operators()

    def _note_conjunctions(self) -> None:
        """Leave to the scorer each selection that is a conjunction of words. Those words become nodes."""
        numbers = {node: number for number, node in enumerate(self.nodes) if type(node) is str}
        for query, select in self._selects.items():
            required, excluded = required_and_excluded(select) or ([], [])
            if required:
                for word in required + excluded:
                    if word not in numbers:
                        numbers[word] = len(self.nodes)
                        self.nodes.append(word)
                nodes = np.array([numbers[word] for word in required + excluded], np.int32)
                self.selections[query] = Conjunction(nodes, len(required))

    def _open_words(self, words: list) -> np.ndarray:
        """Look the words up, and return their counts."""
        shard = self.corpus.shard
        self.cursors = shard.cursors(words, self._with_positions)
        return word_counts(shard, self.cursors)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.corpus, [*self.nodes, *self._selects.values()])

    def _match_operators(self) -> None:
        check_positions(self.corpus, [*self.nodes, *self._selects.values()])
        rows: dict[str, int] = {}
        sources, adjacencies = [], Adjacencies(rows)
        for number, node in enumerate(self.nodes):
            if self.corpus.as_built and type(node) is str:
                sources.append(rows.setdefault(node, len(rows)))
            elif self.corpus.as_built and adjacencies.add(node):
                sources.append(-1 - len(adjacencies.terms))
            else:
                sources.append(-1)
                self.others.add(number)
        if self._is_checked and (self.others or self._selects):
            check_operators(
                self.corpus, [*(self.nodes[number] for number in sorted(self.others)), *self._selects.values()]
            )
        with world().local_section():
            counts, self.sources = self._open_words(list(rows)), np.array(sources, np.int64)
            uncounted, matched_counts = sorted(self.others), counts[:0]
            if adjacencies.terms:
                self.adjacencies = found = adjacencies.match(
                    self.corpus, self.cursors, self._with_positions, self._room
                )
                self._room, matched_counts = max(self._room - int(found.places[:, 2:].sum()), 0), found.counts
            # A negative source counts from the end of this table.
            self.counts = np.concatenate([counts, matched_counts[::-1], [(0, 0, 0)]])[self.sources]
            if self.adjacencies and not self.adjacencies.is_kept.all():
                unkept = np.flatnonzero(self.sources < -1)[~self.adjacencies.is_kept]
                self.sources[unkept] = -1
                self.others.update(unkept.tolist())
            for number in uncounted:
                self.counts[number] = counts_of(self._match_and_keep(number), self.corpus.shard)
            for query in self._selects.keys() - self.selections.keys():
                self.list_selected(query)

    def list_selected(self, query: int) -> np.ndarray:
        """Return the documents that one of the queries selects, and keep them. This needs no other rank."""
        if not isinstance(documents := self.selections.get(query), np.ndarray):
            documents = self.selections[query] = self.matcher.documents(self._selects[query], self.matcher.everything)
        return documents

    def _match(self, node: Node, scope: DocRange) -> tuple[Postings, np.ndarray]:
        if not self._with_positions:
            return self.matcher.postings(node, scope), NO_OCCURRENCES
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
        if (found := self.adjacencies) and (number := -2 - self.sources[node]) >= 0:
            first, start, size, count = found.places[number].tolist()
            postings, occurrences = slice(first, first + size), slice(start, start + count)
            return found.documents[postings], found.frequencies[postings], found.occurrences[occurrences]
        (documents, frequencies), starts = self._kept.get(node) or self._match(self.nodes[node], scope)
        return documents, frequencies, starts


def term_statistics(corpus: Corpus, nodes: list[Node]) -> np.ndarray:
    """Return a (cf, df, max tf) row for each of these distinct nodes, over all ranks."""
    counts = MatchedTerms(corpus, [Query(dict.fromkeys(nodes, 1.0))], False, 0).counts
    return all_reduce_counts(counts, corpus.shard)
