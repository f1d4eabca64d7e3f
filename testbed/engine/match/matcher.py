"""The matcher evaluates query nodes on one rank's documents. It matches deleted ones too, which callers drop."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.arrays import (
    Postings,
    among,
    by_document,
    first_of_each,
    in_at_least,
    union_postings,
    without,
)
from testbed.engine.match.list_reader import DocRange, Word
from testbed.engine.match.spans import NO_SPANS, Spans, phrase, same_unit, union, window
from testbed.query.tree import (
    AtLeast,
    InField,
    InLead,
    Listed,
    Node,
    Not,
    Phrase,
    SameUnit,
    Synonyms,
    Truncation,
    Window,
    walk,
)
from testbed.storage.postings import PostingCursor

AFTER_ANY_TEXT = b"\xff"


class Matcher:
    def __init__(self, corpus: Corpus, nodes: Sequence[Node]) -> None:
        """Look up the words of all these nodes at once."""
        self.corpus = corpus
        self.everything = DocRange(0, corpus.shard.size)
        words = [node for node in nodes if type(node) is str]
        parts = [part for node in nodes if type(node) is not str for part in walk(node)]
        words += (part for part in parts if isinstance(part, str))
        self.rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        prefixes = dict.fromkeys(part.prefix for part in parts if isinstance(part, Truncation))
        if corpus.as_built:
            self.cursors = corpus.shard.cursors(list(self.rows))
        else:
            terms = [term.encode("utf-8", "replace") for term in self.rows]
            self.cursors = np.empty((0, len(corpus.shard.segments)), PostingCursor.dtype)
            self._words = corpus.words_between(terms, [term + b"\0" for term in terms])
        if prefixes:
            starts = list(map(str.encode, prefixes))
            expansions = corpus.words_between(starts, [start + AFTER_ANY_TEXT for start in starts])
            self._expansions = dict(zip(prefixes, expansions, strict=True))

    @cached_property
    def _words(self) -> list[Word]:
        return list(map(Word, self.cursors, self.cursors["df"].sum(1).tolist(), self.cursors["cf"].sum(1).tolist()))

    def size(self, node: Node) -> int:
        """Estimate how many of this rank's documents the node has."""
        if isinstance(node, str):
            return self._words[self.rows[node]].df
        sizes = [self.size(part) for part in node.parts]
        match node:
            case Truncation():
                return self._expansions[node.prefix].df + sum(sizes)
            case Not():
                return self.corpus.shard.size + 1
            case Listed():
                return sum(map(len, node.groups))
            case Synonyms() | AtLeast(count=1):
                return sum(sizes)
        return min(sizes, default=0)

    def most_occurrences(self, node: Node) -> int:
        if isinstance(node, str):
            return self._words[self.rows[node]].cf
        expansion = self._expansions[node.prefix].cf if isinstance(node, Truncation) else 0
        counts = list(map(self.most_occurrences, node.parts))
        return min(counts) if isinstance(node, Phrase) else expansion + sum(counts)

    def postings(self, node: Node, scope: DocRange) -> Postings:
        """A match counts once for each place where it starts."""
        if isinstance(node, str):
            return self.corpus.reader.postings(self._words[self.rows[node]], scope)
        if isinstance(node, Truncation | Synonyms) and all(isinstance(part, str) for part in node.parts):
            # Different terms never share a position, so their frequencies simply add.
            lists = [self.corpus.reader.postings(word, scope) for word in self._words_of(node)]
            return (
                lists[0]
                if len(lists) == 1
                else union_postings(Postings(*map(np.concatenate, zip(*lists, strict=True))))
            )
        return by_document(self.starts(node, scope))

    def _words_of(self, node: Truncation | Synonyms) -> list[Word]:
        words = [self._words[self.rows[str(part)]] for part in dict.fromkeys(node.parts)]
        return [*words, self._expansions[node.prefix]] if isinstance(node, Truncation) else words

    def starts(self, node: Node, scope: DocRange) -> np.ndarray:
        """Return the occurrences at which the node's matches start."""
        spans = self.spans(node, scope)
        return spans.starts if spans.even else spans.starts[first_of_each(spans.starts)]

    def documents(self, node: Node, scope: DocRange) -> np.ndarray:
        match node:
            case AtLeast() if node.count == len(node.parts):
                for part in sorted(node.parts, key=self.size):
                    scope = scope._replace(only=self.documents(part, scope))
                return self._all_in(scope)
            case AtLeast():
                return in_at_least(node.count, [self.documents(part, scope) for part in node.parts])
            case Not():
                return without(self._all_in(scope), self.documents(node.parts[0], scope))
            case Listed():
                found = np.sort(np.concatenate([np.zeros(0, np.int32), *node.groups]))
                found = found[first_of_each(found) & (scope.low <= found) & (found < scope.high)].astype(np.int32)
                return found if scope.only is None else found[among(found, scope.only)]
        return self.postings(node, scope).documents

    @staticmethod
    def _all_in(scope: DocRange) -> np.ndarray:
        return np.arange(scope.low, scope.high, dtype=np.int32) if scope.only is None else scope.only

    def _word_spans(self, word: Word, scope: DocRange) -> Spans:
        self.corpus.shard.verify_lists(word.cursors, positions=True)
        occurrences = self.corpus.reader.occurrences(word, scope)
        return Spans(occurrences, occurrences, True)

    def spans(self, node: Node, scope: DocRange) -> Spans:
        layout = self.corpus.layout
        match node:
            case str():
                return self._word_spans(self._words[self.rows[node]], scope)
            case Truncation():
                return union([self._word_spans(word, scope) for word in self._words_of(node)])
            case Synonyms():
                return union([self.spans(part, scope) for part in node.parts])
            case Phrase():
                return phrase(self._together(node.parts, scope))
            case Window():
                first, second = self._together(node.parts, scope)
                return window(first, second, node.width, node.ordered, layout.field_spans)
            case SameUnit():
                return same_unit(self._together(node.parts, scope), layout.boundaries(node.unit))
            case InField() if node.field in layout.field_names:
                spans = self.spans(node.parts[0], scope)
                return spans.where(layout.fields(spans.starts) == layout.field_names.index(node.field))
            case InLead():
                spans = self.spans(node.parts[0], scope)
                return spans.where(layout.boundaries("paragraph").units(spans.starts, True) == 0)
            case AtLeast():
                return self._locate(node, scope)[0]
        return NO_SPANS

    def _locate(self, node: Node, scope: DocRange) -> tuple[Spans, np.ndarray]:
        """Return a node's spans and documents. A Boolean node has its parts' spans, in the documents it selects."""
        if isinstance(node, Not | Listed):
            return NO_SPANS, self.documents(node, scope)
        if not isinstance(node, AtLeast):
            spans = self.spans(node, scope)
            return spans, by_document(spans.starts).documents
        parts = [self._locate(part, scope) for part in node.parts]
        spans, documents = union([spans for spans, _ in parts]), in_at_least(node.count, [held for _, held in parts])
        return spans.where(among(spans.starts >> 32, documents)), documents

    def _together(self, parts: tuple[Node, ...], scope: DocRange) -> list[Spans]:
        """Return each part's spans, at least in the documents that have them all. Rarer parts narrow the search."""
        order = sorted(dict.fromkeys(parts), key=self.size)
        if len(order) > 1 and isinstance(order[0], str):  # A word's documents cost far less than its positions.
            scope = scope._replace(only=self.documents(order[0], scope))
            order.append(order.pop(0))
        found = {}
        for part in order:
            found[part] = self.spans(part, scope)
            if len(found) < len(order):
                scope = scope._replace(only=by_document(found[part].starts).documents)
        return [found[part] for part in parts]
