"""What the columns of a table mean: its header if it has one, and which column is the docno."""

import re
from typing import NamedTuple

from testbed.errors import some_of
from testbed.formats.documents.docnos import CATALOGUE_IDS, DOCNO_NAMES, DocnoRule, is_like_an_id
from testbed.formats.documents.fields import canonical, is_title_or_text, plain_name
from testbed.formats.documents.stream import Malformed
from testbed.formats.tables import Row

_WITHOUT_HEADER = {2: ["docno", "text"], 3: ["docno", "title", "text"]}
_MS_MARCO = ["docno", "url", "title", "text"]


class Columns(NamedTuple):
    names: list[str]
    docno: int
    header: int | None = None  # the offset of the header's row

    def reading_order(self) -> list[int]:
        """Return the columns of text, with the title first."""
        others = (column for column in range(len(self.names)) if column != self.docno)
        return sorted(others, key=lambda column: canonical(self.names[column]) != "title")

    def check(self, cells: list[str], offset: int, remedy: str) -> bool:
        """Tell whether a row holds a document. The header and its repeats do not, and a ragged row is refused."""
        width = len(self.names)
        if len(cells) < width or any(cells[width:]):
            problem = f"this row should have {width} columns but has {len(cells)} ({some_of(self.names)})."
            raise Malformed(offset, f"{problem} {remedy}")
        return self.header is None or [plain_name(cell.lstrip("\ufeff")) for cell in cells[:width]] != self.names


def find_header(rows: list[Row], docno_key: str | None = None) -> Row | None:
    """A header names an id, the title or the text. Only lines of one cell, such as a caption, may come before it."""
    for offset, cells in rows:
        names = [name for name in map(plain_name, cells) if name]
        ids = (docno_key, *DOCNO_NAMES, *CATALOGUE_IDS)
        if len(cells) > 1 and any(name in ids or is_title_or_text(name) for name in names):
            return offset, cells
        if len(names) > 1:
            break
    return None


def _find_docno(names: list[str], rule: DocnoRule) -> str | None:
    if (found := rule.find(names)) or rule.required:
        return found
    first, others = names[0], names[1:]
    if is_like_an_id(first):
        return first
    if found := next((name for name in CATALOGUE_IDS if name in names), None):
        return found
    if not first or (not is_title_or_text(first) and all(map(is_title_or_text, others))):  # pandas leaves it unnamed.
        return first
    return rule.find_only_id(names)


def find_columns(rows: list[Row], rule: DocnoRule) -> Columns:
    """Name the columns of a table from its first rows."""
    if header := find_header(rows, rule.key):
        names = list(map(plain_name, header[1]))
        while len(names) > 2 and not names[-1]:
            names.pop()
        if (docno := _find_docno(names, rule)) is None:
            key = rule.key if rule.required else "the docno by its name"
            raise Malformed(header[0], f"no column ({some_of(names)}) is {key}. Name one with --docno, or add one.")
        return Columns(names, names.index(docno), header[0])
    if not rows:
        return Columns(_WITHOUT_HEADER[2], 0)
    offset, first = rows[0]
    if rule.required:
        raise Malformed(offset, rule.describe_absence([cell[:30] for cell in first], "cells of the first row"))
    are_words = all(re.fullmatch(r"[^\W\d]+", cell) for cell in first)
    if are_words and len(rows) > 2 and all(cells[0].isdecimal() for _, cells in rows[1:]):
        raise Malformed(
            offset,
            f"the first row ({some_of(first)}) looks like a header, but names no docno, title or text. "
            "Name the ids' column with --docno or, if the row is a document, put a header above it.",
        )
    width = len(first)
    while width > 2 and not any(any(cells[width - 1 :]) for _, cells in rows):
        width -= 1
    if width == len(_MS_MARCO) and first[1].startswith("http"):
        return Columns(_MS_MARCO, 0)
    if width not in _WITHOUT_HEADER:
        raise Malformed(
            offset,
            f"this table has {width} column{'s' * (width > 1)} and no header. "
            "Give it a first row that names them, such as docno, title and text, or name its --delimiter.",
        )
    return Columns(_WITHOUT_HEADER[width], 0)
