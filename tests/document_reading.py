"""Reading documents as the index does, but into plain Python values."""

import copy
from typing import NamedTuple

from testbed.formats.documents.reader import DocumentReader
from testbed.formats.documents.report import ReadReport
from testbed.strings import PADDING


class Reading(NamedTuple):
    pieces: list  # (docno, [(field, text)...]) in input order
    places: list
    counts: list  # documents on each rank
    report: ReadReport

    @property
    def docnos(self):
        return [docno for docno, _ in self.pieces]

    @property
    def words(self):
        """{docno: {field: its text with single spaces}}"""
        documents = {}
        for docno, pieces in self.pieces:
            fields = documents[docno] = {}
            for field, text in pieces:
                if text.split():
                    fields[field] = " ".join(fields.get(field, "").split() + text.split())
        return documents


def unpack(batch):
    """A batch's documents, once it has been held to its contract."""
    assert batch.text.flags.writeable and batch.text.flags.c_contiguous and batch.pieces.flags.c_contiguous
    assert batch.pieces.dtype == batch.first_piece.dtype == batch.places.dtype == "int64"
    assert len(batch.docnos) == len(batch.places) == len(batch.first_piece) - 1 > 0
    assert batch.first_piece[0] == 0 and batch.first_piece[-1] == len(batch.pieces)
    assert (batch.places[1:] > batch.places[:-1]).all()
    assert all(0 <= start < end <= len(batch.text) - PADDING for start, end, _ in batch.pieces.tolist())
    pieces = [(batch.fields[field], batch.text[start:end].tobytes().decode()) for start, end, field in batch.pieces]
    for row, docno in enumerate(batch.docnos):
        own = pieces[batch.first_piece[row] : batch.first_piece[row + 1]]
        yield (batch.source, int(batch.places[row])), (docno.decode(), own)


def read(sources, ranks=1, **options):
    found, counts, reports = [], [], []
    for rank in range(ranks):
        reader = DocumentReader(copy.copy(sources) if ranks > 1 else sources, **options)
        mine = [document for batch in reader.batches(rank, ranks) for document in unpack(batch)]
        found += mine
        counts.append(len(mine))
        reports.append(reader.report)
    found.sort()
    return Reading(
        [document for _, document in found], [place for place, _ in found], counts, ReadReport.merge(reports)
    )


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
