"""In SMART's files `.I 12` starts a document, and a line such as `.T` or `.W` starts a field."""

import re
from itertools import accumulate
from string import ascii_uppercase

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import RawDocument, build_batch
from testbed.formats.documents.format import Format, Remark
from testbed.formats.documents.labels import LABEL, OHSUMED
from testbed.formats.documents.stream import Chunk
from testbed.formats.malformed import Malformed

_RECORD = re.compile(rb"\n\.I(?=[ \t\r\n])")
# Only the common markers may have text beside them: other lines that start so are prose.
_MARKER = re.compile(rb"\n\.([A-Z][ \t\r]*(?=\n)|[TWABK][ \t]+)")
_START = re.compile(rb"\s*\.I\s|(?:[^\n]*\n){1,20}?\.I +\d+\s+\.[A-Z]\s")
_NAMES = {letter.encode(): "." + letter.lower() for letter in ascii_uppercase}


class Smart(Format):
    boundary = re.compile(rb"\n(?=\.I[ \t\r\n])")

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_START.match(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        before, *records = _RECORD.split(b"\n" + chunk.content + b"\n")
        offsets = accumulate((len(b"\n.I") + len(one) for one in records), initial=chunk.offset + len(before))
        if stray := _MARKER.search(before + b"\n"):
            problem = "this field belongs to no document. Put a line such as `.I 1` before it."
            raise Malformed(chunk.offset + stray.start(), problem)
        if before.strip():
            self.remarks.append(Remark("Text before the first .I, not indexed", 1, chunk.offset))
        return build_batch(map(self._read_record, records, offsets))

    def _read_record(self, record: bytes, offset: int) -> RawDocument:
        number, _, body = record.partition(b"\n")
        parts, pieces = iter([b"W", *_MARKER.split(b"\n%b\n" % body)]), []
        for letter in parts:
            if text := next(parts).removeprefix(b"\n").rstrip():
                pieces.append((_NAMES[letter[:1]], text))
        fields, rule, key = dict([(".i", number), *pieces]), self.context.docno, ".i"
        # OHSUMED numbers its records in .I, but its judgments use the MEDLINE number in .U.
        is_ohsumed = fields.get(".u", b"").strip().isdigit()
        if rule.key and ((given := "." + rule.key.removeprefix(".")) in fields or rule.required):
            key = given
        elif is_ohsumed and not self.context.legacy:
            key = ".u"
            self.context.report.note_docno_key(".U")
        docno = fields.get(key, b"").strip()
        if docno.isdigit():  # SMART's ids are integers, which its files pad with zeros as they please.
            docno = docno.lstrip(b"0") or b"0"
        if is_ohsumed or key != ".i":
            pieces = [(name + LABEL * (is_ohsumed and name in OHSUMED), text) for name, text in pieces if name != key]
        return docno, offset, pieces
