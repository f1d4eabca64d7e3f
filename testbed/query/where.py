"""The conditions of --where are parsed by this grammar, and are never run as code.

    condition   = conjunction { OR conjunction }
    conjunction = negation { AND negation }
    negation    = NOT negation | ( condition ) | operand COMPARISON operand { COMPARISON operand }

As in SQL, a comparison with a missing value is unknown. With false < unknown < true, AND is the least of its parts, OR
is the greatest, and NOT reverses the order.
"""

import re
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.errors import UserError
from testbed.formats.values import ADVICE, Value, read_value
from testbed.query.lexer import syntax_error

FALSE, UNKNOWN, TRUE = -1, 0, 1
_DEEPEST = 50
_TOKEN = re.compile(r"""[<>=!]+|[()]|"[^"]*"|'[^']*'|[^\s()<>=!"']+|\S""")
_NAME = re.compile(r"""(?:doc\.)?([^\W\d](?:[\w-]|[^\0-\x7f])*)|["'](.+)["']""")
_COMPARISONS = ("=", "==", "!=", "<>", "<", "<=", ">", ">=")


class Name(NamedTuple):
    text: str
    column: int


class Predicate(NamedTuple):
    left: Name | Value
    operator: str
    right: Name | Value


class Logic(NamedTuple):
    operator: str  # This is AND, OR or NOT.
    parts: tuple["Predicate | Logic", ...]


Condition = Predicate | Logic


def where_error(text: str, column: int, problem: str) -> UserError:
    return UserError(f"--where, {syntax_error(text, column, problem)}")


class _ConditionParser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._tokens = [*((found[0], found.start()) for found in _TOKEN.finditer(text)), ("", len(text))]

    def _take(self, *wanted: str) -> str | None:
        token = self._tokens[self._at][0].upper()
        self._at += token in wanted
        return token if token in wanted else None

    def _syntax_error(self, what: str) -> UserError:
        token, column = self._tokens[self._at]
        return where_error(self._text, column, f"expected {what}, but found {token[:40] or 'the end'}")

    def whole(self) -> Condition:
        condition = self._parse_chain("OR", 0)
        if self._tokens[self._at][0]:
            raise self._syntax_error("AND, OR or the end")
        return condition

    def _parse_chain(self, operator: str, depth: int) -> Condition:
        parts: list[Condition] = []
        while not parts or self._take(operator):
            parts.append(self._parse_chain("AND", depth) if operator == "OR" else self._negation(depth))
        return Logic(operator, tuple(parts))

    def _negation(self, depth: int) -> Condition:
        if depth > _DEEPEST:
            raise where_error(self._text, self._tokens[self._at][1], f"this is nested more than {_DEEPEST} deep")
        if self._take("NOT"):
            return Logic("NOT", (self._negation(depth + 1),))
        if not self._take("("):
            return self._comparisons()
        condition = self._parse_chain("OR", depth + 1)
        if not self._take(")"):
            raise self._syntax_error("AND, OR or )")
        return condition

    def _comparisons(self) -> Condition:
        """A chain such as 2000 <= year < 2010 holds if each of its comparisons does."""
        column, operands, operators = self._tokens[self._at][1], [self._operand()], []
        while operator := self._take(*_COMPARISONS):
            operators.append(operator)
            operands.append(self._operand())
        if not operators:
            raise self._syntax_error("one of =, !=, <, <=, > and >=")
        parts = tuple(Predicate(a, one, b) for (a, b), one in zip(pairwise(operands), operators, strict=True))
        if any(isinstance(part.left, Value) and isinstance(part.right, Value) for part in parts):
            raise where_error(self._text, column, "one side of a comparison must be the name of a value")
        return Logic("AND", parts)

    def _operand(self) -> Name | Value:
        token, column = self._tokens[self._at]
        value, name = read_value(token.strip("\"'")), _NAME.fullmatch(token)
        if not value and token[:1].isdigit():
            raise where_error(self._text, column, f"cannot read {token[:40]}; {ADVICE}")
        if not (value or name) or token.upper() in ("AND", "OR", "NOT"):
            raise self._syntax_error("a value's name, a number or a date")
        self._at += 1
        return value or Name(name[1] or name[2], column)  # type: ignore[index]


def parse_where(text: str) -> Condition:
    return _ConditionParser(text).whole()


def comparisons_in(condition: Condition) -> Iterator[Predicate]:
    if isinstance(condition, Predicate):
        yield condition
    else:
        for part in condition.parts:
            yield from comparisons_in(part)


def _reaches(first: np.ndarray | Value, second: np.ndarray | Value) -> np.ndarray:
    """Return first >= second. A day or a month equals every moment within it."""
    if isinstance(first, Value):
        return np.less(second, first.end)
    return first >= (second.number if isinstance(second, Value) else second)


def evaluate(condition: Condition, column: Callable[[Name], np.ndarray]) -> np.ndarray:
    """Return FALSE, UNKNOWN or TRUE for each document. A column has NaN for a missing value."""
    if isinstance(condition, Logic):
        parts = (evaluate(part, column) for part in condition.parts)
        if condition.operator == "NOT":
            return -next(parts)
        return reduce(np.minimum if condition.operator == "AND" else np.maximum, parts)
    left, right = (column(side) if isinstance(side, Name) else side for side in (condition.left, condition.right))
    at_least, at_most, operator = _reaches(left, right), _reaches(right, left), condition.operator.replace("!=", "<>")
    holds = (
        (at_least & at_most & ("=" in operator))
        | (at_most & ~at_least & ("<" in operator))
        | (at_least & ~at_most & (">" in operator))
    )
    return 2 * holds.astype(np.int8) - (at_least | at_most)  # Neither is true of a missing value.
