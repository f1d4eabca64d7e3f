"""TREC's news and web collections, Reuters-21578 and Wikipedia extracts have records such as <DOC> ... </DOC>."""

import re

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.format import Format, ReadingContext
from testbed.formats.documents.labels import mark_labels
from testbed.formats.documents.sgml.parser import shared_parser
from testbed.formats.documents.sgml.records import MOST_BLANKS
from testbed.formats.documents.stream import Chunk, TextStream

_RECORD_TAG = re.compile(rb"<(doc|reuters)[\s>]", re.IGNORECASE)
_UNMISTAKABLE = re.compile(rb"^<doc>\s*<docno>", re.IGNORECASE | re.MULTILINE)


def _find_record_tag(head: bytes, docno_tag: bytes = b"docno") -> re.Match[bytes] | None:
    """A record is a <DOC>, a <REUTERS>, or any element that starts with its docno."""
    other = rb"<([a-z]{3,32})(?:\s[^<>]*)?>\s*<%b>" % re.escape(docno_tag)
    return _RECORD_TAG.search(head) or re.search(other, head, re.IGNORECASE)


class Sgml(Format):
    def __init__(self, stream: TextStream, name: str, context: ReadingContext) -> None:
        super().__init__(stream, name, context)
        head, key = stream.head, context.docno.key
        if key and not context.docno.required:
            has_key = re.search(rb"<%b[\s>]|\s%b\s*=" % ((re.escape(key.encode()),) * 2), head, re.IGNORECASE)
            key = key if has_key else None
        found = _find_record_tag(head) or _find_record_tag(head, (key or "docno").encode())
        self._record = found[1].lower() if found else b"doc"
        self.boundary = re.compile(rb"</%b[\0- ]{0,%d}>" % (self._record, MOST_BLANKS), re.IGNORECASE)
        self._parser = shared_parser(context, key)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_find_record_tag(head) if head.lstrip().startswith(b"<") else _UNMISTAKABLE.search(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        return mark_labels(self._parser.parse(chunk, self._record, self.remarks), self._record)
