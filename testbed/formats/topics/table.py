"""What every topic format is read into."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

BREAK = "\n\n"  # no phrase spans a blank line

Record = tuple[int, Any, Iterable[tuple[str, str]]]  # line, id, and (field, text) pairs


class TopicTable(NamedTuple):
    """Topics by column, so that a long query log needs no object for each line."""

    origin: str
    ids: Sequence[Any]  # None for a topic that has no id
    lines: Sequence[int]  # empty, or zero, where there is no file
    columns: dict[str, list[str]]
    default: str = "title"

    def place(self, row: int) -> str:
        return f"{self.origin}:{self.lines[row]}" if any(self.lines) else self.origin


def tabulate(origin: str, records: Sequence[Record]) -> TopicTable:
    """A field that comes twice in a topic holds both texts; one that is always empty is no field."""
    columns: dict[str, list[str]] = {}
    for row, (_, _, fields) in enumerate(records):
        for name, text in fields:
            if not text:
                continue
            if name not in columns:
                columns[name] = [""] * len(records)
            column = columns[name]
            column[row] = column[row] + BREAK + text if column[row] else text
    return TopicTable(origin, [record[1] for record in records], [record[0] for record in records], columns)


def bare_queries(origin: str, lines: Sequence[int], texts: list[str]) -> TopicTable:
    return TopicTable(origin, [None] * len(texts), lines, {"title": texts})


def unwrap(text: str) -> str:
    """Join hard-wrapped lines with spaces, and paragraphs with one blank line."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text))
    return BREAK.join(filter(None, paragraphs))
