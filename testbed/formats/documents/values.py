"""A field whose whole text is a number or a date is also kept as a value, whether or not it is indexed.

Each piece is judged by itself, so a document's values do not depend on the others that are read with it.
"""

import math
from functools import lru_cache

import numpy as np

from testbed.formats.columns import to_numbers
from testbed.formats.documents.batch import VALUE_ONLY, VALUE_ROW, DocumentBatch
from testbed.formats.documents.fields import BOOKKEEPING, canonical, is_title_or_text
from testbed.formats.documents.labels import LABEL
from testbed.formats.documents.report import ReadReport, ValueCounts
from testbed.formats.values import LONGEST, is_ambiguous, read_value, value_name
from testbed.native.buffers import Bytes, bytes_of
from testbed.native.jit import inline, kernel
from testbed.strings import pack

_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b" +-.09e"
_FULL_WIDTH = 0xEF  # Full-width digits start with this byte.
_EXACT_DIGITS = 15  # A float holds these exactly, so one division rounds as `float` does.
_MAY_BE_NUMBER, _MAY_BE_EITHER = math.inf, -math.inf
_NO_VALUE, _AMBIGUOUS, _NUMBER, _DATE = range(4)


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


@kernel
def _screen(text: np.ndarray, pieces: np.ndarray, numbers: np.ndarray) -> None:
    """Trim the pieces, and settle most of them, since a table has too many cells for a Python call each."""
    for row in range(len(pieces)):
        start, end = pieces[row, 0], pieces[row, 1]
        while start < end and text[start] <= _SPACE:
            start += 1
        while start < end and text[end - 1] <= _SPACE:
            end -= 1
        pieces[row, 0], pieces[row, 1] = start, end
        numbers[row] = _plain_number(bytes_of(text) + start, end - start) if end - start <= LONGEST else math.nan


def _texts(text: np.ndarray, pieces: np.ndarray) -> list[bytes]:
    return pack(text, pieces[:, 0], pieces[:, 1] - pieces[:, 0]).tolist()


@lru_cache(maxsize=1 << 15)  # Many documents share a date.
def _read_cell(text: bytes) -> tuple[float, int]:
    """Return the cell's number and its kind."""
    if value := read_value(text.decode()):
        return value.number, _DATE if value.is_date else _NUMBER
    return math.nan, _AMBIGUOUS if is_ambiguous(text.decode()) else _NO_VALUE


@lru_cache(maxsize=1 << 14)
def _name_for(field: str) -> str:
    """Return the name of a field's values. Titles, texts, ids and labels give none, and so have an empty name."""
    key = field.removesuffix(VALUE_ONLY)
    return "" if is_title_or_text(key) or key in BOOKKEEPING or key.endswith(LABEL) else value_name(canonical(key))


class ValueFinder:
    """Finds the values in batches. A name keeps its number from batch to batch."""

    def __init__(self, report: ReadReport) -> None:
        self._report = report
        self._numbers: dict[str, int] = {}
        self._names: list[str] = []

    def _number(self, field: str) -> int:
        if (name := _name_for(field)) not in self._numbers:
            self._numbers[name] = len(self._names)
            self._names.append(name)
        return self._numbers[name]

    def _count(self, batch: DocumentBatch, rows: np.ndarray, pieces: np.ndarray, kinds: np.ndarray, base: int) -> None:
        """Tell the report how many cells of each field gave a value, and which is the first that did not."""
        filled = np.flatnonzero(pieces[:, 1] > pieces[:, 0])
        groups = 4 * pieces[filled, 2] + kinds[filled]
        counts, firsts = np.bincount(groups), np.full(4 * len(batch.fields), len(rows))
        np.minimum.at(firsts, groups, filled)
        for group in counts.nonzero()[0].tolist():
            (field, kind), count, first = divmod(group, 4), int(counts[group]), firsts[group]
            if kind >= _NUMBER:
                cells = ValueCounts(read=count)
            else:
                document, (start, end, _) = batch.first_piece.searchsorted(rows[first], "right") - 1, pieces[first]
                text = batch.text[start:end][:LONGEST].tobytes().decode(errors="ignore")
                example = f"{text!r} in {batch.docnos[document].decode(errors='replace')}"
                place = base + int(batch.places[document])
                cells = ValueCounts(0, count, count * (kind == _AMBIGUOUS), ((kind == _NO_VALUE, place, example),))
            self._report.count_values(_name_for(batch.fields[field]), cells)

    def _find(self, batch: DocumentBatch, rows: np.ndarray, base: int) -> np.ndarray:
        """Return the values of these pieces. If a document has several of one name, the first counts."""
        pieces, numbers = batch.pieces[rows], np.empty(len(rows))
        _screen(batch.text, pieces, numbers)
        long, others = np.flatnonzero(numbers == _MAY_BE_NUMBER), np.flatnonzero(numbers == _MAY_BE_EITHER)
        numbers[long] = to_numbers(_texts(batch.text, pieces[long])) + 0.0
        kinds = np.where(np.isfinite(numbers), _NUMBER, _NO_VALUE)
        if len(others):
            numbers[others], kinds[others] = zip(*map(_read_cell, _texts(batch.text, pieces[others])), strict=True)
        self._count(batch, rows, pieces, kinds, base)
        found = np.flatnonzero(np.isfinite(numbers))
        fields, names = pieces[found, 2], np.zeros(len(batch.fields), np.int32)
        used = np.bincount(fields).nonzero()[0]
        names[used] = [self._number(batch.fields[field]) for field in used.tolist()]
        values = np.empty(len(found), VALUE_ROW)
        values["document"], values["name"] = batch.first_piece.searchsorted(rows[found], "right") - 1, names[fields]
        values["number"], values["is_date"] = numbers[found], kinds[found] == _DATE
        keys = values["document"].astype(np.int64) << 32 | values["name"]
        return values if (keys[1:] > keys[:-1]).all() else values[np.unique(keys, return_index=True)[1]]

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
