"""TSV and CSV. `formats/tables.py` finds the dialect and splits the rows; this module makes documents of them."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, chain, islice, repeat

import numpy as np

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import assemble
from testbed.formats.documents.columns import find_columns, find_header
from testbed.formats.documents.docnos import DOCNO_NAMES
from testbed.formats.documents.format import LINE_END, Context, Format, Remark
from testbed.formats.documents.stream import Chunk, Malformed, TextStream, check_record_size
from testbed.formats.tables import Dialect, QuotingError, Row, find_dialect, split_rows
from testbed.strings import PADDING

_TAB, _NEWLINE = b"\t\n"
_PLAIN_TSV = Dialect("\t", quoted=False)
_SAMPLE_ROWS = 200


def _split_lines(content: bytes | bytearray, offset: int, errors: str = "strict") -> Iterator[tuple[int, str]]:
    """Return each line with its offset. No Python code runs for a line."""
    lines = io.BytesIO(content).readlines()
    texts = map(bytes.decode, lines, repeat("utf-8"), repeat(errors))
    return zip(accumulate(map(len, lines), initial=offset), texts, strict=False)


def _sample_rows(head: bytes, dialect: Dialect) -> list[Row]:
    """Return the first rows that are not blank. The last may be cut short."""
    rows: list[Row] = []
    for ending in (b"", b'"'):  # The head may end within a quoted cell of the very first row.
        with suppress(QuotingError):  # If it is a true fault, reading meets it again.
            rows.extend(islice(split_rows(_split_lines(head + ending, 0, "replace"), dialect), _SAMPLE_ROWS))
        if rows:
            break
    return rows


class Table(Format):
    quoting: str | None = None  # This applies unless --quoting is given.

    def __init__(self, stream: TextStream, name: str, context: Context) -> None:
        super().__init__(stream, name, context)
        sample = stream.head.decode(errors="replace")
        self._dialect = find_dialect(sample, context.delimiter, context.quoting or self.quoting, whole=False)
        rows = _sample_rows(stream.head, self._dialect)
        self._columns = find_columns(rows, context.docno)
        # A row with one of these for its docno may be blank or a header, as where several files were joined.
        heading = next((cells[self._columns.docno] for at, cells in rows if at == self._columns.header), "")
        self._headings = {"", heading, heading.lower(), heading.upper(), f"\ufeff{heading}"}
        self._first_row = rows[0][0] if rows else 0
        self.sequential = self._dialect != _PLAIN_TSV
        self.boundary = None if self.sequential else LINE_END
        self._remedy = (
            f"Put quotes around a cell that holds {self._dialect.delimiter!r}, or name the --delimiter."
            if self._dialect.quoted
            else "Take delimiters and line breaks out of the cells or, if they are quoted, use --quoting csv."
        )

    @staticmethod
    def recognises(head: bytes) -> bool:
        """By content alone, a table must have a header, or the same tabs on each line and a word before the first."""
        if b"\t" not in head or b"\0" in head:
            return False
        rows = _sample_rows(head, _PLAIN_TSV)
        widths = {len(cells) for _, cells in rows[:-1] or rows}
        is_regular = len(widths) == 1 and widths != {1} and all(len(cells[0].split()) == 1 for _, cells in rows)
        return is_regular or bool(find_header(rows))

    def _note_layout(self) -> None:
        names, docno, header = self._columns
        if header is None:
            self.remarks.append(Remark(f"No header, so the columns are taken as {', '.join(names)}", 1, 0))
        elif header > self._first_row:
            self.remarks.append(Remark("Lines above the header, not indexed", 1, 0))
        if names[docno] not in (*DOCNO_NAMES, self.context.docno.key):
            self.context.report.note_docno_key(f"the column {names[docno] or 'with no heading'}")

    def read(self, size: int) -> Iterator[DocumentBatch]:
        return self._read_rows(size) if self.sequential else super().read(size)

    def _read_rows(self, size: int) -> Iterator[DocumentBatch]:
        columns, width = self._columns, len(self._columns.names)
        places: list[int] = []
        held: list[str] = []  # the cells of those rows, end to end
        start = row_start = columns.header or 0

        def lines_of(chunk: Chunk) -> Iterator[tuple[int, str]]:
            check_record_size(chunk.offset - size - row_start, row_start)  # A quote may never be closed.
            return _split_lines(chunk.content[max(start - chunk.offset, 0) :], max(start, chunk.offset))

        self._note_layout()
        lines = chain.from_iterable(map(lines_of, self.stream.chunks(LINE_END, size)))
        try:
            for row_start, cells in split_rows(lines, self._dialect):
                is_usual = len(cells) == width and cells[columns.docno] not in self._headings
                if is_usual or columns.check(cells, row_start, self._remedy):
                    if places and row_start - places[0] >= size:
                        yield self._assemble(held, places)
                        places, held = [], []
                    places.append(row_start)
                    held += cells[:width]
        except QuotingError as error:
            raise Malformed(error.place, f"{error}. If the quotes are part of the text, use --quoting none.") from None
        yield self._assemble(held, places)

    def _assemble(self, cells: list[str], places: list[int]) -> DocumentBatch:
        names, order = self._columns.names, self._columns.reading_order()
        docnos = list(map(str.encode, cells[self._columns.docno :: len(names)]))
        texts = chain.from_iterable(zip(*(cells[column :: len(names)] for column in order), strict=True))
        first_piece = np.arange(len(places) + 1) * len(order)
        return assemble(list(map(str.encode, texts)), order * len(places), first_piece, names, docnos, places)

    def parse(self, chunk: Chunk) -> DocumentBatch:
        """Read TSV without quoting. For speed, the cells stay where they are in the chunk and become the pieces."""
        columns, content = self._columns, chunk.content
        if not chunk.offset:
            self._note_layout()
        first = max((columns.header or self._first_row) - chunk.offset, 0)
        content += b"\n" + bytes(PADDING)
        text = np.frombuffer(content, np.uint8)
        ends = np.flatnonzero(text[first:-PADDING] <= _NEWLINE) + first
        ends = ends[text[ends] >= _TAB]
        starts = np.append(first, ends[:-1] + 1)
        last_cells = np.flatnonzero(text[ends] == _NEWLINE)
        first_cells = np.append(0, last_cells + 1)[:-1]

        docno_cells = np.minimum(first_cells + columns.docno, last_cells)
        frozen = bytes(content)
        spans = zip(starts[docno_cells].tolist(), ends[docno_cells].tolist(), strict=True)
        docnos = np.array([frozen[start:end].strip() for start, end in spans], object)
        headings = {heading.encode() for heading in self._headings}
        kept = last_cells - first_cells + 1 == len(columns.names)
        kept &= np.array([docno not in headings for docno in docnos], bool)
        for row in np.flatnonzero(~kept).tolist():
            start, end = starts[first_cells[row]], ends[last_cells[row]]
            unusual = split_rows([(chunk.offset + start, frozen[start:end].decode())], _PLAIN_TSV)
            kept[row] = any(columns.check(cells, offset, self._remedy) for offset, cells in unusual)

        order = np.array(columns.reading_order())
        cells = (first_cells[kept, None] + order).ravel()
        pieces = np.stack([starts[cells], ends[cells], np.tile(order, kept.sum())], axis=1)
        first_piece = np.arange(kept.sum() + 1) * len(order)
        places = starts[first_cells[kept]] + chunk.offset
        return DocumentBatch(text, pieces, first_piece, columns.names, docnos[kept].tolist(), 0, places)


class QuotedTable(Table):
    """In CSV a cell may be quoted whatever the delimiter is, even if none of the first rows is."""

    quoting = "csv"
