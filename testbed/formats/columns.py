"""NumPy cuts text into columns at white space, because a run has too many lines for a Python object each."""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from testbed.strings import PADDING, Strings, pack, prefixes_of

_SPACE, _TAB, _NEWLINE, _RETURN, _COMMENT = b" \t\n\r#"


class LineBlock:
    """A block holds whole lines of a file. Its rows are those lines that are neither blank nor a comment."""

    def __init__(self, content: bytes, first_line: int) -> None:
        self._content = b"\n" + content + b"\n"
        self._text = np.frombuffer(self._content + bytes(PADDING), np.uint8)
        characters = self._text[:-PADDING]
        blank = (characters == _SPACE) | (characters - np.uint8(_TAB) <= _RETURN - _TAB)  # This is C's isspace.
        edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
        self._starts, self._ends = edges[::2], edges[1::2]
        first_cells = np.searchsorted(self._starts, np.flatnonzero(characters == _NEWLINE))
        widths = np.diff(first_cells)
        rows = np.flatnonzero(widths)
        starts = self._starts[first_cells[rows]]
        rows = rows[(characters[starts] != _COMMENT) | ~blank[starts + 1]]
        self._first_cells = first_cells[rows]
        self.widths = widths[rows]
        self.lines = rows + first_line
        self.next_line = first_line + len(widths)

    def drop_first_row(self) -> None:
        self._first_cells, self.widths, self.lines = self._first_cells[1:], self.widths[1:], self.lines[1:]

    def row(self, row: int) -> list[str]:
        cells = slice(self._first_cells[row], self._first_cells[row] + self.widths[row])
        return [self._content[a:b].decode() for a, b in zip(self._starts[cells], self._ends[cells], strict=True)]

    def _cells(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the text, and the starts and lengths of a column's cells. Every row must be wide enough."""
        cells = self._first_cells + column
        starts = self._starts[cells]
        return self._text, starts, self._ends[cells] - starts

    def strings(self, column: int) -> Strings:
        return pack(*self._cells(column))

    def group_rows(self, column: int) -> tuple[list[bytes], np.ndarray]:
        """Group neighbouring rows that have the same cell. Return each group's cell and its number of rows."""
        text, starts, lengths = self._cells(column)
        prefixes, cut = prefixes_of(text, starts, lengths)
        is_first = np.append(True, (prefixes[1:] != prefixes[:-1]) | (lengths[1:] != lengths[:-1]))
        is_first[cut] = True
        firsts = np.flatnonzero(is_first)
        return pack(text, starts[firsts], lengths[firsts]).tolist(), np.diff(firsts, append=len(starts))

    def numbers(self, column: int) -> np.ndarray:
        """Return a column as float64, with NaN for what is no number."""
        text, starts, lengths = self._cells(column)
        prefixes, cut = prefixes_of(text, starts, lengths)
        prefixes[cut] = b"0"
        values = _numbers(prefixes)
        values[cut] = list(map(to_number, pack(text, starts[cut], lengths[cut]).tolist()))
        return values


def blocks(texts: Iterable[str]) -> Iterator[LineBlock]:
    """Make a block of each piece of a file that has rows. The pieces are whole lines."""
    line = 1
    for text in texts:
        block = LineBlock(text.rstrip("\x1a").removesuffix("\n").encode(), line)  # DOS ends a file with Ctrl-Z.
        if len(block.lines):
            yield block
        line = block.next_line


def _numbers(cells: np.ndarray) -> np.ndarray:
    text = np.full((len(cells), cells.itemsize + 1), ord(","), np.uint8)
    text[:, :-1] = np.maximum(cells.view(np.uint8), _SPACE).reshape(len(cells), -1)
    listed = text.tobytes()[:-1]
    try:
        # A JSON parser is several times as fast as NumPy's, but knows fewer spellings: not "+1", ".5" or "inf".
        if not any(mark in listed for mark in b'"[{ul'):  # These show JSON that is no number.
            return np.frombuffer(bytearray(struct.pack(f"{len(cells)}d", *orjson.loads(b"[" + listed + b"]"))))
    except (ValueError, struct.error):
        pass
    return np.array(list(map(to_number, cells.tolist())))


def to_numbers(values: Sequence[Any]) -> np.ndarray:
    try:
        return np.fromiter(map(float, values), np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        return np.array(list(map(to_number, values)))


def to_number(written: Any) -> float:
    """Return NaN for what is no number."""
    try:
        return float(written)
    except (TypeError, ValueError, OverflowError):
        return math.nan
