"""Every format of documents has this interface, and is given this context."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.docnos import DocnoRule
from testbed.formats.documents.report import ReadReport
from testbed.formats.documents.stream import Chunk, TextStream

LINE_END = re.compile(rb"\n")


class Remark(NamedTuple):
    """A remark tells the user what happened, how often, and where first."""

    what: str
    times: int
    offset: int


class ReadingContext(NamedTuple):
    """All the files of one reading share this."""

    wanted: tuple[str, ...]  # The user gave these names as `fields`.
    docno: DocnoRule
    delimiter: str | None
    quoting: str | None
    legacy: bool  # Documents that join an index of release 0.1.0 are read by its rules.
    report: ReadReport
    kept: dict[Any, Any]  # A format keeps things here from one file for the next.
    reads_vectors: bool = False  # A document's term vector is indexed in place of its text.


class Format:
    """A format reads one file. Its batches have offsets for places, and fields named as in the file.

    A format whose records can be found from any offset sets `boundary` and defines `parse`. One that must be read
    from its start sets `sequential` and defines `read`. With neither, the whole file is parsed as one chunk.
    """

    boundary: re.Pattern[bytes] | None = None  # A chunk may end where a match ends.
    sequential = False

    def __init__(self, stream: TextStream, name: str, context: ReadingContext) -> None:
        """`name` is the file's path within the folder that the user gave."""
        self.stream, self.name, self.context = stream, name, context
        self.remarks: list[Remark] = []

    @staticmethod
    def recognises(head: bytes) -> bool:
        return False

    def read(self, size: int) -> Iterator[DocumentBatch]:
        """Yield all of the file's documents, in batches of about `size` bytes."""
        return map(self.parse, self.stream.chunks(self.boundary, size))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        raise NotImplementedError
