"""One topic a line: TSV, CSV and the Million Query track's `id:query`, with or without a header row."""

import csv
import io
import re
from collections.abc import Sequence

from testbed.errors import UserError, notes
from testbed.formats.lines import content_lines
from testbed.formats.topics.fields import FIELD_NAMES, field_name
from testbed.formats.topics.ids import id_position
from testbed.formats.topics.table import Record, TopicTable, bare_queries, tabulate

Rows = list[tuple[int, list[str]]]  # line and cells

# A space is weak evidence of an id, so the word before it must hold a digit.
_ID_AND_SPACE = re.compile(r'\s*(?=[^\s,;:|"]*\d)[^\s,;:|"]+ +[^\s,;:|]')
_WORD_AND_MARK = re.compile(r"\s*[^\s,;:|]+ *[,;:|]")
_NUMBERED = re.compile(r"\s*[^\s\d,;:|]*\d")


def read(text: str, path: str) -> TopicTable:
    numbers, lines = content_lines(text)
    if not lines:
        return tabulate(path, [])
    if not any("\t" in line.rstrip() for line in lines):
        if all(map(_ID_AND_SPACE.match, lines)):
            return _from_lines(numbers, [line.strip() for line in lines], " ", path)
        if _are_bare_queries(lines):
            return bare_queries(path, numbers, [line.strip() for line in lines])
    found = re.search(r"\t(?=\s*\S)", lines[0]) or re.search("[,;:|\t]", lines[0])
    if not found:
        raise _no_separator(f"{path}:{numbers[0]}", lines[0], "\t")
    separator = found[0]
    if _quotes_cells(text, lines[0], separator):
        rows = _quoted_rows(text, separator, path, set(numbers))
    elif _header(lines[0].split(separator)):
        rows = [(number, line.split(separator)) for number, line in zip(numbers, lines, strict=True)]
    else:
        return _from_lines(numbers, lines, separator, path)
    return _from_rows(rows, separator, path)


def _are_bare_queries(lines: list[str]) -> bool:
    """Whether nothing in them could be a header or an id."""
    cells = re.split("[,;:|]", lines[0])
    has_header = len(cells) > 1 and _header(cells)
    return not (has_header or any(map(_NUMBERED.match, lines)) or all(map(_WORD_AND_MARK.match, lines)))


def _quotes_cells(text: str, first_line: str, separator: str) -> bool:
    """Whether quotation marks are CSV's. In TSV they are the query's own, unless a spreadsheet has been at work."""
    if '"' not in text:
        return False
    if separator in ",;" or first_line.startswith('"'):
        return True
    return separator == "\t" and re.search(r'\t"[^\t\n]*""[^\t\n]*"(\t|$)', text, re.MULTILINE) is not None


def _header(cells: list[str]) -> list[str] | None:
    """The columns' names, if this row holds them."""
    names = list(map(field_name, cells))
    at = id_position(names)
    if at == 0 or (at and not re.search(r"\d", cells[0]) and not FIELD_NAMES.keys().isdisjoint(names)):
        return names
    if not re.search(r"\d", cells[0]) and names[1:2] in (["title"], ["text"]):  # ids under some other heading
        return ["id", *names[1:]]
    return None


def _no_separator(place: str, line: str, separator: str) -> UserError:
    mark = "a tab" if separator == "\t" else repr(separator)
    return UserError(f"{place}: {line[:60]!r} is not a topic; write an id, {mark} and the text on each line")


def _from_lines(numbers: Sequence[int], lines: list[str], separator: str, path: str) -> TopicTable:
    ids: list[str] = []
    texts = []
    for line in lines:
        identifier, found, text = line.partition(separator)
        if not found:
            raise _no_separator(f"{path}:{numbers[len(ids)]}", line, separator)
        ids.append(identifier)
        texts.append(text.strip())
    if separator == "\t" and all("\t" in text for text in texts):
        notes.warning("%s: all columns after the id are read as one text; name them in a header row to choose", path)
    if separator == ":" and len(texts) > 1 and all(re.match("[1-4]:", text) for text in texts):
        texts = [text[2:] for text in texts]  # the 2009 track wrote id:priority:query
    return TopicTable(path, ids, numbers, {"title": texts})


def _quoted_rows(text: str, separator: str, path: str, content: set[int]) -> Rows:
    # Line by line, so that a quoted cell may hold newlines and still each row knows where it began.
    lines = (line.rstrip() + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, number = [], 1
    try:
        for cells in reader:
            if number in content and any(cells):
                rows.append((number, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}:{number}: not CSV ({error}); quote the whole text and double the quotes in it, "
            "or write an id, a tab and the text"
        ) from None
    return rows


def _from_rows(rows: Rows, separator: str, path: str) -> TopicTable:
    header = _header(rows[0][1]) if rows else None
    names = header or ["id", "title"]
    while not names[-1]:
        names.pop()
    at = id_position(names) or 0
    records: list[Record] = []
    for number, cells in rows[bool(header) :]:
        if len(cells) < max(2, at + 1):
            raise _no_separator(f"{path}:{number}", separator.join(cells), separator)
        if any(map(str.strip, cells[len(names) :])):
            if len(names) != 2 or at:
                raise UserError(
                    f"{path}:{number}: {len(cells)} cells under {len(names)} headings; quote text with {separator!r}"
                )
            cells = [cells[0], f"{separator} ".join(filter(None, map(str.strip, cells[1:])))]
        fields = list(zip(names, map(str.strip, cells), strict=False))
        identifier = fields.pop(at)[1]
        records.append((number, identifier, [field for field in fields if field[0]]))
    return tabulate(path, records)
