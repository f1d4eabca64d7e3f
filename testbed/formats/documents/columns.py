"""The columns of a table of documents are named by its header, or else by their number."""

import re
from typing import NamedTuple

from testbed.errors import some_of
from testbed.formats.documents.docnos import CATALOGUE_IDS, DOCNO_NAMES, DocnoRule, is_like_an_id
from testbed.formats.documents.fields import is_title_or_text, plain_name
from testbed.formats.malformed import Malformed
from testbed.formats.tables import Row, find_header, trim_cells

_BY_WIDTH = {2: ["docno", "text"], 3: ["docno", "title", "text"], 4: ["docno", "url", "title", "text"]}


class Columns(NamedTuple):
    names: list[str]
    docno: int
    header: Row | None = None
    skipped: int = -1  # This is the offset of the last row above the documents.


def count_headings(cells: list[str], key: str | None = None) -> int:
    return sum(name in (key, *DOCNO_NAMES, *CATALOGUE_IDS) or is_title_or_text(name) for name in map(plain_name, cells))


def find_columns(rows: list[Row], rule: DocnoRule) -> Columns:
    """Name the columns of a table from its first rows."""
    header, start = find_header(rows, lambda cells: count_headings(cells, rule.key))
    if not header:
        has_hint = bool(rows) and rows[0][1][0].startswith("sep=")
        return Columns(_name_by_width(rows[has_hint:], rule), 0, None, rows[0][0] if has_hint else -1)
    first, *others = names = list(map(plain_name, trim_cells(header[1])))
    choices = [rule.find(names)]
    if not rule.required:
        is_docno = not first or (not is_title_or_text(first) and all(map(is_title_or_text, others)))
        choices += [first if is_like_an_id(first) else None, *CATALOGUE_IDS, first if is_docno else None]
    if (docno := next((name for name in choices if name in names), rule.find_only_id(names))) is None:
        raise Malformed(header[0], rule.describe_absence(names, "columns"))
    return Columns(names, names.index(docno), header, rows[start - 1][0])


def _name_by_width(rows: list[Row], rule: DocnoRule) -> list[str]:
    if not rows:
        return _BY_WIDTH[2]
    offset, first = rows[0]
    width = min(len(first), max(len(trim_cells(cells)) for _, cells in rows))
    are_words = all(re.fullmatch(r"[^\W\d]+", cell) for cell in trim_cells(first))
    is_heading = are_words and len(rows) > 2 and all(cells[0].strip().isdecimal() for _, cells in rows[1:])
    is_known = width in (2, 3) or (width == 4 and first[1].strip().startswith("http"))  # MS MARCO has four.
    if rule.required or is_heading or not is_known:
        shown = some_of(cell[:30] for cell in trim_cells(first))
        problem = f"the first row ({shown}) has no heading {rule.key or 'docno'}, title or text."
        raise Malformed(offset, f"{problem} Add a header, name the ids' column with --docno, or name the --delimiter.")
    return _BY_WIDTH[width]
