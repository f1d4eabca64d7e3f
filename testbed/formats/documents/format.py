"""What a document format provides, and what it is given."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from testbed.formats.documents.batch import DocumentBatch

LINE_END = re.compile(rb"\n")


class Chunk(NamedTuple):
    """Whole records, in valid UTF-8. The format may change the content."""

    content: bytearray
    offset: int


class Malformed(Exception):
    """A fault at an offset of the file being read. The reader turns the offset into a file and line."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = int(offset)


class Remark(NamedTuple):
    """Something that the user should know, how often it happened, and where first."""

    what: str
    times: int
    offset: int


class Context(NamedTuple):
    """What all the files of one reading share."""

    wanted: tuple[str, ...]  # the names given as `fields`
    not_text: set[str]  # where formats note the keys that they leave out
    kept: dict[type, Any]  # what a format keeps from one file for the next


class Format:
    """The reading of one file. Its batches have offsets for places, and fields named as in the file."""

    boundary: re.Pattern[bytes] | None = None  # a chunk may end where a match ends; None makes the file one chunk
    independent_chunks = True  # whether a chunk can be read without those before it

    def __init__(self, head: bytes, name: str, context: Context) -> None:
        """`head` is the start of the file, and `name` its path within the folder that the user gave."""
        self.name, self.context = name, context
        self.remarks: list[Remark] = []

    @staticmethod
    def recognises(head: bytes) -> bool:
        return False

    def read(self, chunks: Iterator[Chunk]) -> Iterator[DocumentBatch]:
        return map(self.parse, chunks)

    def parse(self, chunk: Chunk) -> DocumentBatch:
        raise NotImplementedError
