"""Topics one a row: tables with or without a header, query logs, and lines with no id."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from urllib.parse import unquote

from testbed.errors import UserError, notes
from testbed.formats.lines import content_lines
from testbed.formats.tables import Dialect, Row, find_dialect, read_rows
from testbed.formats.topics.fields import FIELD_NAMES, field_name
from testbed.formats.topics.ids import id_position
from testbed.formats.topics.table import BREAK, Record, TopicTable, bare_queries, tabulate

_QUERY_HEADINGS = ("title", "text", "desc")
# A space is weak evidence of an id, so the word before it must hold a digit, and a colon only if it is URL-encoded.
_ID_AND_SPACE = re.compile(r'\s*(?=[^\s:\d]*\d[^\s:]*+ |\S*%20)[^\s,;|"]+ +[^\s,;:|]')
_WORD_AND_MARK = re.compile(r"\s*([^\s,;:|]+) *([,;:|])")
_NUMBERED = re.compile(r"\s*[^\s\d,;:|]*\d")
# Prose has a space after each mark, except in a number such as 1,000.
_CELL_BOUNDARY = re.compile(r"(?!(?<=\d),\d{3}\b)[,;](?!\s)|\|")
_PLAIN_ID = re.compile(r"(?=\D*\d)[\w.:/#%@-]+|", re.ASCII)
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces to show that a cell holds several words.
_UNSPACED_WORDS = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{4}")
_CAR_PATH = re.compile(r"(?!\d+:)(?:[^\s,;|]|[,;]%20)+\s*")


def read(
    text: str, path: str, delimiter: str | None, quoting: str | None, renumber: bool, by_number: bool
) -> TopicTable:
    """Read the topics. With `by_number`, the user chooses among the columns of a table with no header by number."""
    numbers, lines = content_lines(text)
    if not lines:
        return tabulate(path, [])
    has_tabs = any("\t" in line.rstrip() for line in lines)
    if delimiter is None and not has_tabs:
        if "%20" in text and all(map(_CAR_PATH.fullmatch, lines)):
            return _from_car_paths(path, numbers, lines)
        delimiter = ":" if _is_query_log(lines) else " " if all(map(_ID_AND_SPACE.match, lines)) else None
    dialect = find_dialect(text, delimiter, quoting)
    (header_line, headings), header = _find_header(read_rows(text, path, dialect))
    if not (header or has_tabs) and (dialect.delimiter == "\t" if delimiter else _are_bare(lines, by_number)):
        start = field_name(lines[0]) in _QUERY_HEADINGS and len(lines) > 1
        return bare_queries(path, numbers[start:], [line.strip() for line in lines[start:]])
    if header:
        # Under a heading for the id and one for the text, a text may hold the delimiter without quotes.
        most_cells = 2 if len(headings) == len(header) == 2 and id_position(header) == 0 else 0
        rows = list(read_rows(text, path, dialect, most_cells=most_cells))
        if rows[0][0] < header_line:
            notes.warning("%s:%d: this is the header, so the lines above it are skipped", path, header_line)
        return _from_columns(
            [row for row in rows if row[0] > header_line and row[1] != headings], header, dialect, path
        )
    if by_number:
        rows = list(read_rows(text, path, dialect))
        names = [str(number + 1) for number in range(max(len(cells) for _, cells in rows))]
        records = [(line, cells[0], zip(names, cells, strict=False)) for line, cells in rows]
        return tabulate(path, records)
    return _from_pairs(text, numbers, lines, dialect, path, renumber)


def _from_car_paths(path: str, numbers: Sequence[int], lines: list[str]) -> TopicTable:
    """TREC CAR lists only ids, each of them the URL-encoded path of headings to search for."""
    ids = [line.strip() for line in lines]
    texts = [BREAK.join(map(unquote, re.sub(r"^(enwiki|tqa\d?):", "", topic).split("/"))) for topic in ids]
    return TopicTable(path, ids, numbers, {"title": texts})


def _is_query_log(lines: list[str]) -> bool:
    """Tell whether a colon ends each id. It is inside the ids if what comes before it repeats, as `enwiki:` does."""
    first = _WORD_AND_MARK.match(lines[0])
    if not first or first[2] != ":":
        return False
    if first[1].isdigit():
        return True
    heads = {match[1] for match in map(_WORD_AND_MARK.match, lines) if match and match[2] == ":"}
    return len(heads) == len(lines) and not any("%20" in line.split()[0] for line in lines)


def _are_bare(lines: list[str], by_number: bool) -> bool:
    """Tell whether each line is only a query, with neither an id nor a second column."""
    if by_number or any(map(_NUMBERED.match, lines)) or all(map(_WORD_AND_MARK.match, lines)):
        return False
    return 2 * sum(1 for line in lines if _CELL_BOUNDARY.search(line.strip())) <= len(lines)


def _find_header(rows: Iterator[Row]) -> tuple[Row, list[str]]:
    """Return the header's row and the columns' names. A header below a caption must name both the id and a field."""
    for position, row in enumerate(islice(rows, 5)):
        names = list(map(field_name, row[1]))
        may_be_header = not position or (id_position(names) is not None and not FIELD_NAMES.keys().isdisjoint(names))
        if len(names) > 1 and may_be_header and (header := _header(row[1])):
            return row, header
    return (0, []), []


def _header(cells: list[str]) -> list[str] | None:
    """Return the columns' names, if this row holds them."""
    names = list(map(field_name, cells))
    while len(names) > 1 and not names[-1]:
        names.pop()
    at = id_position(names)
    if at == 0:
        return names
    if re.search(r"\d", cells[0]):
        return None
    if names[0] in _QUERY_HEADINGS or (at and not FIELD_NAMES.keys().isdisjoint(names)):
        return names
    return ["id", *names[1:]] if names[1:] and names[1] in _QUERY_HEADINGS else None


def _short_row(path: str, row: Row, dialect: Dialect) -> UserError:
    mark = "a tab" if dialect.delimiter == "\t" else repr(dialect.delimiter)
    return UserError(
        f"{path}:{row[0]}: {dialect.delimiter.join(row[1])[:60]!r} is not a topic; write an id, {mark} and the text on "
        "each line, or name the --delimiter. If each line is only a query, use --delimiter tab --renumber."
    )


def _from_pairs(
    text: str, numbers: Sequence[int], lines: list[str], dialect: Dialect, path: str, renumber: bool
) -> TopicTable:
    """With no header, a row is an id and then its text."""
    pairs: Iterator[list[str]]
    if dialect.quoted or dialect.delimiter == " ":
        rows = dict(read_rows(text, path, dialect, most_cells=2))
        numbers, pairs = list(rows), iter(rows.values())
    else:  # long query logs take this path, which is twice as fast
        pairs = map(str.split, lines, repeat(dialect.delimiter), repeat(1))
    ids: list[str] = []
    texts = []
    for cells in pairs:
        if len(cells) < 2:
            raise _short_row(path, (numbers[len(ids)], cells), dialect)
        ids.append(cells[0])
        texts.append(cells[1].strip())
    _check_first_column(path, numbers, ids, renumber)
    if dialect.delimiter == "\t" and all("\t" in text for text in texts):
        notes.warning("%s: all columns after the id are read as one text; --fields 2 chooses the second alone", path)
    if dialect.delimiter == ":" and len(texts) > 1 and all(re.match("[1-4]:", text) for text in texts):
        texts = [text[2:] for text in texts]  # the 2009 track wrote id:priority:query
    return TopicTable(path, ids, numbers, {"title": texts})


def _check_first_column(path: str, numbers: Sequence[int], cells: list[str], renumber: bool) -> None:
    """The first column is not searched, so it must not be the query. To be discarded, it must plainly hold ids."""
    if not renumber and "".join(cells).isascii():
        return
    for number, cell in zip(numbers, map(str.strip, cells), strict=True):
        if not _PLAIN_ID.fullmatch(cell) if renumber else _UNSPACED_WORDS.search(cell) and not cell[-1].isdigit():
            raise UserError(
                f"{path}:{number}: {cell[:60]!r} may be an id or the query. Use --renumber --fields 1 to search this "
                "column, or --fields 2 for the next. If each line is only a query, use --delimiter tab --renumber."
            )


def _from_columns(rows: list[Row], names: list[str], dialect: Dialect, path: str) -> TopicTable:
    at = id_position(names)
    records: list[Record] = []
    for number, cells in rows:
        if at is not None and len(cells) < max(2, at + 1):
            raise _short_row(path, (number, cells), dialect)
        if any(cells[len(names) :]):
            raise UserError(
                f"{path}:{number}: {len(cells)} cells under {len(names)} headings; "
                f"quote text with {dialect.delimiter!r}"
            )
        fields = [(name, cells[i]) for i, name in enumerate(names[: len(cells)]) if name and i != at]
        records.append((number, None if at is None else cells[at], fields))
    return tabulate(path, records)
