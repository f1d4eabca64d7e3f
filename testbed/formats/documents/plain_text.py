"""A file that is one document. Its docno is its path within the folder, without suffixes such as .txt and .gz."""

import os
import re

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.format import Chunk, Format, Remark

_SUFFIX = re.compile(rb"(?<=[^/])\.(?:txt|text|md|rst)$", re.IGNORECASE)
_SPACE = re.compile(rb"[\0- ]")


def docno_of(name: str) -> bytes:
    return _SPACE.sub(b"_", _SUFFIX.sub(b"", os.fsencode(name))).decode(errors="backslashreplace").encode()


class PlainText(Format):
    def parse(self, chunk: Chunk) -> DocumentBatch:
        self.remarks.append(Remark("Plain text, one document a file", 1, 0))
        builder = BatchBuilder()
        builder.start(docno_of(self.name), 0)
        builder.add("text", bytes(chunk.content))
        return builder.finish()
