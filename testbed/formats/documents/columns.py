"""What the columns of a table are: its separator, its header if it has one, and which column is the docno."""

import csv
import io
import re
from itertools import islice
from typing import NamedTuple

from testbed.errors import some_of
from testbed.formats.documents.fields import DOCNO_NAMES, canonical, plain_name
from testbed.formats.documents.format import Malformed
from testbed.formats.documents.limits import LARGEST_RECORD

_SAMPLE_ROWS = 200
_WITHOUT_HEADER = {2: ["docno", "text"], 3: ["docno", "title", "text"]}
_MS_MARCO = ["docno", "url", "title", "text"]
_CATALOGUE_IDS = ("pmid", "pmcid", "cord_uid", "eid", "doi", "isbn", "accession_number")  # the first found is taken
_LIKE_AN_ID = re.compile(
    r"(.*[_.-])?(id|uid|uuid|no|nr|num|number|key|identifier)|(doc|article|paper|item|record)(id)?"
)

csv.field_size_limit(max(csv.field_size_limit(), LARGEST_RECORD))


class Row(NamedTuple):
    cells: list[str]
    start: int
    end: int


class Columns(NamedTuple):
    names: list[str]
    docno: int
    data_start: int  # the offset after the header, or 0 if there is none
    has_preamble: bool = False

    def reading_order(self) -> list[int]:
        """The columns of text, the title first."""
        others = (column for column in range(len(self.names)) if column != self.docno)
        return sorted(others, key=lambda column: canonical(self.names[column]) != "title")

    def check(self, cells: list[str], offset: int, remedy: str) -> bool:
        """Whether a row holds a document. Blank rows and repeats of the header do not; ragged ones are refused."""
        if not "".join(cells).strip("\x1a \t\r\n"):
            return False
        width = len(self.names)
        if len(cells) < width or "".join(cells[width:]).strip():
            problem = f"this row should have {width} columns but has {len(cells)} ({some_of(self.names)})."
            raise Malformed(offset, f"{problem} {remedy}")
        return not self.data_start or [plain_name(cell.lstrip("\ufeff")) for cell in cells[:width]] != self.names


def sample_rows(head: bytes, separator: str, quoted: bool) -> list[Row]:
    """The first rows that are not blank. The last may be cut short."""
    lines = list(io.BytesIO(head))
    texts = (line.decode(errors="replace").replace("\r", " ") for line in lines)
    reader = csv.reader(
        texts, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE, skipinitialspace=True
    )
    rows, start, lines_read = [], 0, 0
    for cells in islice(reader, _SAMPLE_ROWS):
        end = start + sum(map(len, lines[lines_read : reader.line_num]))
        if "".join(cells).strip():
            rows.append(Row(cells, start, end))
        start, lines_read = end, reader.line_num
    return rows


def is_regular(rows: list[Row]) -> bool:
    widths = {len(row.cells) for row in rows[:-1] or rows}
    return len(widths) == 1 and widths != {1}


def _is_text(name: str) -> bool:
    return canonical(name) in ("title", "text")


def find_header(rows: list[Row]) -> Row | None:
    """A header names an id, the title or the text. Only lines of one cell, such as a caption, may come before it."""
    for row in rows:
        names = [name for name in map(plain_name, row.cells) if name]
        if len(row.cells) > 1 and any(name in DOCNO_NAMES + _CATALOGUE_IDS or _is_text(name) for name in names):
            return row
        if len(names) > 1:
            break
    return None


def _docno_column(names: list[str], header: Row) -> int:
    first = names[:1] if _LIKE_AN_ID.fullmatch(names[0]) else []
    for name in (*DOCNO_NAMES, *first, *_CATALOGUE_IDS):
        if name in names:
            return names.index(name)
    # pandas numbers its rows under no heading.
    if not names[0] or (not _is_text(names[0]) and all(map(_is_text, names[1:]))):
        return 0
    raise Malformed(
        header.start, f"no column ({some_of(names)}) is the docno by its name. Call one docno or id, or add one."
    )


def _looks_like_header(rows: list[Row]) -> bool:
    """Single words, above a column of numbers."""
    words = all(re.fullmatch(r"[^\W\d]+", cell.strip()) for cell in rows[0].cells)
    return words and len(rows) > 2 and all(row.cells[0].strip().isdecimal() for row in rows[1:])


def find_columns(rows: list[Row]) -> Columns:
    if header := find_header(rows):
        names = [plain_name(cell) for cell in header.cells]
        while len(names) > 2 and not names[-1]:
            names.pop()
        return Columns(names, _docno_column(names, header), header.end, header is not rows[0])
    if not rows:
        return Columns(_WITHOUT_HEADER[2], 0, 0)
    if _looks_like_header(rows):
        raise Malformed(
            rows[0].start,
            f"the first row ({some_of(rows[0].cells)}) looks like a header, but names no docno, title or text. "
            "Call the ids' column docno or, if the row is a document, put such a header above it.",
        )
    width = len(rows[0].cells)
    while width > 2 and not any("".join(row.cells[width - 1 :]).strip() for row in rows):
        width -= 1
    if width == len(_MS_MARCO) and rows[0].cells[1].startswith("http"):
        return Columns(_MS_MARCO, 0, 0)
    if width not in _WITHOUT_HEADER:
        raise Malformed(
            rows[0].start,
            f"this table has {width} column{'s' * (width > 1)} and no header. "
            "Give it a first row that names them, such as docno, title and text.",
        )
    return Columns(_WITHOUT_HEADER[width], 0, 0)
