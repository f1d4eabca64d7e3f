"""Qrels in columns of text: TREC's four, BEIR's and Cranfield's three, SMART's, and what a spreadsheet saves."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from testbed.errors import UserError, notes
from testbed.formats.lines import content_lines
from testbed.formats.tables import Dialect, Row, find_dialect, read_rows

_HEADINGS = (r"q(uery)?(id|no)?|topic.*", r"(doc|corpus|passage).*|[dp]id", r"rel.*|score|label|grade|judg.*|rating")
_SUBTOPIC_HEADING = r"subtopic.*|iter.*|q0|intent.*|aspect.*"
_SAMPLE = 1 << 13  # characters


class Layout(NamedTuple):
    """Which column holds what."""

    width: int
    topic: int
    docno: int
    grade: int | None  # With no such column, every line is relevant.
    subtopic: int | None = None


_LAYOUTS = {4: Layout(4, 0, 2, 3, 1), 3: Layout(3, 0, 1, 2), 2: Layout(2, 0, 1, None)}


class Table(NamedTuple):
    rows: Callable[[], Iterator[Row]]  # Each call starts again from the first judgment.
    layout: Layout
    has_header: bool


def read_table(text: str, path: str) -> Table:
    dialect = find_dialect(text[:_SAMPLE], candidates=" ,;", whole=False)
    numbers, lines = content_lines(text)
    if lines and "\t" in lines[0]:  # Between tabs, a column's name may have spaces in it.
        header = _header(lines[0].rstrip().split("\t"))
    else:
        header = _header(next(read_rows(text, path, dialect), (0, []))[1])
    has_header = bool(header)

    def rows() -> Iterator[Row]:
        if dialect.delimiter != " ":
            filled = ((line, list(filter(None, cells))) for line, cells in read_rows(text, path, dialect))
            return islice(filled, has_header, None)
        # The usual file has no quoting to undo, and cutting it here takes half the time.
        split = _split_quoted if text.lstrip().startswith('"') else str.split
        return islice(zip(numbers, map(split, lines), strict=True), has_header, None)

    if not (opening := list(islice(rows(), 20))):
        raise UserError(f"{path}: no judgments; write lines of topic, 0, docno and grade")
    if "rank" in header and not any(re.fullmatch(_HEADINGS[2], name) for name in set(header) - {"score"}):
        raise UserError(
            f"{path}:{numbers[0]}: the header names a rank and no grade. If this is a run, QRELS and RUN are swapped."
        )
    if layout := _named_layout(header):
        if layout.width > 3 and all("\t" in line for line in lines[:2]):
            return Table(partial(_named_rows, text, path, find_dialect(text, "tab"), layout), layout, True)
        return Table(
            rows if dialect.delimiter == " " else partial(_named_rows, text, path, dialect, layout), layout, True
        )
    line, first = opening[0]
    if len(first) not in _LAYOUTS:
        hint = "If this is a run, QRELS and RUN are swapped; otherwise write" if len(first) >= 6 else "Write"
        raise UserError(f"{path}:{line}: {' '.join(first)[:80]!r} is not a judgment. {hint} topic, 0, docno and grade.")
    if len(first) == 2:
        notes.warning("%s has no column of grades, so every line is taken as relevant", path)
    # SMART's docno stands where TREC has a constant, and its last two columns are zero on every line.
    if len(first) == 4 and first[1] not in ("0", "Q0") and all(_ends_in_zeros(cells) for _, cells in opening):
        return Table(lambda: _smart_rows(rows(), path), Layout(4, 0, 1, None), has_header)
    return Table(rows, _LAYOUTS[len(first)], has_header)


def _named_rows(text: str, path: str, dialect: Dialect, layout: Layout) -> Iterator[Row]:
    """Under a header, the columns that are not needed may be blank or hold several words."""
    for line, cells in islice(read_rows(text, path, dialect), 1, None):
        if not any(cells[layout.width :]):
            cells = [*cells, *[""] * layout.width][: layout.width]
            if not cells[layout.topic] or not cells[layout.docno]:
                raise UserError(f"{path}:{line}: the topic or the docno is blank; fill it in or remove the line")
        yield line, cells


def _split_quoted(line: str) -> list[str]:
    return [cell.strip('"') for cell in line.split()]


def _header(cells: list[str]) -> list[str]:
    """Return the columns' names, or none if this row is a judgment."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    known = any(re.fullmatch(pattern, name) for pattern in _HEADINGS for name in names)
    return names if known and not re.search(r"\d", "".join(name for name in names if name != "q0")) else []


def _named_layout(names: list[str]) -> Layout | None:
    def columns(pattern: str) -> list[int]:
        return [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]

    topics, docnos, grades = map(columns, _HEADINGS)
    if len(grades) > 1:  # Beside a column of labels, a score is some system's.
        grades = [at for at in grades if names[at] != "score"]
    if any(len(found) != 1 for found in (topics, docnos, grades)):
        return None
    return Layout(len(names), topics[0], docnos[0], grades[0], min(columns(_SUBTOPIC_HEADING), default=None))


def _ends_in_zeros(cells: list[str]) -> bool:
    return not "".join(cells[2:]).strip("0.")


def _smart_rows(rows: Iterator[Row], path: str) -> Iterator[Row]:
    """SMART's docnos are integers, so they lose their leading zeros."""
    for line, cells in rows:
        if not _ends_in_zeros(cells):
            raise UserError(
                f"{path}:{line}: {' '.join(cells)[:80]!r} does not end in two zeros, as SMART's judgments "
                "at the start of the file do; correct or remove the line that is wrong"
            )
        yield line, [cell.lstrip("0") or "0" if at == 1 else cell for at, cell in enumerate(cells)]
