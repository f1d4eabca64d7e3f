"""What a document format provides, and what it is given."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.docnos import DocnoRule
from testbed.formats.documents.report import ReadReport
from testbed.formats.documents.stream import Chunk, TextStream

LINE_END = re.compile(rb"\n")


class Remark(NamedTuple):
    """Something that the user should know, how often it happened, and where first."""

    what: str
    times: int
    offset: int


class Context(NamedTuple):
    """What all the files of one reading share."""

    wanted: tuple[str, ...]  # the names given as `fields`
    docno: DocnoRule
    delimiter: str | None
    quoting: str | None
    legacy: bool  # whether the documents join an index of release 0.1.0, and so are read by its rules
    report: ReadReport
    kept: dict[Any, Any]  # what a format keeps from one file for the next


class Format:
    """The reading of one file. Its batches have offsets for places, and fields named as in the file.

    A format whose records can be found from any offset sets `boundary` and defines `parse`. One that must be read
    from its start sets `sequential` and defines `read`. With neither, the whole file is parsed as one chunk.
    """

    boundary: re.Pattern[bytes] | None = None  # A chunk may end where a match ends.
    sequential = False

    def __init__(self, stream: TextStream, name: str, context: Context) -> None:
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
