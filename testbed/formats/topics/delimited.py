"""Topics may come one a row: in a table with or without a header, in a query log, or as lines with no id."""

import re
from urllib.parse import unquote

from testbed.errors import UserError, notes
from testbed.formats.lines import content_lines
from testbed.formats.records import find, from_rows
from testbed.formats.tables import Dialect, find_dialect, read_rows, split_header
from testbed.formats.topics.table import BREAK, ID, TOPICS, TopicTable, field_name, tabulate

# A colon or a space is a delimiter only after an id. A colon before %20 is within one of TREC CAR's ids.
_AFTER_AN_ID = {":": r'^(?:\d+|[^\s,;:|"]++(?!\S*%20)) *:', " ": r'^(?=\S*\d)[^\s,;|"]+ (?! *[,;:|])'}
_LIKE_AN_ID = re.compile(r"\s*[^\s\d,;:|]*\d")
_CELL_BOUNDARY = re.compile(r"[,;|](?!\s|$|(?<=\d,)\d{3})")  # Prose has a space after each mark, but for 1,000.
_WORD_AND_MARK = re.compile(r"\s*[^\s,;:|]+ *[,;:|]")
_PLAIN_ID = re.compile(r"(?=\D*\d)[!-~]+|")
_CAR_PATH = re.compile(r"(?!\d+:)(?:[^\s,;|]|[,;]%20)+\s*")
_ONE_A_LINE = "If each line is only a query, use --delimiter tab --renumber"


def read(
    text: str, path: str, delimiter: str | None, quoting: str | None, renumber: bool, by_number: bool
) -> TopicTable:
    """With `by_number`, the user chooses among the columns of a table with no header by their numbers."""
    numbers, lines = content_lines(text)

    def by_line(ids: list[str] | list[None], texts: list[str]) -> TopicTable:
        return TopicTable(path, ids, {"title": texts}, lambda row: f"{path}:{numbers[row]}")

    if delimiter is None and "%20" in text and all(map(_CAR_PATH.fullmatch, lines)):
        ids = list(map(str.strip, lines))  # TREC CAR lists only ids, which are the headings to search for.
        return by_line(ids, [BREAK.join(map(unquote, re.sub(r"^\w+:", "", one).split("/"))) for one in ids])
    dialect = find_dialect(text, delimiter, quoting, _AFTER_AN_ID)
    is_certain = delimiter is not None or dialect.delimiter == "\t"
    if not (any(dialect.delimiter in line.strip() for line in lines) if is_certain else by_number or _are_rows(lines)):
        if len(lines) > 1 and field_name(lines[0]) in ("title", "text", "desc"):
            numbers, lines = numbers[1:], lines[1:]
        return by_line([None] * len(lines), list(map(str.strip, lines)))
    check_ids = renumber or (dialect.delimiter == " " and not is_certain)
    return _from_table(text, path, dialect, by_number, check_ids)


def _are_rows(lines: list[str]) -> bool:
    """Tell lines that have an id or several columns from bare queries."""
    if any(map(_LIKE_AN_ID.match, lines)) or all(map(_WORD_AND_MARK.match, lines)):
        return True
    return 2 * sum(bool(_CELL_BOUNDARY.search(line)) for line in lines) > len(lines)


def _from_table(text: str, path: str, dialect: Dialect, by_number: bool, check_ids: bool) -> TopicTable:
    header, rows = split_header(read_rows(text, path, dialect), path, TOPICS.count_headings)
    if header and find(header, ID) is None and not TOPICS.count_headings(header[:1]):
        header[0] = "id"
    headings = header or ["id", "query"]
    if by_number and not header:
        rows = iter(listed := [(line, [cells[0], *cells]) for line, cells in rows])
        headings = ["id", *map(str, range(1, max((len(cells) for _, cells in listed), default=0)))]
    # After an id, a table's one text may hold the delimiter without quotes.
    is_pair = len(headings) == 2 and find(headings, ID) == 0
    joiner = (f"{dialect.delimiter} " if dialect.quoted and '"' in text else dialect.delimiter) if is_pair else ""
    table = tabulate(from_rows(headings, rows, path, 2, joiner, f", or name the --delimiter. {_ONE_A_LINE}"))
    if header or by_number:
        return table
    if check_ids:
        _check_first_column(table)
    texts = table.columns.setdefault("title", [""] * len(table.ids))
    if dialect.delimiter == "\t" and all("\t" in one for one in texts):
        notes.warning("%s: all columns after the id are read as one text; --fields 2 chooses the second alone", path)
    if dialect.delimiter == ":" and len(texts) > 1 and all(re.match("[1-4]:", one) for one in texts):
        texts[:] = [one[2:] for one in texts]  # The Million Query track of 2009 wrote id:priority:query.
    return table


def _check_first_column(table: TopicTable) -> None:
    """The first column is not searched, so it must plainly hold ids and not the queries."""
    for row, cell in enumerate(table.ids):
        if not _PLAIN_ID.fullmatch(cell):
            raise UserError(
                f"{table.place(row)}: {cell[:60]!r} may be an id or the query. Use --renumber --fields 1 to search "
                f"this column, or --fields 2 for the next. {_ONE_A_LINE}."
            )
