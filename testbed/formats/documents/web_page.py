"""An HTML file that is one document. It is read as the only record of an SGML file."""

import re

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.format import Chunk, Context, Malformed, Remark
from testbed.formats.documents.plain_text import docno_of
from testbed.formats.documents.sgml.format import Sgml

WEB_PAGE_NAME = re.compile(r".*\.x?html?", re.IGNORECASE | re.DOTALL)
_OPENING, _CLOSING = b"<webpagefile>\n<docno>page</docno>\n<html>\n", b"\n</webpagefile>"


class WebPage(Sgml):
    def __init__(self, head: bytes, name: str, context: Context) -> None:
        super().__init__(_OPENING, name, context)
        self.boundary = None

    def parse(self, chunk: Chunk) -> DocumentBatch:
        chunk.content[:0] = _OPENING
        chunk.content.extend(_CLOSING)
        try:
            batch = super().parse(chunk)
        except Malformed:
            raise Malformed(
                0, "this page has a <DOCNO> or too many tags. Read it with --format trec or text."
            ) from None
        self.remarks.append(Remark("HTML, one document a file", 1, 0))
        return batch._replace(docnos=[docno_of(self.name)] * len(batch.docnos))
