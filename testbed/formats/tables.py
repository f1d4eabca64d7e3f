"""The one reader of delimited tables: topics, judgments, thesauri and documents in TSV or CSV.

`find_dialect` decides how cells are separated and quoted, unless the user has said so. `split_rows` then cuts a
stream of lines into rows, and `read_rows` does that for a text in memory. What the columns mean is up to the caller.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

from testbed.errors import UserError

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|", "colon": ":", "space": " "}
QUOTINGS = ("csv", "none")
LONGEST_CELL = 256 << 20  # characters

Row = tuple[int, list[str]]  # where the row starts, and its cells

_SAMPLE = 1 << 16  # characters
_SAMPLE_ROWS = 200
_QUOTED_CELL = re.compile(r'(?:^|(?<=[\t,;|])) *"(?:[^"]+|"")*+(?:"|\Z)', re.MULTILINE)
_SPACE_BETWEEN_CELLS = re.compile(r"(?<![,;|\s])\s++(?![,;|])")
_PUNCTUATION = re.compile(r"(?<=\S)\S ")
_DELIMITER_HINT = re.compile(r'\s*"?sep=(.)"?\s*$', re.MULTILINE)  # Excel obeys such a first line
_BLANK = " \t\r\n\x1a"  # DOS ends a file with Ctrl-Z

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


class Dialect(NamedTuple):
    delimiter: str  # a space stands for any run of white space
    quoted: bool  # if false, quotation marks are text and every line is one row


class QuotingError(Exception):
    """A row's quotation marks break the rules of CSV."""

    def __init__(self, place: int, cause: object) -> None:
        super().__init__(f"cannot read this row as CSV ({cause}). Close each quoted cell, and double the quotes in it")
        self.place = place


def find_dialect(
    text: str,
    delimiter: str | None = None,
    quoting: str | None = None,
    *,
    candidates: str = "\t,;|",
    whole: bool = True,
) -> Dialect:
    """Return the dialect of a table. `delimiter` and `quoting` are the user's options, and None leaves one open.

    If no candidate occurs, the first is taken. With `whole` false, `text` is only the start of the file.
    """
    if quoting not in (None, *QUOTINGS):
        raise UserError(f"quoting is {quoting!r}; give csv, or none if quotation marks are part of the text")
    mark = _find_delimiter(text[:_SAMPLE], candidates) if delimiter is None else _parse_delimiter(delimiter)
    if quoting:
        return Dialect(mark, quoting == "csv")
    return Dialect(mark, mark in ",;" or (mark != " " and _shows_quoting(text, mark, whole)))


def _parse_delimiter(name: str) -> str:
    mark = DELIMITERS.get(str(name).lower(), "\t" if name == r"\t" else str(name))
    if len(mark) != 1 or mark in '"\r\n':
        raise UserError(f"the delimiter is {name!r}; give one character, or one of {', '.join(DELIMITERS)}")
    return mark


def _find_delimiter(sample: str, candidates: str) -> str:
    """Choose the tab if half the rows have one, since prose has none. Otherwise choose the mark in the most rows."""
    if hint := _DELIMITER_HINT.match(sample):
        return hint[1]
    lines = (_QUOTED_CELL.sub("q", sample) if '"' in sample else sample).split("\n")
    rows = list(islice((line.strip() for line in lines if line.strip() and not _is_comment(line)), _SAMPLE_ROWS))
    if "\t" in candidates and 2 * sum("\t" in row for row in rows) >= len(rows):
        return "\t"

    def evidence(mark: str) -> tuple[int, int, int]:
        """Break a tie against a mark that is spaced as in prose, and then for the mark that comes first."""
        pattern = _SPACE_BETWEEN_CELLS if mark == " " else re.compile(re.escape(mark))
        found = list(filter(None, map(pattern.search, rows)))
        in_prose = sum(bool(_PUNCTUATION.match(match.string, match.start())) for match in found)
        return len(found), -in_prose, -sum(match.start() for match in found)

    return max(candidates, key=evidence)


def _shows_quoting(text: str, delimiter: str, whole: bool) -> bool:
    """Tell whether a CSV writer made this TSV. A query such as "hot dog" must otherwise keep its quotation marks.

    The text must be valid CSV, and have a quoted first column, rows that only quoting makes even, or a doubled
    quote. The last does not count in a mere sample: the rest might not be CSV, and the words are the same either way.
    """
    if not (text.lstrip().startswith('"') or '\n"' in text or f'{delimiter}"' in text):
        return False
    lines = list(enumerate(text.split("\n")))
    if not whole and len(lines) > 1:
        del lines[-1]
    rest = iter(lines)
    quoted: list[Row] = []
    try:
        quoted.extend(split_rows(rest, Dialect(delimiter, True)))
    except QuotingError as error:
        if whole or next(rest, None):
            return False
        del lines[error.place :]  # the sample ends inside this row
    plain = list(split_rows(lines, Dialect(delimiter, False)))
    return (
        any(cells[0].startswith('"') for _, cells in plain[:2])
        or _count_ragged(quoted) < _count_ragged(plain)
        or (whole and any('"' in cell for row in quoted for cell in row[1] if _quote(cell) in lines[row[0]][1]))
    )


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _count_ragged(rows: list[Row]) -> int:
    return len(rows) - max(Counter(len(cells) for _, cells in rows).values(), default=0)


def _is_comment(line: str) -> bool:
    """A comment needs a space after its #, because "#1" may be an id."""
    return line.lstrip(_BLANK + ",;")[:2].rstrip("\r\n") in ("#", "# ")


def split_rows(
    lines: Iterable[tuple[int, str]], dialect: Dialect, *, comments: bool = False, most_cells: int = 0
) -> Iterator[Row]:
    """Yield the rows that are not blank, with their cells stripped. No line is read before its row is asked for.

    Each line comes with its place, such as its number or its offset, and a row has the place of its first line.
    With `most_cells`, the last cell takes the rest of its row. Bad quoting raises `QuotingError`.
    """
    delimiter, quoted = dialect
    separator, blank = None if delimiter == " " else delimiter, _BLANK + delimiter
    lines = iter(lines)
    # One reader serves every row that is a single line of valid CSV. If it asks for a second line, `pop` fails.
    waiting: list[str] = []
    one_line = csv.reader(iter(waiting.pop, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    for place, line in lines:
        start = line.lstrip(blank)
        if not start or (start[0] == "#" and comments and _is_comment(line)):
            continue
        if "sep=" in start[:5] and _DELIMITER_HINT.match(line):
            continue
        if not quoted or '"' not in line:
            yield place, list(map(str.strip, line.split(separator, most_cells - 1)))
            continue
        waiting.append(line)
        try:
            cells = list(map(str.strip, next(one_line)))
        except (IndexError, csv.Error):
            cells = _split_quoted(place, chain([line], (more for _, more in lines)), delimiter)
        if most_cells and len(cells) > most_cells:
            cells[most_cells - 1 :] = [f"{delimiter} ".join(filter(None, cells[most_cells - 1 :]))]
        if any(cells):
            yield place, cells


def _split_quoted(place: int, lines: Iterator[str], delimiter: str) -> list[str]:
    """Read one row, from as many lines as it spans."""

    def trim(line: str) -> str:
        """Strict CSV allows no space after a closing quote, but people type one."""
        return re.sub(rf'(?<!")("(?:"")*+) +(?={re.escape(delimiter)})', r"\1", line)

    # A row that is valid as it stands is not trimmed, since a quote before a space may be part of its text.
    as_written, again = tee(line.rstrip(" \r\n\x1a") + "\n" for line in lines)
    for attempt in (as_written, map(trim, again)):
        reader = csv.reader(attempt, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            return list(map(str.strip, next(reader)))
        except csv.Error as error:
            cause = error
    raise QuotingError(place, cause)


def read_rows(
    text: str, path: str, dialect: Dialect, *, most_cells: int = 0, option: str = "--quoting none"
) -> Iterator[Row]:
    """Yield a text's rows with their line numbers, skipping comments. `option` is how the user turns quoting off."""
    try:
        yield from split_rows(enumerate(text.split("\n"), 1), dialect, comments=True, most_cells=most_cells)
    except QuotingError as error:
        raise UserError(f"{path}:{error.place}: {error}. If the quotes are part of the text, use {option}.") from None
