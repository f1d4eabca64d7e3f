"""The SMART system's files: `.I 12` starts a document, and a line such as `.T` or `.W` starts a field."""

import re
from collections.abc import Iterator
from string import ascii_uppercase

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.format import Format, Remark
from testbed.formats.documents.labels import LABEL, OHSUMED
from testbed.formats.documents.stream import Chunk, Malformed

# Only the common markers may have text beside them: other lines that start so are prose.
_MARKER = re.compile(rb"\n\.(?:I(?![^ \t\r\n])([^\n]*)|([A-Z])[ \t\r]*(?=\n)|([TWABK])[ \t]+)")
_START = re.compile(rb"\s*\.I\s|(?:[^\n]*\n){1,20}?\.I +\d+\s+\.[A-Z]\s")
_NAMES = {letter.encode(): "." + letter.lower() for letter in ascii_uppercase}


class Smart(Format):
    boundary = re.compile(rb"\n(?=\.I[ \t\r\n])")

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_START.match(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        builder, rule = BatchBuilder(), self.context.docno
        given = rule.key and "." + rule.key.removeprefix(".")
        for offset, pieces in self._split_records(chunk):
            fields = dict(pieces)
            # OHSUMED numbers its records in .I, but its judgments use the MEDLINE number in .U.
            is_ohsumed = fields.get(".u", b"").strip().isdigit()
            if given and (rule.required or given in fields):
                key = given
            elif is_ohsumed and not self.context.legacy:
                key = ".u"
                self.context.report.note_docno_key(".U")
            else:
                key = ".i"
            builder.start(_strip_zeros(fields.get(key, b"").strip()), offset)
            for name, text in pieces[1:]:
                if name != key:
                    builder.add(name + LABEL if is_ohsumed and name in (".u", *OHSUMED) else name, text)
        return builder.finish()

    def _split_records(self, chunk: Chunk) -> Iterator[tuple[int, list[tuple[str, bytes]]]]:
        """Yield each record's offset and its (marker, text) pieces, of which the first is `.i`."""
        content = b"\n" + chunk.content + b"\n"  # A marker's match then starts at its offset in the chunk.
        markers = list(_MARKER.finditer(content))
        ends = [marker.start() for marker in markers] + [len(content)]
        if content[: ends[0]].strip():
            self.remarks.append(Remark("Text before the first .I, not indexed", 1, chunk.offset))
        start = 0
        pieces: list[tuple[str, bytes]] = []
        for marker, end in zip(markers, ends[1:], strict=True):
            letter = marker[2] or marker[3]
            if not letter:
                if pieces:
                    yield start, pieces
                start, pieces = chunk.offset + marker.start(), [(".i", marker[1])]
            elif not pieces:
                problem = "this field belongs to no document. Put a line such as `.I 1` before it."
                raise Malformed(chunk.offset + marker.start(), problem)
            if text := content[marker.end() : end].removeprefix(b"\n").rstrip():
                pieces.append((_NAMES[letter or b"W"], text))
        if pieces:
            yield start, pieces


def _strip_zeros(number: bytes) -> bytes:
    """SMART's ids are integers, which its files pad with zeros as they please."""
    return (number.lstrip(b"0") or b"0") if number.isdigit() else number
