"""A query is a tree. A plain word is its term, as a string; every node stands for a list of (document, frequency)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Operator:
    parts: tuple["Node", ...]

    def __str__(self) -> str:
        return spell(self, "")


Node = str | Operator


@dataclass(frozen=True)
class Truncation(Operator):
    """It matches any term that begins with the prefix, and its parts, which are stems shorter than the prefix."""

    prefix: str


class Synonyms(Operator):
    """The parts are counted as one term."""


class Phrase(Operator):
    """The parts, of one word each, must be adjacent and in order."""


@dataclass(frozen=True)
class Window(Operator):
    """The two parts must be in one field, at most `width` positions apart."""

    width: int
    ordered: bool


@dataclass(frozen=True)
class SameUnit(Operator):
    """All the parts must be in one sentence or paragraph."""

    unit: str


@dataclass(frozen=True)
class InField(Operator):
    field: str


class InLead(Operator):
    """The one part must start in paragraph 1, which is the title and the lead."""


@dataclass(frozen=True)
class AtLeast(Operator):
    """A document must have `count` of the parts. AND needs them all, and OR needs one."""

    count: int


class Not(Operator):
    """A document must not have the one part."""


@dataclass(frozen=True, eq=False)
class Listed(Operator):
    """A document must be in one of these groups, which queries may share. Each rank lists its own, by shard number."""

    groups: tuple[np.ndarray, ...]
    count: int  # The groups of all ranks have this many members.

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays cannot be compared or hashed as fields.


class IndexTerm(str):
    """The API gives a term out as this kind of string, which is not analysed again when it comes back."""

    __slots__ = ()

    def __str__(self) -> str:
        return self


class NodeLabel(IndexTerm):
    """It spells a phrase or another operator, and stands for that node when it comes back."""

    node: Operator


def label(node: Node) -> IndexTerm:
    if isinstance(node, str):
        return IndexTerm(node)
    spelling = NodeLabel(node)
    spelling.node = node
    return spelling


def all_of(*parts: Node) -> Node:
    return parts[0] if len(parts) == 1 else AtLeast(parts, len(parts))


def any_of(*parts: Node) -> Node:
    return parts[0] if len(parts) == 1 else AtLeast(parts, 1)


def add_weights(terms: dict[Node, float], weighted: Iterable[tuple[Node, float]]) -> None:
    """Add these nodes to a query's terms. The weights of a repeated node are summed."""
    for node, weight in weighted:
        terms[node] = terms.get(node, 0.0) + weight


def phrase_of(words: Sequence[Node]) -> Node:
    return words[0] if len(words) == 1 else Phrase(tuple(words))


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Operator):
        for part in node.parts:
            yield from walk(part)


def plain(node: Node) -> Node:
    """Make an IndexTerm a plain string, for which alone the engine takes its quickest path."""
    return node[:] if isinstance(node, str) else node


def are_plain_words(nodes: Iterable[Node]) -> bool:
    return {str}.issuperset(map(type, nodes))


def required_and_excluded(node: Node) -> tuple[list[str], list[str]] | None:
    """Return the words of a conjunction of plain words and their negations, or None for any other node."""
    if type(node) is str:
        return [node], []
    if isinstance(node, Not) and type(word := node.parts[0]) is str:
        return [], [word]
    if not isinstance(node, AtLeast) or node.count != len(node.parts):
        return None
    required, excluded = [], []
    for part in node.parts:
        if (words := required_and_excluded(part)) is None:
            return None
        required += words[0]
        excluded += words[1]
    return required, excluded


def is_one_word(node: Node) -> bool:
    """Return whether each of the node's matches is a single word."""
    return isinstance(node, str) or (
        isinstance(node, Truncation | Synonyms | InField | InLead) and all(map(is_one_word, node.parts))
    )


_SYNTAX = re.compile(r'[\s()"^\\]')


def _escape(term: str) -> str:
    """Escape the brackets and spaces that Unicode normalisation can put into a term, as it makes "(1)" of "⑴"."""
    return _SYNTAX.sub(r"\\\g<0>", term)


def spell(node: Node, mark: str = "=") -> str:
    """Write a node in the query language. The mark says that a term is analysed already, so that it reads back."""
    if isinstance(node, str):
        return mark + _escape(node) if mark else node
    parts = [spell(part, mark) for part in node.parts]
    match node:
        case Truncation():
            return f"{node.prefix}*"
        case Phrase() if all(isinstance(part, str) for part in node.parts):
            return f'{mark}"{" ".join(part.removeprefix(mark) for part in parts)}"'
        case Phrase():
            return f"({' PRE/1 '.join(parts)})"
        case Synonyms():
            return f"SYN({' '.join(parts)})"
        case Window():
            return f"({parts[0]} {'PRE' if node.ordered else 'NEAR'}/{node.width} {parts[1]})"
        case SameUnit():
            return f"({f' /{node.unit[0]} '.join(parts)})"
        case InField():
            return f"{node.field}:{parts[0]}"
        case InLead():
            return f"LEAD({parts[0]})"
        case Not():
            return f"(NOT {parts[0]})"
        case AtLeast() if node.count in (1, len(parts)):
            return f"({(' OR ' if node.count == 1 else ' AND ').join(parts)})"
        case AtLeast():
            return f"ATLEAST/{node.count}({' '.join(parts)})"
    return "(listed documents)"


_SIMPLE = re.compile(r'(title:)?=(\w+)|="(\w+) (\w+)"|LEAD\(=(\w+)\)')


def read_simple(spelling: str) -> Node | None:
    """Undo `spell` for the kinds of node that training makes in great numbers. Anything else needs the parser."""
    if not (match := _SIMPLE.fullmatch(spelling)):
        return None
    in_title, word, first, second, in_lead = match.groups()
    if word:
        return InField((word,), "title") if in_title else word
    return InLead((in_lead,)) if in_lead else Phrase((first, second))


class Query(NamedTuple):
    terms: dict[Node, float]  # The model weighs these, and each counts this many times.
    pairs: tuple[tuple[str, str], ...] = ()  # These words are adjacent, and neither is stopped.
    select: Node | None = None  # Only its documents are ranked. By default, those with any term are.

    def restrict_to(self, node: Node) -> "Query":
        return self._replace(select=node if self.select is None else all_of(self.select, node))

    def split_listed(self) -> tuple["Query", list[Listed]]:
        """Return the query without the lists of documents that it was restricted to, and those lists."""
        select, lists = self.select, list[Listed]()
        while isinstance(select, AtLeast) and select.parts and isinstance(last := select.parts[-1], Listed):
            select, lists = select.parts[0], [last, *lists]
        if isinstance(select, Listed):
            lists, select = [select, *lists], None
        return self._replace(select=select) if lists else self, lists

    def __str__(self) -> str:
        """Spell the query in the query language, which has no way to say a list of documents."""
        select = self.split_listed()[0].select
        ranked = " ".join(spell(node) + ("" if count == 1 else f"^{count:.6g}") for node, count in self.terms.items())
        if select is None:
            return ranked
        if list(_weighed_terms(select)) == list(self.terms) and set(self.terms.values()) <= {1}:
            return spell(select)
        # The selection weighs nothing. It is on the left too, for the documents that it alone matches.
        return f"({ranked} {spell(select)}^0) AND {spell(select)}^0"


def _weighed_terms(node: Node) -> Iterator[Node]:
    """Yield the terms that a Boolean node gives the model when it is read."""
    if isinstance(node, AtLeast):
        for part in node.parts:
            yield from _weighed_terms(part)
    elif not isinstance(node, Not):
        yield node
