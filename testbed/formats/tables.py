"""This is the one reader of delimited tables: topics, judgments, runs, thesauri and documents in TSV or CSV.

It finds the dialect and the header, and cuts the rows. What the columns mean is up to the caller.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, repeat
from typing import NamedTuple

from testbed.errors import UserError, notes
from testbed.formats.lines import content_lines
from testbed.formats.malformed import Malformed, locate_faults

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|", "colon": ":", "space": " "}
SAMPLE = 1 << 16  # This many characters show the delimiter.
WHITE_SPACE = {" ": r"(?<![,;|\s])\s++(?![,;|])"}  # A space beside another delimiter separates nothing.
_OPTION = "--quoting none"  # A thesaurus spells it otherwise.

Row = tuple[int, list[str]]  # A row has the place of its first line, and its cells.

csv.field_size_limit(max(csv.field_size_limit(), 256 << 20))


class Dialect(NamedTuple):
    delimiter: str  # A space stands for any run of white space.
    quoted: bool  # If this is false, quotation marks are text and every line is one row.


def find_dialect(
    text: str, delimiter: str | None, quoting: str | None, more: Mapping[str, str] = {}, whole: bool = True
) -> Dialect:
    """Return the dialect that the user's options give, with the defaults for those that are None.

    `more` has further delimiters, each with the pattern that shows it in a line. `whole` is false for a sample.
    """
    if quoting not in (None, "csv", "none"):
        raise UserError(f"quoting is {quoting!r}; give csv, or none if quotation marks are part of the text")
    if delimiter is None:
        delimiter = _find_delimiter(text[:SAMPLE], {"\t": "\t", ",": ",", ";": ";", "|": r"\|", **more})
    mark = DELIMITERS.get(str(delimiter).lower(), str(delimiter).replace(r"\t", "\t"))
    if len(mark) != 1 or mark in '"\r\n':
        raise UserError(f"the delimiter is {delimiter!r}; give one character, or one of {', '.join(DELIMITERS)}")
    return Dialect(mark, quoting == "csv" if quoting else mark in ",;" or _needs_quoting(text, mark, whole))


def _quoted_cell(marks: str) -> re.Pattern[str]:
    return re.compile(rf'(?<![^\n{re.escape(marks)}]) *"((?:[^"]+|"")*+)(?:" *(?![^\r\n{re.escape(marks)}])|\Z)')


def _find_delimiter(sample: str, patterns: Mapping[str, str]) -> str:
    """Choose the tab if half of the lines have one. Otherwise choose the mark in the most lines, or the leftmost."""
    if hint := re.match(r"\s*sep=(.) *\r?\n", sample):  # Excel obeys such a first line.
        return hint[1]
    lines = [line.strip() for line in content_lines(_quoted_cell("\t,;|").sub("q", sample))[1][:200]]
    found = {mark: list(filter(None, map(re.compile(shown).search, lines))) for mark, shown in patterns.items()}
    if 2 * len(found["\t"]) >= len(lines):
        return "\t"
    return max(found, key=lambda mark: (len(found[mark]), -sum(match.end() for match in found[mark])))


def _needs_quoting(text: str, mark: str, whole: bool) -> bool:
    """Tell whether a CSV writer made this table. A query such as "hot dog" must otherwise keep its quotation marks.

    A doubled quote does not count in a sample, since the rest may not be CSV and the words are the same either way.
    """
    if '"' not in text:
        return False
    text = text if whole else text.rpartition("\n")[0] or text
    cell = _quoted_cell(mark)
    unquoted = cell.sub("q", text + "\n")
    if f'{mark}"' in mark + unquoted.replace("\n", mark) or (whole and not unquoted.endswith("\n")):
        return False  # A cell opens with a quote, and does not end as CSV's do.
    has_quoted_id = bool(re.match(r'\s*+(?:.*\n\s*+)?"', text))
    if has_quoted_id or mark in " :":
        return has_quoted_id
    is_doubled = whole and any('""' in inner for inner in cell.findall(text))
    return is_doubled or _count_ragged(unquoted, mark) < _count_ragged(text, mark)


def _count_ragged(text: str, mark: str) -> int:
    widths = Counter(line.count(mark) for line in text.split("\n") if line.strip())
    return widths.total() - max(widths.values(), default=0)


def split_rows(lines: Iterable[tuple[int, str]], dialect: Dialect, option: str = _OPTION) -> Iterator[Row]:
    """Yield the rows that are not blank. Each line comes with its place, such as its number or its offset."""
    mark, places = dialect.delimiter, []
    if not dialect.quoted:  # DOS ends a file with Ctrl-Z.
        blank = f" \t\r\n\x1a{mark}"
        yield from ((place, line.split(mark.strip(" ") or None)) for place, line in lines if line.lstrip(blank))
        return

    def feed() -> Iterator[str]:
        for place, line in lines:
            places.append(place)
            yield line.rstrip(" \r\n\x1a") + "\n"

    try:
        for cells in csv.reader(feed(), delimiter=mark, skipinitialspace=True, strict=True):
            if any(map(str.strip, cells)):
                yield places[0], cells
            places.clear()
    except csv.Error as error:
        problem = f"cannot read this row as CSV ({error}). Close each quoted cell, and double the quotes in it."
        raise Malformed(places[0], f"{problem} If the quotes are part of the text, use {option}.") from None


def read_rows(text: str, path: str, dialect: Dialect, option: str = _OPTION) -> Iterator[Row]:
    """Yield a text's rows with their line numbers, without its comments. The cells are not stripped."""
    numbers, lines = content_lines(text)
    if not (dialect.quoted and '"' in text):
        return zip(numbers, map(str.split, lines, repeat(dialect.delimiter.strip(" ") or None)), strict=True)
    with locate_faults(path):
        content = set(numbers)
        return iter([row for row in split_rows(enumerate(text.split("\n"), 1), dialect, option) if row[0] in content])


def find_header(rows: list[Row], count_headings: Callable[[list[str]], int]) -> tuple[Row | None, int]:
    """Return the header, and the number of rows before the first record.

    A header is one of the first five rows. It has two known headings, or one if no row above it could be a record
    and it does not start like an id. Below it, a row with no letter or digit holds only units or a rule.
    """
    enough = 1
    for at, (_, cells) in enumerate(rows[:5]):
        if len(cells) > 1 and count_headings(cells) >= (2 if re.search(r"\d", cells[0]) else enough):
            has_units = any(not re.search(r"[^\W_]", "".join(below)) for _, below in rows[at + 1 : at + 2])
            return rows[at], at + 1 + has_units
        if sum(bool(cell.strip()) for cell in cells) > 1:
            enough = 2
    return None, 0


def split_header(
    rows: Iterator[Row], path: str, count_headings: Callable[[list[str]], int]
) -> tuple[list[str], Iterator[Row]]:
    """Return the headings, if there are any, and the rows of records. The header may come again among those."""
    first = list(islice(rows, 6))
    header, start = find_header(first, count_headings)
    rows = chain(first[start:], rows)
    if not header:
        return [], rows
    if header is not first[0]:
        notes.warning("%s:%d: this is the header, so the lines above it are skipped", path, header[0])
    return trim_cells(header[1]), (row for row in rows if row[1] != header[1])


def trim_cells(cells: list[str]) -> list[str]:
    """Strip the cells, and drop the blank ones that a spreadsheet leaves at the end of a row."""
    cells = list(map(str.strip, cells))
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    return cells
