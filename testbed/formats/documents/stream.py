"""A file is turned into UTF-8 and cut into chunks of whole records."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from testbed.formats.documents import limits
from testbed.formats.files import PARQUET, Decoding, decode, open_bytes
from testbed.formats.malformed import Malformed

HEAD_BYTES = 1 << 16
LONGEST_BOUNDARY = 64

_CIFF = rb"[\x80-\xff]{0,2}[\0-\x7f]\x08\x01[\x10\x18]"  # This is the header's length, and then version 1.
_BINARY_SIGNATURE = re.compile(rb"(?P<warc>WARC/\d+\.\d+\s)|(?P<parquet>%b)|(?P<ciff>%b)" % (PARQUET, _CIFF))


class Chunk(NamedTuple):
    """A chunk holds whole records in valid UTF-8. The format may change the content."""

    content: bytearray
    offset: int


def check_record_size(size: int, offset: int) -> None:
    if size > limits.LARGEST_RECORD:
        raise Malformed(
            offset,
            f"the record here is longer than the limit of {limits.LARGEST_RECORD >> 20} MiB. "
            "Split it, or name the right format with --format.",
        )


class TextStream:
    """Offsets count the bytes of the text after decompression and decoding, without a byte-order mark.

    Nothing is read before `read_head` is called, so a binary format can use `file` instead. Its places count records.
    """

    is_pipe = False  # If this is set, chunks end where the documents that have arrived do.

    def __init__(self, path: str, file: BinaryIO, decoding: Decoding) -> None:
        self.path, self.file, self.decoding = path, file, decoding
        self.as_stored = decoding.codec() == "utf-8-sig" and decoding.errors == "strict"
        self.seekable = self.as_stored and file.seekable()
        signature = _BINARY_SIGNATURE.match(file.peek(16))  # type: ignore[attr-defined]
        self.binary_format = signature and signature.lastgroup
        self._read: Callable[[int], bytes] = self._byte_reader()
        if not self.as_stored:
            texts = decode(iter(partial(self._read, HEAD_BYTES), b""), path, decoding)
            self._read = lambda _: next(texts, "").encode(errors="replace")
        self._offset = 0

    def _byte_reader(self) -> Callable[[int], bytes]:
        return self.file.read

    def _read_start(self) -> bytes:
        return self._read(HEAD_BYTES)

    def read_head(self) -> bytes:
        """Read the start of the text, by which its format and layout are known, and keep it as `head`."""
        start = self._read_start()
        self.head = start.removeprefix(codecs.BOM_UTF8)
        self._mark_bytes = len(start) - len(self.head)
        if b"\r" in self.head[:-1] and b"\n" not in self.head:  # Lines end as on the old Macintosh.
            read = self._read
            self._read = lambda count: read(count).replace(b"\r", b"\n")
            self.head = self.head.replace(b"\r", b"\n")
        self._buffer = bytearray(self.head)
        return self.head

    def blocks(self) -> Iterator[bytes]:
        """Yield the text from its start, cut anywhere and not yet checked to be UTF-8."""
        block = self.head
        while block:
            yield block
            block = self._read(HEAD_BYTES)

    def _seek(self, offset: int) -> None:
        self.file.seek(offset + self._mark_bytes)
        self._buffer, self._offset = bytearray(), offset

    def _cut(self, boundary: re.Pattern[bytes] | None, least: int) -> int:
        """Read on to the first boundary past `least` bytes of the buffer, or to the end of the file."""
        searched = least
        while not (found := boundary and boundary.search(self._buffer, searched)):
            check_record_size(len(self._buffer) - least, self._offset + least)
            searched = max(least, len(self._buffer) - LONGEST_BOUNDARY)
            more = self._read(max(least - len(self._buffer), 0) + HEAD_BYTES)
            if not more:
                return len(self._buffer)
            self._buffer += more
        return found.end()

    def record_after(self, boundary: re.Pattern[bytes], offset: int) -> int:
        """Return where the next record starts. Two ranks that ask about one offset agree, and so can meet there."""
        self._seek(offset)
        return offset + self._cut(boundary, 0)

    def chunks(
        self, boundary: re.Pattern[bytes] | None, size: int, start: int = 0, stop: int | None = None
    ) -> Iterator[Chunk]:
        """Yield chunks of about `size` bytes. A seekable stream can be limited to the records between two offsets."""
        if boundary and (start or stop is not None):
            stop = None if stop is None else self.record_after(boundary, stop)
            self._seek(start and self.record_after(boundary, start))
        while stop is None or self._offset < stop:
            cut = self._cut(boundary, size if boundary else 0)
            if stop is not None:
                cut = min(cut, stop - self._offset)
            if not cut and self._offset:
                return
            yield self._take(cut)
            if not cut:  # An empty file is one empty chunk.
                return

    def _take(self, size: int) -> Chunk:
        chunk = Chunk(self._buffer, self._offset)
        self._buffer, self._offset = self._buffer[size:], self._offset + size
        del chunk.content[size:]
        self.validate(chunk)
        return chunk

    def validate(self, chunk: Chunk, final: bool = True) -> None:
        if self.as_stored and not chunk.content.isascii():
            try:
                codecs.utf_8_decode(chunk.content, "strict", final)
            except UnicodeDecodeError as error:
                raise self.decoding.failure(
                    locate(self.path, self.decoding, chunk.offset + error.start), error
                ) from None

    def stored_bytes_read(self) -> int:
        try:
            return os.lseek(self.file.fileno(), 0, os.SEEK_CUR)
        except OSError:  # A pipe has no position.
            return self._offset

    def line_at(self, offset: int) -> int:
        line = 1
        for block in self.blocks():
            line += block.count(b"\n", 0, offset)
            if (offset := offset - len(block)) <= 0:
                break
        return line


@contextmanager
def open_text(path: str, decoding: Decoding) -> Iterator[TextStream]:
    with open_bytes(path) as file:
        yield TextStream(path, file, decoding)


def locate(path: str, decoding: Decoding, offset: int) -> str:
    """Return the file and line of an offset. Lines are counted only now, by reading again, to keep reading fast."""
    if not Path(path).is_file():
        return f"{path}, byte {offset + 1:,}"
    with open_text(path, decoding) as stream:
        if stream.binary_format:
            return f"{path}, record {offset + 1:,}"
        stream.read_head()
        return f"{path}:{stream.line_at(offset)}"
