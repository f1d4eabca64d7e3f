"""`formats/tables.py` splits the rows of TSV and CSV, and this module makes documents of them."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, chain, islice, repeat
from operator import length_hint

import numpy as np

from testbed.errors import some_of
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import RawDocument, build_batch
from testbed.formats.documents.columns import count_headings, find_columns
from testbed.formats.documents.docnos import DOCNO_NAMES
from testbed.formats.documents.fields import canonical, plain_name
from testbed.formats.documents.format import LINE_END, Format, ReadingContext, Remark
from testbed.formats.documents.stream import Chunk, TextStream, check_record_size
from testbed.formats.malformed import Malformed
from testbed.formats.tables import Dialect, Row, find_dialect, find_header, split_rows
from testbed.strings import PADDING

_TAB, _NEWLINE = b"\t\n"
_PLAIN_TSV = Dialect("\t", quoted=False)


def _split_lines(content: bytes | bytearray, offset: int, errors: str = "strict") -> Iterator[tuple[int, str]]:
    """Return each line with its offset. No Python code runs for a line."""
    lines = io.BytesIO(content).readlines()
    texts = map(bytes.decode, lines, repeat("utf-8"), repeat(errors))
    return zip(accumulate(map(len, lines), initial=offset), texts, strict=False)


def _sample_rows(head: bytes, dialect: Dialect) -> list[Row]:
    """Return the first rows. The head may end within a quoted cell, so a last line closes it."""
    rows: list[Row] = []
    with suppress(Malformed):  # If it is a true fault, reading meets it again.
        rows.extend(islice(split_rows(_split_lines(head + b'\n"' * dialect.quoted, 0, "replace"), dialect), 200))
    return rows


class TableFormat(Format):
    quoting: str | None = None  # This applies unless --quoting is given.

    def __init__(self, stream: TextStream, name: str, context: ReadingContext) -> None:
        super().__init__(stream, name, context)
        sample = stream.head.decode(errors="replace")
        self._dialect = find_dialect(sample, context.delimiter, context.quoting or self.quoting, whole=False)
        self.sequential = self._dialect != _PLAIN_TSV
        self.boundary = None if self.sequential else LINE_END
        rows = _sample_rows(stream.head, self._dialect)
        names, docno, header, _ = self._columns = find_columns(rows, context.docno)
        self._order = sorted(set(range(len(names))) - {docno}, key=lambda at: (canonical(names[at]) != "title", at))
        # A row with one of these for its docno may be blank or a header, as where several files were joined.
        heading = header[1][docno].strip() if header else ""
        self._unusual = {text.encode() for text in ("", heading, heading.lower(), heading.upper(), f"\ufeff{heading}")}
        self._layout = "" if header else f"Read as the columns ({', '.join(names)}), as there is no header row"
        if header and header is not rows[0]:
            self._layout = "Lines above the header, not indexed"
        if names[docno] not in (*DOCNO_NAMES, context.docno.key):
            context.report.note_docno_key(f"the column {names[docno] or 'with no heading'}")

    @staticmethod
    def recognises(head: bytes) -> bool:
        """By content alone, a table must have a header, or the same tabs on each line and a word before the first."""
        rows = _sample_rows(head, _PLAIN_TSV) if b"\t" in head and b"\0" not in head else []
        widths = {len(cells) for _, cells in rows[:-1] or rows}
        is_regular = len(widths) == 1 and widths != {1} and all(len(cells[0].split()) == 1 for _, cells in rows)
        return is_regular or bool(find_header(rows, count_headings)[0])

    def _is_document(self, offset: int, cells: list[str]) -> bool:
        """A repeat of the header is no document, and a ragged row is refused."""
        names, _, header, _ = self._columns
        if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
            raise Malformed(
                offset,
                f"this row should have {len(names)} columns but has {len(cells)} ({some_of(names)}). Put quotes around "
                "a cell that holds a delimiter or a line break and use --quoting csv, or name the --delimiter.",
            )
        return not header or [plain_name(cell.lstrip("\ufeff")) for cell in cells[: len(names)]] != names

    def read(self, size: int) -> Iterator[DocumentBatch]:
        if not self.sequential:
            yield from super().read(size)
            return
        documents = self._documents(size)
        while (batch := build_batch(self._arrived(documents) if self.stream.is_pipe else documents, size)).docnos:
            yield batch

    def _arrived(self, documents: Iterator[RawDocument]) -> Iterator[RawDocument]:
        """Stop at the end of a chunk, as the next may be a long time coming."""
        for document in documents:
            yield document
            if not length_hint(self._lines):
                return

    def _documents(self, size: int) -> Iterator[RawDocument]:
        (names, docno_at, _, skipped), offset = self._columns, 0

        def lines_of(chunk: Chunk) -> Iterator[tuple[int, str]]:
            check_record_size(chunk.offset - size - offset, offset)  # A quote may never be closed.
            self._lines = iter(list(_split_lines(*chunk)))
            return self._lines

        self.remarks += [Remark(self._layout, 1, 0)] if self._layout else []
        lines = chain.from_iterable(map(lines_of, self.stream.chunks(LINE_END, size)))
        for offset, cells in split_rows(lines, self._dialect):
            docno = cells[docno_at].strip().encode() if docno_at < len(cells) else b""
            is_usual = len(cells) == len(names) and docno not in self._unusual
            if offset > skipped and (is_usual or self._is_document(offset, cells)):
                yield docno, offset, [(names[at], cells[at].strip().encode()) for at in self._order]

    def parse(self, chunk: Chunk) -> DocumentBatch:
        """Read TSV without quoting. For speed, the cells stay where they are in the chunk and become the pieces."""
        columns, content, order = self._columns, chunk.content, np.array(self._order)
        self.remarks += [Remark(self._layout, 1, 0)] if self._layout and not chunk.offset else []
        content += b"\n" + bytes(PADDING)
        text, frozen = np.frombuffer(content, np.uint8), bytes(content)
        ends = np.flatnonzero(text[:-PADDING] <= _NEWLINE)
        ends = ends[text[ends] >= _TAB]
        starts = np.append(0, ends[:-1] + 1)
        last_cells = np.flatnonzero(text[ends] == _NEWLINE)
        first_cells = np.append(0, last_cells + 1)[:-1]
        places = starts[first_cells] + chunk.offset

        docno_cells = np.minimum(first_cells + columns.docno, last_cells)
        spans = zip(starts[docno_cells].tolist(), ends[docno_cells].tolist(), strict=True)
        docnos = np.array([frozen[start:end].strip() for start, end in spans], object)
        kept = (last_cells - first_cells + 1 == len(columns.names)) & (places > columns.skipped)
        kept &= np.array([docno not in self._unusual for docno in docnos], bool)
        for row in np.flatnonzero(~kept & (places > columns.skipped)).tolist():
            line = frozen[starts[first_cells[row]] : ends[last_cells[row]]].decode()
            kept[row] = any(self._is_document(*found) for found in split_rows([(places[row], line)], _PLAIN_TSV))

        cells = (first_cells[kept, None] + order).ravel()
        pieces = np.stack([starts[cells], ends[cells], np.tile(order, kept.sum())], axis=1)
        first_piece = np.arange(kept.sum() + 1) * len(order)
        return DocumentBatch(text, pieces, first_piece, columns.names, docnos[kept].tolist(), 0, places[kept])


class QuotedTableFormat(TableFormat):
    """In CSV a cell may be quoted whatever the delimiter is, even if none of the first rows is."""

    quoting = "csv"
