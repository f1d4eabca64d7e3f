"""A thesaurus adds terms to a query: both to what the model weighs, and to what a Boolean query selects."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from testbed.query.analyzer import Analyzer, bare_terms
from testbed.query.lexer import Token, tokens_of
from testbed.query.thesaurus import Entry, Thesaurus, Walk, check_added
from testbed.query.tree import AtLeast, InField, Node, Not, Phrase, Query, Synonyms, Truncation, add_weights, phrase_of


def _is_bare(token: Token) -> bool:
    return token.kind == "text" and "*" not in token.text and not token.text.startswith("=")


def _in_field(node: Node, field: str | None) -> Node:
    return InField((node,), field) if field else node


def _field_and_node(node: Node) -> tuple[str | None, Node]:
    return (node.field, node.parts[0]) if isinstance(node, InField) else (None, node)


class Expansion:
    """It expands one query. The query's tree has lost the words' order and quotes, so those come from the text."""

    def __init__(self, thesaurus: Thesaurus, walk: Walk, analyzer: Analyzer, text: str, syntax: bool) -> None:
        self._thesaurus, self._walk, self._analyzer = thesaurus, walk, analyzer
        self._added: set[Entry] = set()
        self._entries: dict[Node, Entry] = {}  # These words and phrases may be expanded.
        # These entries were typed as several bare words.
        self._runs: Counter[tuple[tuple[Node, ...], Entry]] = Counter()
        if syntax:
            tokens = tokens_of(text)
            text = " ".join(token.text if _is_bare(token) else "," for token in tokens)
            for token in tokens:
                if _is_bare(token) or token.text.startswith('"'):
                    self._allow_phrase(tuple(analyzer.analyse([token.text]).terms))
        self._find_entries(text)

    def _allow_phrase(self, entry: Entry) -> None:
        if len(entry) > 1:
            self._entries[Phrase(entry)] = entry

    def _find_entries(self, text: str) -> None:
        """Note the entries in the text. The longest wins, so "hot dog" does not bring in the relatives of "dog"."""
        analysed = self._analyzer.analyse([text])
        terms, breaks = analysed.terms, analysed.breaks
        start = 0
        while start < len(terms):
            end = start + 1
            while end < min(start + self._thesaurus.longest, len(terms)) and not breaks[end]:
                end += 1
            while end > start + 1 and tuple(terms[start:end]) not in self._thesaurus.labels:
                end -= 1
            if end == start + 1:
                self._entries[terms[start]] = (terms[start],)
            elif words := tuple(node for node, weight in bare_terms(analysed, start, end) if weight == 1):
                self._runs[words, tuple(terms[start:end])] += 1
            start = end

    def _find_relatives(self, entry: Entry, negated: bool) -> dict[Node, float]:
        """Return an entry's relatives with their weights. A negated entry brings in only its synonyms."""
        related = self._thesaurus.find_relatives(entry, self._walk.only("USE", "UF") if negated else self._walk)
        self._added.update(related)
        check_added(len(self._added))
        return {phrase_of(other): weight for other, weight in related.items()}

    def _from_runs(self, weights: dict[Node, float], negated: bool) -> Iterator[tuple[Node, float]]:
        """Yield the relatives of each run whose words are all among these nodes, in one field or in none."""
        for field in dict.fromkeys(_field_and_node(node)[0] for node in weights) if self._runs else ():
            for (words, entry), count in self._runs.items():
                nodes = [_in_field(word, field) for word in words]
                if all(node in weights for node in nodes):
                    weight = min((weights[node] for node in nodes), key=abs)
                    if field is None and self._entries.keys() >= set(words):
                        weight = min(weight, count)  # The rest is from the words' other uses.
                    for other, strength in self._find_relatives(entry, negated).items():
                        yield _in_field(other, field), weight * strength

    def _widen(self, node: Node, negated: bool = False) -> Node:
        if node in self._entries:
            related = self._find_relatives(self._entries[node], negated)
            return Synonyms((node, *related)) if related else node
        if isinstance(node, str | Phrase | Truncation):
            return node
        parts = [self._widen(part, negated != isinstance(node, Not)) for part in node.parts]
        if isinstance(node, Synonyms) or (isinstance(node, AtLeast) and node.count == 1):
            parts += [other for other, _ in self._from_runs(dict.fromkeys(node.parts, 1.0), negated)]
        return replace(node, parts=tuple(parts))

    def apply(self, query: Query) -> Query:
        weighted: list[tuple[Node, float]] = []
        for node, weight in query.terms.items():
            field, inner = _field_and_node(node)
            if not isinstance(node, str) and node.parts in query.pairs:  # --phrases or the model made this pair.
                weighted.append((node, weight))
            elif isinstance(inner, Phrase) and ((inner,), inner.parts) in self._runs:
                weighted.append((node, weight))  # This pair of characters is expanded as a run.
            elif inner in self._entries:
                related = self._find_relatives(self._entries[inner], False)
                weighted.append((node, weight))
                weighted += [(_in_field(other, field), weight * strength) for other, strength in related.items()]
            else:
                weighted.append((self._widen(node), weight))
        terms: dict[Node, float] = {}
        add_weights(terms, [*weighted, *self._from_runs(query.terms, False)])
        return query._replace(terms=terms, select=None if query.select is None else self._widen(query.select))
