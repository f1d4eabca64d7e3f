"""Values that are attached at run time come from a table of docnos and numbers, a mapping or a pandas Series."""

import math
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from testbed.errors import UserError, some_of
from testbed.formats.digests import digest_chunks
from testbed.formats.files import PARQUET, Decoding, decode_blocks, read_blocks
from testbed.formats.frames import is_missing
from testbed.formats.ids import everywhere, identifiers
from testbed.formats.lines import content_lines
from testbed.formats.malformed import Malformed, locate_faults
from testbed.formats.records import DOCNO, find
from testbed.formats.tables import WHITE_SPACE, Row, find_dialect, split_header, split_rows, trim_cells
from testbed.formats.value_styles import (
    COMMA,
    DOTTED,
    GROUPED,
    IF_DAY,
    MONTH,
    NO_VALUE,
    SHORT_YEAR,
    describe_doubt,
    find_unsettled,
    read_cell,
    settle,
)
from testbed.formats.values import ADVICE, read_value, value_name, value_text
from testbed.machine.garbage import pause_collector
from testbed.methods import IN_PYTHON
from testbed.strings import Strings, strings_of

_ROWS_AT_ONCE = 1 << 16
_IDS = (*DOCNO, "id")
_Entry = tuple[str, float, bool, int]  # This is one row of a ValueBlock.


class ValueBlock(NamedTuple):
    docnos: Strings
    numbers: np.ndarray
    are_dates: np.ndarray
    lines: np.ndarray  # These count from 1. A program's own values have their positions.


@pause_collector()
def _read_block(rows: Iterator[_Entry]) -> ValueBlock | None:
    if not (some := list(islice(rows, _ROWS_AT_ONCE))):
        return None
    docnos, numbers, are_dates, lines = zip(*some, strict=True)
    encoded = strings_of(list(map(str.encode, docnos)))
    return ValueBlock(encoded, np.array(numbers), np.array(are_dates), np.array(lines, np.int64))


def _blocks(rows: Iterator[_Entry]) -> Iterator[ValueBlock]:
    while block := _read_block(rows):
        yield block


class _DecimalMarkCheck:
    """Beside a decimal comma, the point of 1.234 may mark the thousands. A call says so once both are seen."""

    def __init__(self) -> None:
        self._firsts: dict[int, str] = {}

    def __call__(self, text: str) -> str | None:
        firsts = self._firsts
        may_be_comma = COMMA not in firsts and ("," in text or text.count(".") > 1)
        if may_be_comma or (DOTTED not in firsts and text[-4:-3] == "." and text[0] != "0"):
            firsts.setdefault(read_cell(text)[0], text)
            if COMMA in firsts and DOTTED in firsts:
                return f"beside {firsts[COMMA]}, the point of {firsts[DOTTED]} may mark the thousands; {ADVICE}"
        return None


class GivenValues:
    """These are a program's own values. A run's record has only their digest."""

    def __init__(self, name: str, source: Any) -> None:
        self.place, self.source = f"values[{name!r}]", source

    def _rows(self) -> Iterator[_Entry]:
        """None and NaN are how Python and pandas say that a value is missing."""
        docnos = identifiers(list(self.source.keys()), everywhere(self.place))
        check = _DecimalMarkCheck()
        for position, (docno, (_, given)) in enumerate(zip(docnos, self.source.items(), strict=True), 1):
            if type(given) is float and math.isfinite(given):
                yield docno, given + 0.0, False, position
            elif value := read_value(text := value_text(given)):
                if clash := check(text.strip()):
                    raise UserError(f"{self.place}: {clash}")
                yield docno, value.number, value.is_date, position
            elif isinstance(given, str) or not (is_missing(given) or text in ("nan", "NaT")):
                raise UserError(f"{self.place}: the value of {docno} is {given!r:.60}; {ADVICE}")

    @cached_property
    def blocks(self) -> list[ValueBlock]:
        return list(_blocks(self._rows()))

    @cached_property
    def digest(self) -> str:
        arrays = (array for block in self.blocks for array in (*block.docnos, block.numbers, block.are_dates))
        return digest_chunks(array.data for array in arrays)

    def __repr__(self) -> str:
        return f"{IN_PYTHON}{self.digest}"


def _count_headings(name: str, cells: list[str]) -> int:
    """A row with a number is no header, though pandas gives the heading 0 to a Series that has no name."""
    if any(cell.strip() != "0" and read_value(cell) for cell in cells):
        return 0
    known = sum(value_name(cell) in (value_name(name), "value", "score") for cell in cells)
    return known + (not cells[0].strip() or find(cells, _IDS) is not None)


def _columns(header: list[str], name: str, path: str) -> tuple[int, int]:
    """Return the positions of the docno and of the value."""
    names, docno = list(map(value_name, header)), find(header, _IDS)
    if docno is None and len(header) > 2:
        raise UserError(f"{path}: which column has the docnos? Call it docno; the columns are {some_of(header)}")
    if docno is None:  # The docnos are then in the column that is not the value's own.
        docno = int(names[:1] == [value_name(name)])
    if len(header) <= 2:
        return docno, 1 - docno
    if value_name(name) not in names:
        raise UserError(f"{path}: the table needs a column {name}, or only two columns; it has {some_of(header)}")
    return docno, names.index(value_name(name))


def _numbered_lines(texts: Iterator[str]) -> Iterator[tuple[int, str]]:
    before = 0
    for text in filter(None, texts):
        numbers, lines = content_lines(text)
        yield from zip((number + before for number in numbers), lines, strict=True)
        before += text.count("\n")


def _find_cells(rows: Iterator[Row], name: str, path: str) -> Iterator[tuple[str, str, int]]:
    """Yield each row's docno, the text of its value, and its line."""
    header, rows = split_header(rows, path, partial(_count_headings, name))
    (docno_at, value_at), width = _columns(header, name, path), max(len(header), 2)
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            wanted = some_of(header) or "a docno and a number"
            raise Malformed(line, f"{' '.join(trim_cells(cells))[:80]!r} does not have the {width} columns: {wanted}")
        docno = cells[docno_at].strip().removeprefix("\ufeff")  # Joining files with cat leaves their byte-order marks.
        if not docno:
            raise Malformed(line, "the docno is blank; fill it in or remove the line")
        yield docno, cells[value_at].strip(), line


def _read_cells(cells: Iterator[tuple[str, str, int]], name: str) -> Iterator[_Entry]:
    """A cell such as 1/5/2018 or 1,234 waits until another has shown the file's style."""
    check, firsts, unsettled, waiting = _DecimalMarkCheck(), dict[int, int](), None, list[Any]()
    for docno, text, line in cells:
        style, number, is_date, if_month = read_cell(text)
        if style in (NO_VALUE, SHORT_YEAR):
            raise Malformed(line, f"the value is {text[:60]!r}; {ADVICE}, or remove the line")
        if clash := check(text):
            raise Malformed(line, clash)
        if style not in firsts:
            firsts[style] = line
            unsettled = find_unsettled(firsts.keys())
        if style in (IF_DAY, GROUPED):
            waiting.append((docno, style, number, if_month, line))
        else:
            yield docno, number, is_date, line
        if waiting and not unsettled:
            for docno, style, number, if_month, line in waiting:
                own = if_month if style == IF_DAY and MONTH in firsts else settle(number, style, firsts.keys())
                yield docno, own, style == IF_DAY, line
            waiting.clear()
    if unsettled:
        raise Malformed(firsts[unsettled], f"{describe_doubt(name, unsettled)}; {ADVICE}")


def read_value_file(path: str, name: str, decoding: Decoding) -> Iterator[ValueBlock]:
    """Yield a file's rows a block at a time. It has two columns, or a header that names the docnos and this value."""
    with closing(read_blocks(path)) as blocks:
        if (first := next(blocks, b"")).startswith(PARQUET):
            raise UserError(f"{path} is a Parquet file, not text. Save it as TSV.")
        texts = decode_blocks(chain([first], blocks), path, decoding)
        opening = "".join(islice(texts, 2))
        dialect = find_dialect(opening, None, None, WHITE_SPACE, whole=False)
        with locate_faults(path):
            rows = split_rows(_numbered_lines(chain([opening], texts)), dialect, "tabs between the columns")
            yield from _blocks(_read_cells(_find_cells(rows, name, path), name))
