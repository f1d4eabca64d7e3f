"""Values that are attached at run time come from a table of docnos and numbers, a mapping or a pandas Series."""

import math
from collections.abc import Iterable, Iterator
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
    style_of_column,
)
from testbed.formats.values import ADVICE, read_value, value_name, value_text
from testbed.machine.garbage import pause_collector
from testbed.methods import IN_PYTHON
from testbed.strings import Strings, join_strings, strings_of

_ROWS_AT_ONCE = 1 << 11  # As Python objects, more would not stay in the cache.
_PARTS_OF_A_BLOCK = 32  # A rank is dealt this many times as many rows at once.
_IDS = (*DOCNO, "id")
_Entry = tuple[str, float, bool, int]  # This is one row of a ValueBlock.


class ValueBlock(NamedTuple):
    docnos: Strings
    numbers: np.ndarray
    are_dates: np.ndarray
    lines: np.ndarray  # These count from 1. A program's own values have their positions.


def _read_parts(rows: Iterator[_Entry]) -> Iterator[ValueBlock]:
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        docnos, numbers, are_dates, lines = zip(*some, strict=True)
        encoded = strings_of(list(map(str.encode, docnos)))
        yield ValueBlock(encoded, np.array(numbers), np.array(are_dates), np.array(lines, np.int64))


@pause_collector()
def _join_next(parts: Iterator[ValueBlock]) -> ValueBlock | None:
    if not (some := list(islice(parts, _PARTS_OF_A_BLOCK))):
        return None
    docnos, *columns = zip(*some, strict=True)
    return ValueBlock(join_strings(docnos), *map(np.concatenate, columns))


def _join_parts(parts: Iterator[ValueBlock]) -> Iterator[ValueBlock]:
    while block := _join_next(parts):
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
        return list(_join_parts(_read_parts(self._rows())))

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


def _check_widths(rows: list[Row], header: list[str], width: int) -> None:
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            wanted = some_of(header) or "a docno and a number"
            raise Malformed(line, f"{' '.join(trim_cells(cells))[:80]!r} does not have the {width} columns: {wanted}")


def _find_cells(rows: list[Row], header: list[str], columns: tuple[int, int]) -> list[list[str]]:
    """Return the rows' docnos and the texts of their values."""
    width, table = max(len(header), 2), [cells for _, cells in rows]
    if set(map(len, table)) != {width}:
        _check_widths(rows, header, width)
    docnos, texts = ([cells[column].strip() for cells in table] for column in columns)
    docnos = [docno.removeprefix("\ufeff") for docno in docnos]  # Joining files with cat leaves their byte-order marks.
    if "" in docnos:
        raise Malformed(rows[docnos.index("")][0], "the docno is blank; fill it in or remove the line")
    return [docnos, texts]


class _CellReader:
    """A cell such as 1/5/2018 or 1,234 waits until another has shown the file's style."""

    def __init__(self, name: str) -> None:
        self._name, self._check, self._firsts, self._waiting = name, _DecimalMarkCheck(), dict[int, int](), list[Any]()
        self._unsettled: int | None = None

    def _note_style(self, style: int, line: int) -> None:
        if style not in self._firsts:
            self._firsts[style] = line
            self._unsettled = find_unsettled(self._firsts.keys())

    def _release(self) -> Iterator[_Entry]:
        if self._waiting and not self._unsettled:
            waiting, self._waiting, styles = self._waiting, [], self._firsts.keys()
            for docno, style, number, if_month, line in waiting:
                own = if_month if style == IF_DAY and MONTH in styles else settle(number, style, styles)
                yield docno, own, style == IF_DAY, line

    def _read_each(self, cells: Iterable[tuple[str, str, int]]) -> Iterator[_Entry]:
        for docno, text, line in cells:
            style, number, is_date, if_month = read_cell(text)
            if style in (NO_VALUE, SHORT_YEAR):
                raise Malformed(line, f"the value is {text[:60]!r}; {ADVICE}, or remove the line")
            if clash := self._check(text):
                raise Malformed(line, clash)
            self._note_style(style, line)
            if style in (IF_DAY, GROUPED):
                self._waiting.append((docno, style, number, if_month, line))
            else:
                yield docno, number, is_date, line
            yield from self._release()

    def read(self, docnos: list[str], texts: list[str], lines: list[int]) -> Iterator[ValueBlock]:
        """Nearly every long file has only plain numbers, which are read a column at a time. None has two readings."""
        if self._waiting or (style := style_of_column(texts)) is None:
            yield from _read_parts(self._read_each(zip(docnos, texts, lines, strict=True)))
            return
        self._note_style(style, lines[0])
        numbers = np.fromiter(map(float, texts), float) + 0.0
        yield ValueBlock(
            strings_of(list(map(str.encode, docnos))), numbers, np.zeros(len(lines), bool), np.array(lines)
        )

    def finish(self) -> None:
        if self._unsettled:
            raise Malformed(self._firsts[self._unsettled], f"{describe_doubt(self._name, self._unsettled)}; {ADVICE}")


def _read_rows(rows: Iterator[Row], name: str, path: str) -> Iterator[ValueBlock]:
    header, rows = split_header(rows, path, partial(_count_headings, name))
    columns, reader = _columns(header, name, path), _CellReader(name)
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        docnos, texts = _find_cells(some, header, columns)
        yield from reader.read(docnos, texts, [line for line, _ in some])
    reader.finish()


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
            yield from _join_parts(_read_rows(rows, name, path))
