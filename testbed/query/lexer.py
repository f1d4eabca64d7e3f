"""The lexer cuts a query into the tokens of the query language."""

import re
from typing import NamedTuple

from testbed.errors import UserError

LONGEST_QUERY = 200_000  # This counts characters.

_TOKEN = re.compile(
    r"""
      (?P<phrase> ="(?:\\.|[^"])*"? | "[^"]*"?)
    | (?P<weight> \^[^\s()"]*)
    | (?P<group>  (?:SYN|ATLEAST(?:/[^\s()]*)?)\s*\( | LEAD\()
    | (?P<open>   \() | (?P<close> \))
    | (?: (?P<AND> AND) | (?P<OR> OR) | (?P<NOT> NOT)
        | (?P<window> (?:NEAR|PRE)(?:/[^\s()"]*)?) | (?P<unit> /[spSP]) ) (?![^\s()"])
    | (?P<field>  [^\W\d][\w-]*:) (?=\S)
    | (?P<text>   =(?:\\.|[^\s()"^])* | [^\s()"^]+)
    """,
    re.VERBOSE,
)
# Most queries are only words and quoted words. Such a query has none of the other tokens, and no foreign operator.
_FLAT = re.compile(r'(?:"[\w ]*+"|(?!AND|OR|NOT|NEAR|PRE)\w++| )*+')
_EXACT_TERM = re.compile(r'(?:\\.|[^\s"])+')

_NO_COMPARISON = "a query cannot compare values; use --where, or put this in quotes to search for its words"
# These are other engines' operators, which would otherwise be searched for as words.
_FOREIGN_OPERATORS = {
    r"(?i:near|pre|w|adj)?/\d+|~\d+": "write a window as a NEAR/5 b or a PRE/5 b",
    r"&&|\|\|": "write AND or OR",
    r"(?i:syn|atleast/\d+)(?=\()|#\w+(?=\()": "the groups are SYN(a b) and ATLEAST/2(a b c), in capitals",
    r"[-+][^\W\d]\S*": "write NOT word or AND word, or leave out the sign",
    r"(?i:title|text):": "leave no space after a field's colon",
    r"\w+\?\w+": "the only wildcard is * at the end of a word",
    # Neither an arrow, as in a->b, nor a pair of brackets, as in list<int>, is a comparison.
    r"\w[\w.-]*(?<!-)(?!<[^\s()]*>)[<>]=?(?:\w|\s*-?\d)[^\s()]*": _NO_COMPARISON,
    r"[<>]=?\s*-?\d[^\s()]*": _NO_COMPARISON,
    r"\w+(?:[!=]?=| [!=]?= )-?\d[^\s()]*": _NO_COMPARISON,
}
_FOREIGN_OPERATOR = re.compile(rf'(?:{"|".join(f"({pattern})" for pattern in _FOREIGN_OPERATORS)})(?![^\s()"^])')


class Token(NamedTuple):
    kind: str
    text: str
    column: int  # It counts from 0.

    def chunks(self) -> list[str]:
        """Return its pieces of plain text, to be split into words. One that starts with = is an exact term."""
        if self.kind == "phrase" and self.text.startswith("="):
            return [f"={term}" for term in _EXACT_TERM.findall(self.text, 1)]
        if self.kind == "phrase":
            return self.text.strip('"').split()
        return [self.text] if self.kind == "text" else []


def exact_term(chunk: str) -> str:
    """Return the term that a chunk such as =retriev spells."""
    return re.sub(r"\\(.)", r"\1", chunk[1:]) if "\\" in chunk else chunk[1:]


def syntax_error(text: str, column: int, problem: str) -> UserError:
    start = max(column - 60, 0)
    shown = re.sub(r"\s", " ", text[start : column + 20])
    return UserError(f"column {column + 1}: {problem}\n    {shown}\n    {' ' * (column - start)}^")


def flat_pieces(text: str) -> list[str] | None:
    """If the query has no operator but quotes, return its bare pieces and its quoted ones by turns."""
    return text.split('"') if len(text) <= LONGEST_QUERY and _FLAT.fullmatch(text) else None


def tokens_of(text: str) -> list[Token]:
    if len(text) > LONGEST_QUERY:
        raise syntax_error(text, LONGEST_QUERY, f"a query may have up to {LONGEST_QUERY:,} characters")
    text = text.replace("“", '"').replace("”", '"')  # A word processor curls the quotes.
    found = [Token(str(match.lastgroup), match[0], match.start()) for match in _TOKEN.finditer(text)]
    for token in found:
        if token.kind == "text" and (miss := _FOREIGN_OPERATOR.match(text, token.column)):
            raise syntax_error(text, token.column, list(_FOREIGN_OPERATORS.values())[(miss.lastindex or 1) - 1])
    return [*found, Token("end", "", len(text))]
