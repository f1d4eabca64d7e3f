"""Text in columns parted by white space, cut up by NumPy: a run has too many lines for a Python object each."""

from collections.abc import Iterator

import numpy as np
import orjson

_BLOCK = 1 << 19  # bytes; a block's temporary arrays stay in the processor's cache
_SPACE, _NEWLINE, _COMMENT = b" \n#"


class Block:
    """Whole lines of a file. Its rows are those lines that are neither blank nor a comment."""

    def __init__(self, content: bytes, first_line: int) -> None:
        self._content = b"\n" + content + b"\n"
        characters = np.frombuffer(self._content, np.uint8)
        blank = characters <= _SPACE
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

    def column(self, column: int) -> np.ndarray:
        """As a bytes array. Every row must be wide enough."""
        cells = self._first_cells + column
        starts = self._starts[cells]
        lengths = self._ends[cells] - starts
        width = int(lengths.max())
        # A string of that width starts at every byte, so one gather fetches all cells; then their tails are cleared.
        strings = np.ndarray(len(self._content), f"S{width}", self._content + bytes(width), strides=(1,))[starts]
        masks = np.ndarray(width + 1, f"S{width}", b"\xff" * width + bytes(width), strides=(1,))[width - lengths]
        return (strings.view(np.uint8) & masks.view(np.uint8)).view(strings.dtype)


def blocks(content: bytes) -> Iterator[Block]:
    """The blocks that have rows."""
    start, line = 0, 1
    while start < len(content):
        end = content.find(b"\n", start + _BLOCK)
        end = len(content) if end < 0 else end
        block = Block(content[start:end], line)
        if len(block.lines):
            yield block
        start, line = end + 1, block.next_line


def numbers(cells: np.ndarray) -> np.ndarray:
    """A bytes array as float64, with NaN for what is no number."""
    text = np.full((len(cells), cells.itemsize + 1), ord(","), np.uint8)
    text[:, :-1] = np.maximum(cells.view(np.uint8), _SPACE).reshape(len(cells), -1)
    listed = text.tobytes()[:-1]
    try:
        # A JSON parser is several times as fast as NumPy's, but knows fewer spellings: not "+1", ".5" or "inf".
        if not any(mark in listed for mark in b'"[{ul'):  # strings, arrays, objects, true, false and null
            return np.array(orjson.loads(b"[" + listed + b"]"), np.float64).reshape(len(cells))
    except ValueError:
        pass
    return np.array(list(map(_number, cells.tolist())))


def _number(cell: bytes) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
