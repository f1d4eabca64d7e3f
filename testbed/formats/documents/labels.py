"""The category labels and internal ids of the classic test collections are not a document's text.

Reuters-21578's categories are its judgments. The TREC disks carry subject codes that indexers assigned, and published
runs by Anserini and ir_datasets leave them out. A name such as SUBJECT is ordinary text in other people's files, so
a name counts only in their own collection, which is known by its docnos or by the tag of its records.
"""

import re
from collections.abc import Collection

import numpy as np

from testbed.formats.documents.batch import DocumentBatch

LABEL = " (label)"  # A format adds this to the name of a field, and `FieldChoice` then decides what becomes of it.

OHSUMED = (".u", ".m", ".p")  # These hold the MEDLINE number, MeSH headings and the type of publication.
_REUTERS = "topics places people orgs exchanges companies mknote unknown".split()
_TREC_SOURCES = {  # A source's docnos start with its name.
    "AP": "first second 1st_line 2nd_line".split(),
    "FBIS": ["ht"],
    "FR": ["parent"],
    "FT": "profile pe xx co cn in tp".split(),
    "LA": "subject type section".split(),
    "SJMN": "access code section country city region state feature descript".split(),
    "WSJ": "re ms an co in gv ns".split(),
    "ZF": "category company product descript".split(),
}


def mark_labels(batch: DocumentBatch, record_tag: bytes) -> DocumentBatch:
    """Move the labels in a batch of SGML records to fields whose names end in `LABEL`."""
    anywhere: Collection[str] = _REUTERS if record_tag == b"reuters" else ()
    fields = [name + LABEL if name in anywhere else name for name in batch.fields]
    for number, name in enumerate(batch.fields):
        if sources := "|".join(source for source, names in _TREC_SOURCES.items() if name in names):
            docno = re.compile(rf"(?:{sources})[-_]?\d".encode())
            rows = np.flatnonzero(batch.pieces[:, 2] == number)
            documents = batch.first_piece.searchsorted(rows, "right") - 1
            is_label = [bool(docno.match(batch.docnos[document])) for document in documents.tolist()]
            batch.pieces[rows[is_label], 2] = len(fields)
            fields.append(name + LABEL)
    return batch._replace(fields=fields)
