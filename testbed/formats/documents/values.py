"""A field whose whole text is a number or a date is also kept as a value, whether or not it is indexed.

Each piece is judged by itself, so what is kept of a document does not depend on the others that are read with it.
"""

import math
from functools import lru_cache

import numpy as np

from testbed.formats.columns import to_numbers
from testbed.formats.documents.batch import VALUE_ONLY, VALUE_ROW, DocumentBatch
from testbed.formats.documents.fields import BOOKKEEPING, canonical, is_title_or_text
from testbed.formats.documents.labels import LABEL
from testbed.formats.documents.report import Cells, ReadReport
from testbed.formats.value_styles import (
    DOTTED,
    IF_DAY,
    IF_MONTH,
    NO_VALUE,
    PLAIN,
    POINT,
    STYLES,
    read_cell,
    stored_name,
)
from testbed.formats.values import LONGEST, value_name
from testbed.native.buffers import Bytes, bytes_of
from testbed.native.jit import inline, kernel
from testbed.strings import pack

_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b" +-.09e"
_FULL_WIDTH = 0xEF  # Full-width digits start with this byte.
_EXACT_DIGITS = 15  # A float holds these exactly, so one division rounds as `float` does.
_MAY_BE_NUMBER, _MAY_BE_EITHER = math.inf, -math.inf


@inline
def _plain_number(text: Bytes, size: int) -> float:
    """Return a short decimal number. For any other text, return what it may be, or NaN if it can be no value."""
    whole = digits = exponents = others = 0
    point = -1
    for at in range(size):
        if _ZERO <= text[at] <= _NINE:
            whole, digits = 10 * whole + text[at] - _ZERO if digits < _EXACT_DIGITS else 0, digits + 1
        elif text[at] == _FULL_WIDTH:
            return _MAY_BE_EITHER
        elif text[at] == _POINT and point < 0:
            point = at
        elif text[at] | _SPACE == _E:
            exponents += 1
        elif (text[at] != _MINUS and text[at] != _PLUS) or (at and text[at - 1] | _SPACE != _E):
            others += 1
    if not digits:
        return math.nan
    if others or exponents or digits > _EXACT_DIGITS:
        return _MAY_BE_EITHER if others else _MAY_BE_NUMBER
    return (-whole if text[0] == _MINUS else whole) / 10 ** (size - 1 - point if point >= 0 else 0)


@inline
def _plain_style(text: Bytes, size: int) -> int:
    """Return the style of a number that has no comma and no groups."""
    first = int(text[0] == _MINUS or text[0] == _PLUS)
    for at in range(size):
        if text[at] == _POINT:
            is_dotted = at == size - 4 and 1 <= at - first <= 3 and text[first] != _ZERO
            return DOTTED if is_dotted and max(text[at + 1], text[at + 2]) <= _NINE else POINT
    return PLAIN


@kernel
def _screen(text: np.ndarray, pieces: np.ndarray, numbers: np.ndarray, styles: np.ndarray) -> None:
    """Trim the pieces, and settle most of them, since a table has too many cells for a Python call each."""
    for row in range(len(pieces)):
        start, end = pieces[row, 0], pieces[row, 1]
        while start < end and text[start] <= _SPACE:
            start += 1
        while start < end and text[end - 1] <= _SPACE:
            end -= 1
        pieces[row, 0], pieces[row, 1] = start, end
        numbers[row] = _plain_number(bytes_of(text) + start, end - start) if end - start <= LONGEST else math.nan
        styles[row] = NO_VALUE if math.isnan(numbers[row]) else _plain_style(bytes_of(text) + start, end - start)


def _texts(text: np.ndarray, pieces: np.ndarray) -> list[bytes]:
    return pack(text, pieces[:, 0], pieces[:, 1] - pieces[:, 0]).tolist()


@lru_cache(maxsize=1 << 15)  # Many documents share a date.
def _read_cell(text: bytes) -> tuple[int, float, bool, float]:
    return read_cell(text.decode())


@lru_cache(maxsize=1 << 14)
def _name_for(field: str) -> str:
    """Return the name of a field's values. Titles, texts, ids and labels give none, and so have an empty name."""
    key = field.removesuffix(VALUE_ONLY)
    return "" if is_title_or_text(key) or key in BOOKKEEPING or key.endswith(LABEL) else value_name(canonical(key))


class ValueFinder:
    """It finds the values in batches. A name keeps its number from batch to batch."""

    def __init__(self, report: ReadReport) -> None:
        self._report = report
        self._numbers: dict[str, int] = {}
        self._names: list[str] = []

    def _number(self, field: str, style: int) -> int:
        if (name := stored_name(_name_for(field), style)) not in self._numbers:
            self._numbers[name] = len(self._names)
            self._names.append(name)
        return self._numbers[name]

    def _numbers_of(self, batch: DocumentBatch, fields: np.ndarray, styles: np.ndarray | int) -> np.ndarray:
        counts = np.bincount(groups := len(STYLES) * fields + styles)
        names, used = np.zeros(len(counts), np.int32), counts.nonzero()[0].tolist()
        names[used] = [self._number(batch.fields[group // len(STYLES)], group % len(STYLES)) for group in used]
        return names[groups]

    def _count(self, batch: DocumentBatch, rows: np.ndarray, pieces: np.ndarray, styles: np.ndarray, base: int) -> None:
        """Tell the report how many cells of each field have each style, and which is the first."""
        filled = np.flatnonzero(pieces[:, 1] > pieces[:, 0])
        counts = np.bincount(groups := len(STYLES) * pieces[filled, 2] + styles[filled])
        firsts = np.full(len(counts), len(rows))
        np.minimum.at(firsts, groups, filled)
        for group in counts.nonzero()[0].tolist():
            (field, style), first = divmod(group, len(STYLES)), firsts[group]
            document, (start, end, _) = batch.first_piece.searchsorted(rows[first], "right") - 1, pieces[first]
            text = batch.text[start:end][:LONGEST].tobytes().decode(errors="ignore")
            example = f"{text!r} in {batch.docnos[document].decode(errors='replace')}"
            cells = Cells(int(counts[group]), base + int(batch.places[document]), example)
            self._report.count_values(_name_for(batch.fields[field]), style, cells)

    def _find(self, batch: DocumentBatch, rows: np.ndarray, base: int) -> np.ndarray:
        """Return the values of these pieces. If a document has several of one name, the first counts."""
        pieces, (numbers, seconds) = batch.pieces[rows], np.empty((2, len(rows)))
        styles, are_dates = np.empty(len(rows), np.int64), np.zeros(len(rows), bool)
        _screen(batch.text, pieces, numbers, styles)
        long, others = np.flatnonzero(numbers == _MAY_BE_NUMBER), np.flatnonzero(numbers == _MAY_BE_EITHER)
        numbers[long] = to_numbers(_texts(batch.text, pieces[long])) + 0.0
        if len(others):
            cells = map(_read_cell, _texts(batch.text, pieces[others]))
            styles[others], numbers[others], are_dates[others], seconds[others] = zip(*cells, strict=True)
        styles[~np.isfinite(numbers)] = NO_VALUE
        self._count(batch, rows, pieces, styles, base)
        found, documents = np.flatnonzero(styles != NO_VALUE), batch.first_piece.searchsorted(rows, "right") - 1
        keys = documents[found] << 32 | self._numbers_of(batch, pieces[found, 2], PLAIN)
        found = found if (keys[1:] > keys[:-1]).all() else found[np.unique(keys, return_index=True)[1]]
        found = found.repeat(1 + (styles[found] == IF_DAY))
        styles, numbers, again = styles[found], numbers[found], np.flatnonzero(found[1:] == found[:-1]) + 1
        styles[again], numbers[again] = IF_MONTH, seconds[found[again]]
        values = np.empty(len(found), VALUE_ROW)
        values["document"], values["name"] = documents[found], self._numbers_of(batch, pieces[found, 2], styles)
        values["number"], values["is_date"] = numbers, are_dates[found]
        return values

    def apply(self, batch: DocumentBatch, base: int) -> DocumentBatch:
        """Return the batch with its values, and without the pieces that were there only for those.

        `base` is the place at which the batch's file starts.
        """
        fields = batch.pieces[:, 2]
        is_named, is_text = np.zeros((2, len(batch.fields)), bool)
        used = np.bincount(fields).nonzero()[0]
        is_named[used] = [bool(_name_for(batch.fields[field])) for field in used.tolist()]
        is_text[used] = [not batch.fields[field].endswith(VALUE_ONLY) for field in used.tolist()]
        values = self._find(batch, np.flatnonzero(is_named[fields]), base) if is_named.any() else batch.values
        batch = batch if is_text[used].all() else batch.with_pieces(is_text[fields])
        return batch._replace(values=values, value_names=self._names)
