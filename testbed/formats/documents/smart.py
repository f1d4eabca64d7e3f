"""The SMART system's files: `.I 12` starts a document, and a line such as `.T` or `.W` starts a field."""

import re

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.format import Chunk, Format, Malformed, Remark

# Only the common markers may have text beside them: other lines that start so are prose.
_MARKER = re.compile(rb"\n\.(?:I(?![^ \t\r\n])([^\n]*)|([A-Z])[ \t\r]*(?=\n)|([TWABK])[ \t]+)")
_START = re.compile(rb"\s*\.I\s|(?:[^\n]*\n){1,20}?\.I +\d+\s+\.[A-Z]\s")


class Smart(Format):
    boundary = re.compile(rb"\n(?=\.I[ \t\r\n])")

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_START.match(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        content = b"\n" + chunk.content + b"\n"  # a marker's match then starts at its offset in the chunk
        builder = BatchBuilder()
        markers = list(_MARKER.finditer(content))
        ends = [marker.start() for marker in markers] + [len(content)]
        if content[: ends[0]].strip():
            self.remarks.append(Remark("Text before the first .I, not indexed", 1, chunk.offset))
        for marker, end in zip(markers, ends[1:], strict=True):
            offset, letter = chunk.offset + marker.start(), marker[2] or marker[3]
            if not letter:
                builder.start(_docno(marker[1].strip()), offset)
            elif not builder.size:
                raise Malformed(offset, "this field belongs to no document. Put a line such as `.I 1` before it.")
            text = content[marker.end() : end].removeprefix(b"\n").rstrip()
            if text:
                builder.add("." + (letter or b"W").decode().lower(), text)
        return builder.finish()


def _docno(number: bytes) -> bytes:
    """SMART's ids are integers, which its files pad with zeros as they please."""
    return (number.lstrip(b"0") or b"0") if number.isdigit() else number
