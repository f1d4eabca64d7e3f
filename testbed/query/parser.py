"""A recursive-descent parser reads the query language. Its rules go from the loosest to the tightest.

either    := both ("OR" both)*
both      := negated (("AND" | "NOT") negated)*
negated   := "NOT" negated | sequence
sequence  := near+                                            a ranked OR
near      := weighted (("NEAR/n" | "PRE/n" | "/s" | "/p") weighted)*
weighted  := atom ("^" number)?
atom      := text | phrase | "field:" atom | "(" either ")" | ("SYN(" | "ATLEAST/n(") near+ ")" | "LEAD(" near ")"
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from testbed.errors import UserError
from testbed.formats.documents.fields import canonical
from testbed.query.analyzer import Analysed, Analyzer, adjacent_pairs, bare_terms, split_words
from testbed.query.lexer import Token, exact_term, flat_pieces, syntax_error, tokens_of
from testbed.query.tree import (
    AtLeast,
    InField,
    InLead,
    Node,
    Not,
    Query,
    SameUnit,
    Synonyms,
    Window,
    add_weights,
    any_of,
    phrase_of,
)
from testbed.query.truncation import truncation

DEEPEST = 50
WIDEST = 1_000_000
HEAVIEST = 1e12
_OPERANDS = ("text", "phrase", "field", "open", "group")


class _Parsed(NamedTuple):
    node: Node  # It matches what this node does.
    terms: dict[Node, float]  # It gives the model these to weigh.
    selects: bool = False  # This is true if its documents are not just those that hold its terms.
    depth: int = 0
    bare: list[tuple[Node, float]] | None = None  # If it is bare text, it gives these when read as plain text.


def _term(node: Node, depth: int = 0, weight: float = 1.0) -> _Parsed:
    return _Parsed(node, {node: weight}, False, depth)


def _combine(parts: list[_Parsed], needed: int) -> _Parsed:
    if len(parts) == 1:
        return parts[0] if parts[0].bare is None else parts[0]._replace(bare=None)
    terms: dict[Node, float] = {}
    selects, depth = needed > 1, 0
    for part in parts:
        add_weights(terms, part.terms.items())
        selects, depth = selects or part.selects, max(depth, part.depth)
    return _Parsed(AtLeast(tuple([part.node for part in parts]), needed), terms, selects, depth)


def _negate(part: _Parsed) -> _Parsed:
    return _Parsed(Not((part.node,)), {}, True, part.depth)


class _QueryParser:
    def __init__(
        self, text: str, tokens: list[Token], analyzer: Analyzer, chunks: Iterator[tuple[int, int]], words: Analysed
    ):
        self._text, self._tokens, self._analyzer = text, tokens[::-1], analyzer
        self._chunks, self._words = chunks, words
        self._field: str | None = None
        self._depth = 0
        self._first = self._next = self._tokens.pop()

    def query(self) -> Query:
        if self._next.kind == "end":
            return Query({})
        parsed = self._either()
        if self._next.kind != "end":
            raise self._error(
                "this ) closes nothing" if self._next.kind == "close" else f"{self._next.text} is out of place"
            )
        return Query(parsed.terms, (), parsed.node if parsed.selects else None)

    def _take(self, *kinds: str) -> Token | None:
        if (token := self._next).kind not in kinds:
            return None
        self._next = self._tokens.pop()
        return token

    def _error(self, problem: str, token: Token | None = None) -> UserError:
        return syntax_error(self._text, (token or self._next).column, problem)

    def _nest(self, levels: int, below: int = 0) -> None:
        self._depth += levels
        if self._depth + below > DEEPEST:
            raise self._error(f"operators may nest {DEEPEST} deep")

    def _either(self) -> _Parsed:
        parts = [self._both()]
        while self._take("OR"):
            parts.append(self._both())
        return _combine(parts, 1)

    def _both(self) -> _Parsed:
        parts = [self._parse_not()]
        while self._take("AND") or self._next.kind == "NOT":
            parts.append(self._parse_not())
        return _combine(parts, len(parts))

    def _parse_not(self) -> _Parsed:
        if not self._take("NOT"):
            return self._sequence()
        self._nest(1)
        parsed = _negate(self._parse_not())
        self._nest(-1)
        return parsed

    def _operands(self) -> list[_Parsed]:
        parts = [self._near()]
        while self._next.kind in _OPERANDS:
            parts.append(self._near())
        return [part for part in parts if part.terms or part.selects]  # Punctuation alone is no operand.

    def _sequence(self) -> _Parsed:
        """Read a ranked OR. Its bare words are read as plain text, but an operator's lone operand is never stopped."""
        at_start = self._next is self._first
        parts = self._operands()
        whole_query = at_start and self._next.kind == "end"
        if len(parts) == 1 and not whole_query:
            return parts[0]
        kept = []
        for part in parts:
            kept += [part] if part.bare is None else [_term(node, weight=weight) for node, weight in part.bare]
        return _combine(kept if kept or whole_query else parts, 1)

    def _near(self) -> _Parsed:
        left = self._parse_weight()
        chained = None
        while operator := self._take("window", "unit"):
            right = self._parse_weight()
            if not left.terms or not right.terms:
                raise self._error(f"{operator.text} needs words on both sides", operator)
            depth = max(left.depth, right.depth) + 1
            if operator.kind == "window":
                width = self._number(operator, WIDEST)
                node: Node = Window((left.node, right.node), width, operator.text.startswith("PRE"))
            elif isinstance(left.node, SameUnit) and chained == operator.text:
                node, depth = SameUnit((*left.node.parts, right.node), left.node.unit), max(left.depth, right.depth + 1)
            else:
                node = SameUnit((left.node, right.node), "sentence" if operator.text.lower() == "/s" else "paragraph")
            self._nest(0, depth)
            left, chained = _term(node, depth), operator.text
        return left

    def _number(self, operator: Token, most: int) -> int:
        name, _, digits = operator.text.rstrip("( \t\n").partition("/")
        if not (digits.isdecimal() and len(digits) < 12 and 1 <= int(digits) <= most):
            raise self._error(f"write {name}/n, with n from 1 to {most:,}", operator)
        return int(digits)

    def _parse_weight(self) -> _Parsed:
        parsed = self._atom()
        if not (token := self._take("weight")):
            return parsed
        try:
            factor = float(token.text[1:])
        except ValueError:
            factor = math.nan
        terms = {node: weight * factor for node, weight in parsed.terms.items()}
        if not all(abs(weight) <= HEAVIEST for weight in (factor, *terms.values())):
            raise self._error(f"a weight is a number up to {HEAVIEST:.0e}, as in word^2.5", token)
        return parsed._replace(terms=terms, bare=None)

    def _atom(self) -> _Parsed:
        token = self._take(*_OPERANDS)
        if token is None:
            raise self._error(f"expected a word, not {self._next.text or 'the end of the query'}")
        if token.kind in ("text", "phrase"):
            return self._words_of(token)
        self._nest(1)
        if token.kind == "field":
            outer, self._field = self._field, canonical(token.text[:-1].lower())
            parsed = self._atom()._replace(bare=None)
            self._field = outer
        else:
            parsed = self._either() if token.kind == "open" else self._group(token)
            if not self._take("close"):
                raise (
                    self._error("this ( is never closed", token)
                    if self._next.kind == "end"
                    else self._error("expected )")
                )
        self._nest(-1)
        return parsed._replace(depth=parsed.depth + 1)

    def _group(self, token: Token) -> _Parsed:
        parts = self._operands()
        if not parts or (token.text.startswith("SYN") and not all(part.terms for part in parts)):
            raise self._error("this group needs words", token)
        if token.text.startswith("LEAD"):
            if len(parts) > 1 or not parts[0].terms:
                raise self._error('LEAD takes one term, as in LEAD(oil) or LEAD("crude oil")', token)
            return _term(InLead((parts[0].node,)), parts[0].depth)
        if token.text.startswith("SYN"):
            return _term(Synonyms(tuple(part.node for part in parts)), max(part.depth for part in parts))
        return _combine(parts, self._number(token, len(parts)))

    def _in_field(self, node: Node) -> Node:
        return InField((node,), self._field) if self._field else node

    def _words_of(self, token: Token) -> _Parsed:
        if token.kind == "phrase" and token.text.count('"') < 2:
            raise self._error("this quotation is never closed", token)
        bare = None
        if token.kind == "text":
            words, bare = self._chunk(token.text, token)
        else:
            words = [word for chunk in token.chunks() for word in self._chunk(chunk, token)[0]]
        if not words:
            return _Parsed(any_of(), {})
        node = self._in_field(phrase_of(words))
        if bare and self._field:
            bare = [(self._in_field(part), weight) for part, weight in bare]
        return _Parsed(node, {node: 1.0}, False, 0, bare)

    def _chunk(self, chunk: str, token: Token) -> tuple[list[Node], list[tuple[Node, float]]]:
        """Return the words of some text without spaces, and the weighted terms that it gives as plain text."""
        start, end = next(self._chunks)
        if chunk.startswith("="):
            exact: list[Node] = [exact_term(chunk)] if chunk != "=" else []
            return exact, [(term, 1.0) for term in exact]
        words: list[Node] = list(self._words.terms[start:end])
        if "*" in chunk:
            stem, _, after = chunk.partition("*")
            if not stem or not stem[-1].isalnum() or any(map(str.isalnum, after)):
                raise self._error("* goes at the end of a word, as in retriev*", token)
            if end - 1 not in self._words.joined:  # A run of characters matches inside longer words as it is.
                analysis = self._analyzer.analysis
                words[-1] = truncation(split_words([stem], analysis).words[-1], analysis)
                return words, [*bare_terms(self._words, start, end - 1), (words[-1], 1.0)]
        return words, bare_terms(self._words, start, end)


def _with_pairs(query: Query, tokens: list[Token], analyzer: Analyzer) -> Query:
    """Add the pairs of adjacent bare words, of which the model weighs both."""
    text = " ".join(token.text if token.kind == "text" and "*" not in token.text else "," for token in tokens)
    pairs = analyzer.queries([text], with_pairs=True)[0].pairs
    if exact := [exact_term(token.text) for token in tokens if token.kind == "text" and token.text.startswith("=")]:
        # The exact terms were just stemmed along with the words, which is undone here.
        stems = zip(analyzer.analysis.terms(exact), exact, strict=True)
        meant = {stem: term for stem, term in stems if stem not in query.terms}
        pairs = tuple((meant.get(first, first), meant.get(second, second)) for first, second in pairs)
    return query._replace(pairs=tuple(pair for pair in pairs if query.terms.keys() >= set(pair)))


def _flat_query(pieces: list[str], chunks: Iterator[tuple[int, int]], words: Analysed, with_pairs: bool) -> Query:
    """Read a query of bare and quoted pieces. It needs no grammar, so this is several times quicker."""
    terms: dict[Node, float] = {}
    pairs: tuple[tuple[str, str], ...] = ()
    is_quoted = True
    for piece in pieces:
        is_quoted = not is_quoted
        if piece:
            start, end = next(chunks)
            if not is_quoted:
                add_weights(terms, bare_terms(words, start, end))
                pairs += adjacent_pairs(words, start, end) if with_pairs else ()
            elif start < end:
                add_weights(terms, [(phrase_of(words.terms[start:end]), 1.0)])
    return Query(terms, pairs)


def _in_topic(name: str, error: UserError) -> UserError:
    return UserError(f"topic {name}, {error}" if name else f"in the query, at {error}")


def parse_queries(topics: dict[str, str], analyzer: Analyzer, with_pairs: bool = False) -> list[Query]:
    """Read each topic's text in the query language. The words of all the topics are analysed in one call."""
    lexed, queries, texts = [], [], list[str]()
    failure: UserError | None = None  # It is raised after the earlier topics are parsed, so the first fault is named.
    for name, text in topics.items():
        try:
            tokens = [] if (pieces := flat_pieces(text)) else tokens_of(text)
        except UserError as error:
            failure = _in_topic(name, error)
            break
        texts += filter(None, pieces) if pieces else [chunk for token in tokens for chunk in token.chunks()]
        lexed.append((name, text, pieces, tokens))
    words = analyzer.analyse(texts)
    chunks = pairwise(words.first_word)
    for name, text, pieces, tokens in lexed:
        if pieces:
            queries.append(_flat_query(pieces, chunks, words, with_pairs))
            continue
        try:
            query = _QueryParser(text, tokens, analyzer, chunks, words).query()
        except UserError as error:
            raise _in_topic(name, error) from None
        queries.append(_with_pairs(query, tokens, analyzer) if with_pairs else query)
    if failure:
        raise failure
    return queries
