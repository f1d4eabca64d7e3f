"""Tables whose cells may be quoted, and so may span lines: CSV, and TSV as spreadsheets and pandas write it."""

import csv
import io
from collections.abc import Iterator

from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.columns import Columns, find_columns, find_header, is_regular, sample_rows
from testbed.formats.documents.fields import DOCNO_NAMES, plain_name
from testbed.formats.documents.format import LINE_END, Chunk, Context, Format, Malformed, Remark

_SEPARATORS = "\t,;|"


def _separator(head: bytes) -> str:
    """The one that shows a header, or else gives rows of one width, or else comes first after the docno."""

    def fit(separator: str) -> tuple[bool, bool, int]:
        rows = sample_rows(head, separator, quoted=True)
        return find_header(rows) is not None, is_regular(rows), -len(rows[0].cells[0]) if rows else 0

    return max(_SEPARATORS, key=fit)


class Csv(Format):
    boundary = LINE_END
    independent_chunks = False

    def __init__(self, head: bytes, name: str, context: Context) -> None:
        super().__init__(head, name, context)
        self.separator, self.quoted = self.dialect(head)
        self.columns: Columns = find_columns(sample_rows(head, self.separator, self.quoted))

    def dialect(self, head: bytes) -> tuple[str, bool]:
        return _separator(head), True

    def note_layout(self) -> None:
        if self.columns.has_preamble:
            self.remarks.append(Remark("Lines above the header, not indexed", 1, 0))
        if (docno := self.columns.names[self.columns.docno]) not in DOCNO_NAMES:
            self.remarks.append(Remark(f"The docno is taken from the column {docno or 'with no heading'}", 1, 0))
        if not self.columns.data_start:
            self.remarks.append(Remark(f"No header, so the columns are taken as {', '.join(self.columns.names)}", 1, 0))

    def read(self, chunks: Iterator[Chunk]) -> Iterator[DocumentBatch]:
        columns, order = self.columns, self.columns.reading_order()
        offset = row_start = columns.data_start
        chunks_begun = chunks_done = 0

        def lines() -> Iterator[str]:
            nonlocal offset, chunks_begun
            for chunk in chunks:
                for line in io.BytesIO(chunk.content[max(columns.data_start - chunk.offset, 0) :]):
                    offset += len(line)
                    if offset - row_start > limits.LARGEST_RECORD:
                        raise csv.Error(f"it is longer than the limit of {limits.LARGEST_RECORD >> 20} MiB")
                    yield line.decode().rstrip(" \r\n") + "\n"
                chunks_begun += 1

        self.note_layout()
        builder = BatchBuilder()
        try:
            for cells in csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True):
                docno = cells[columns.docno].strip() if len(cells) == len(columns.names) else ""
                usual = docno and plain_name(docno) != columns.names[columns.docno]
                if usual or columns.check(cells, row_start, f"Put quotes around a cell that holds {self.separator!r}."):
                    builder.start(cells[columns.docno].strip().encode(), row_start)
                    for column in order:
                        builder.add(columns.names[column], cells[column].encode())
                row_start = offset
                if chunks_begun > chunks_done:
                    yield builder.finish()
                    builder, chunks_done = BatchBuilder(), chunks_begun
        except csv.Error as error:
            problem = f"cannot read this row ({error}). Close each quoted cell, and double the quotes within it."
            raise Malformed(row_start, problem) from None
        yield builder.finish()
