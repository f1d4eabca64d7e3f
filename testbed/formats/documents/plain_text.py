"""A text file is one document. Its docno is its path within the folder, without suffixes such as .txt and .gz."""

import os
import re
from collections.abc import Iterable

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import build_batch
from testbed.formats.documents.format import Format, Remark
from testbed.formats.documents.stream import Chunk
from testbed.formats.malformed import Malformed

_SUFFIX = re.compile(rb"(?<=[^/])\.(?:txt|text|md|markdown|rst|n?xml)$", re.IGNORECASE)
_SPACE = re.compile(rb"[\0- ]")


def docno_of(name: str) -> bytes:
    return _SPACE.sub(b"_", _SUFFIX.sub(b"", os.fsencode(name))).decode(errors="backslashreplace").encode()


class PlainText(Format):
    kind = "Plain text"

    def split_fields(self, content: bytearray) -> Iterable[tuple[str, bytes]]:
        return [("text", bytes(content))]

    def parse(self, chunk: Chunk) -> DocumentBatch:
        if self.context.docno.required:
            raise Malformed(0, "this file is one document, which its path names. Leave out --docno, or give --format.")
        self.remarks.append(Remark(f"{self.kind}, one document a file", 1, 0))
        return build_batch([(docno_of(self.name), 0, self.split_fields(chunk.content))])
