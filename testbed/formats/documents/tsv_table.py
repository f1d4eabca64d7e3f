"""Tab-separated tables. Quotes are just text, as in MS MARCO, unless the first rows show otherwise."""

from collections.abc import Iterator

import numpy as np

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.columns import find_header, is_regular, sample_rows
from testbed.formats.documents.csv_table import Csv
from testbed.formats.documents.format import Chunk, Context
from testbed.native.byte_vectors import PADDING

_TAB, _NEWLINE = b"\t\n"
_REMEDY = "Take tabs and line breaks out of the cells or, if they are quoted, use --format csv."


class Tsv(Csv):
    def __init__(self, head: bytes, name: str, context: Context) -> None:
        super().__init__(head, name, context)
        self.independent_chunks = not self.quoted

    def dialect(self, head: bytes) -> tuple[str, bool]:
        if b"\t" not in head:
            return super().dialect(head)
        rows = sample_rows(head, "\t", quoted=False)
        quoted_start = bool(rows) and all(row.cells[0].startswith('"') for row in rows[1:2] or rows)
        return "\t", quoted_start or (not is_regular(rows) and is_regular(sample_rows(head, "\t", quoted=True)))

    @staticmethod
    def recognises(head: bytes) -> bool:
        """By content alone, a table must have a header, or the same tabs on each line and a word before the first."""
        if b"\t" not in head or b"\0" in head:
            return False
        rows = sample_rows(head, "\t", quoted=False)
        return bool(find_header(rows)) or (is_regular(rows) and all(len(row.cells[0].split()) == 1 for row in rows))

    def read(self, chunks: Iterator[Chunk]) -> Iterator[DocumentBatch]:
        return super().read(chunks) if self.quoted else map(self.parse, chunks)

    def parse(self, chunk: Chunk) -> DocumentBatch:
        """The cells stay where they are, and become the pieces."""
        columns, content = self.columns, chunk.content
        if not chunk.offset:
            self.note_layout()
        first = max(columns.data_start - chunk.offset, 0)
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
        heading = columns.names[columns.docno].encode()
        kept = last_cells - first_cells + 1 == len(columns.names)
        kept &= np.array([docno.lower() not in (b"", heading) for docno in docnos], bool)
        for row in np.flatnonzero(~kept).tolist():
            start, end = starts[first_cells[row]], ends[last_cells[row]]
            kept[row] = columns.check(frozen[start:end].decode().split("\t"), chunk.offset + start, _REMEDY)

        order = np.array(columns.reading_order())
        cells = (first_cells[kept, None] + order).ravel()
        pieces = np.stack([starts[cells], ends[cells], np.tile(order, kept.sum())], axis=1)
        first_piece = np.arange(kept.sum() + 1) * len(order)
        places = starts[first_cells[kept]] + chunk.offset
        return DocumentBatch(text, pieces, first_piece, columns.names, docnos[kept].tolist(), 0, places)
