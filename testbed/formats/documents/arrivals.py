"""Documents are read from pipes as they arrive, and the reader says when it is about to wait for more."""

import io
import re
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby, pairwise

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import PAUSE, join_small
from testbed.formats.documents.format import Format
from testbed.formats.documents.reader import DocumentReader
from testbed.formats.documents.sources import Share, SourceFile, shares_of
from testbed.formats.documents.stream import HEAD_BYTES, LONGEST_BOUNDARY, Chunk, TextStream, check_record_size
from testbed.formats.documents.table import TableFormat
from testbed.formats.files import Decoding, open_bytes

# A writer that has filled this much of the pipe is taken to have more, and is given this many seconds to go on.
_BURST, _PATIENCE = 1 << 14, 0.01
# A head that has a whole record of JSON Lines, SGML or SMART is enough to tell the format by.
_RECORD = rb"(?is:\s*(?:\{[^\n]*\S[^\n]*\n|<.*</(?:doc|reuters)\s*>|\.I\s.*\n\.I\s))"
# So is one with a full row of a table. A title above the header has a space in its first cell, or empty cells.
_ROW = rb"(?!\s*[<{\[])(?:.*\n)*?[^\sDELIMITERS]+(?:[DELIMITERS][^\r\nDELIMITERS]+)+\r?\n"
_NOTHING = Chunk(bytearray(), 0)


class _PipeStream(TextStream):
    is_pipe = True

    def __init__(self, path: str, file: io.BufferedReader, decoding: Decoding, is_table: bool) -> None:
        super().__init__(path, file, decoding)
        self._enough = re.compile(_RECORD + b"|" + _ROW.replace(b"DELIMITERS", rb"\t,;|" if is_table else rb"\t"))
        self._patience, self._last_chunk = 0.0, _NOTHING

    def _byte_reader(self) -> Callable[[int], bytes]:
        return self.file.read1  # type: ignore[attr-defined]

    def _has_more(self) -> bool:
        return bool(select.select([self.file], [], [], self._patience)[0])

    def _read_some(self) -> bytes:
        more = self._read(HEAD_BYTES)
        self._patience = _PATIENCE * (len(more) >= _BURST)
        return more

    def _read_start(self) -> bytes:
        start = b""
        while len(start) < HEAD_BYTES and (more := self._read_some()):
            start += more
            if self._enough.match(start.removeprefix(b"\xef\xbb\xbf")) and not self._has_more():
                break
        return start

    def _last_boundary(self, boundary: re.Pattern[bytes], searched: int) -> int:
        for start in (max(len(self._buffer) - HEAD_BYTES // 8, searched), searched):
            if ends := [found.end() for found in boundary.finditer(self._buffer, start)]:
                return ends[-1]
        return 0

    def chunks(
        self, boundary: re.Pattern[bytes] | None, size: int, start: int = 0, stop: int | None = None
    ) -> Iterator[Chunk]:
        """Yield the whole records that have arrived. An empty chunk says that the next may be a long time coming."""
        if not boundary:
            yield from super().chunks(boundary, size)
            return
        searched, has_ended = 0, False
        while True:
            while not has_ended and len(self._buffer) - searched < size and self._has_more():
                self._buffer += (more := self._read_some())
                has_ended = not more
            if cut := len(self._buffer) if has_ended else self._last_boundary(boundary, searched):
                self._last_chunk = Chunk(self._buffer[:cut], self._offset)
                yield self._take(cut)
                self._last_chunk = _NOTHING
            if has_ended:
                return
            check_record_size(len(self._buffer), self._offset)
            searched = max(len(self._buffer) - LONGEST_BOUNDARY, 0)
            if not self._has_more():
                yield Chunk(bytearray(), self._offset)
            self._buffer += (more := self._read_some())
            has_ended = not more

    def repeat_by_record(self, boundary: re.Pattern[bytes]) -> Iterator[Chunk]:
        """Yield each record of the chunk at which reading stopped, as a chunk of its own."""
        content, offset = self._last_chunk
        for start, end in pairwise([0, *(found.end() for found in boundary.finditer(content))]):
            self.validate(record := Chunk(content[start:end], offset + start))
            yield record


class ArrivalReader(DocumentReader):
    _again: Iterator[DocumentBatch] = iter(())

    @property
    def has_pipes(self) -> bool:
        return any(file.is_pipe for file in self._files)

    def arrivals(self) -> Iterator[DocumentBatch]:
        """Yield all the documents in input order, with `PAUSE` wherever the next batch may be a long time coming."""
        if not self.has_pipes:
            yield from self.batches(0, 1)
            return
        for is_pipe, shares in groupby(shares_of(self._files, 0, 1), lambda share: self._file(share.number).is_pipe):
            batches = (batch for share in shares for batch in self._announce_and_read(share))
            yield from batches if is_pipe else join_small(batches, self._batch_bytes)

    def _announce_and_read(self, share: Share) -> Iterator[DocumentBatch]:
        if self._file(share.number).is_pipe:
            yield PAUSE  # Opening a named pipe waits for its writer.
        base = share.number << limits.OFFSET_BITS
        try:
            yield from self._check_batches(self._read(share), base)
        except UserError:  # A pipe cannot be read again, so the sound records before the fault must not be lost.
            yield from self._check_batches(self._again, base)
            raise

    @contextmanager
    def _open(self, file: SourceFile) -> Iterator[TextStream]:
        with open_bytes(file.path) as opened:
            # A decompressor waits until it can fill its buffer, so nothing is gained by asking it for less.
            if file.is_pipe and isinstance(opened, io.BufferedReader) and isinstance(opened.raw, io.FileIO):
                named = self._recogniser.named_format(file)
                yield _PipeStream(file.path, opened, self._decoding, bool(named and issubclass(named, TableFormat)))
            else:
                yield TextStream(file.path, opened, self._decoding)

    def _my_batches(self, format: Format, share: Share) -> Iterator[DocumentBatch]:
        if not self._file(share.number).is_pipe:
            yield from super()._my_batches(format, share)
        elif isinstance(format.stream, _PipeStream) and format.boundary:
            self._again = map(format.parse, format.stream.repeat_by_record(format.boundary))
            for chunk in format.stream.chunks(format.boundary, self._batch_bytes):
                yield format.parse(chunk) if chunk.content else PAUSE
        else:
            for batch in format.read(self._batch_bytes):
                yield from (batch, PAUSE)
