"""CIFF's protocol buffer messages are read as a stream. `ecosystem/ciff/messages.py` lists their fields.

One list may be larger than memory, so reading can stop and go on at any field of a long message.
"""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.native.buffers import Bytes, bytes_of, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import Instance, Struct, structs_of
from testbed.strings import PADDING, Strings, pack

_VARINT, _DOUBLE, _COUNTED, _FLOAT = 0, 1, 2, 5  # These are wire types.
_POSTING, _GAP, _TF = 4 << 3 | _COUNTED, 1 << 3, 2 << 3
_BAD_FIELD, _BAD_DOCUMENT, _BAD_TF = -1, -2, -3
_FAULTS = {
    _BAD_FIELD: "is not a protocol buffer",
    _BAD_DOCUMENT: "has a posting whose document is repeated or out of range",
    _BAD_TF: f"has a frequency that is not from 0 to {limits.GREATEST_WEIGHT:,}",
}
_HEAVIEST, _LONGEST = limits.GREATEST_WEIGHT, limits.LARGEST_RECORD
_SHORT = 1 << 16  # A shorter message, such as a document's, is never divided between blocks.


class _Cursor(Struct):
    message: int  # This many messages have been started.
    remaining: int  # The last of them has this many bytes left.
    document: int  # This is the document of its last posting, or -1.
    documents: int
    low: int  # Only the postings of documents low:high are kept.
    high: int
    fields: int  # The last block gave this many rows of each kind.
    postings: int


@inline
def _read_varint(data: Bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] > 127 and shift < 63:
        value, at, shift = value | (data[at] & 127) << shift, at + 1, shift + 7
    return value | data[at] << shift, at + 1


@inline
def _read_field(data: Bytes, at: int) -> tuple[int, int, int, int]:
    """Return a field's key, its number if it has one, and the bounds of its content. A bad field ends at -1."""
    key, at = _read_varint(data, at)
    if key & 7 == _DOUBLE or key & 7 == _FLOAT:
        return key, 0, at, at + (8 if key & 7 == _DOUBLE else 4)
    value, at = _read_varint(data, at)
    if key & 7 == _COUNTED and 0 <= value <= _LONGEST:
        return key, value, at, at + value
    return key, value, at, at if key & 7 == _VARINT and key else -1


@inline
def _read_posting(data: Bytes, at: int, end: int) -> tuple[int, int, bool]:
    gap = tf = 0
    while 0 <= at < end:
        key, value, _, at = _read_field(data, at)
        gap, tf = value if key == _GAP else gap, value if key == _TF else tf
    return gap, tf, at == end


@kernel
def _scan(block: np.ndarray, state: np.ndarray, last: int, fields: np.ndarray, postings: np.ndarray) -> int:
    """Read whole fields up to the end of message `last`. Return the bytes read, or a fault."""
    data, cursor, size, at = bytes_of(block), structs_of(state)[0], len(block) - PADDING, 0
    cursor.fields = cursor.postings = 0
    while at < size and (cursor.remaining or cursor.message < last):
        if not cursor.remaining:
            length, start = _read_varint(data, at)
            if start + (length if 0 < length < _SHORT else 0) > size:
                break
            cursor.message, cursor.remaining, cursor.document, at = cursor.message + 1, length, -1, start
            continue
        key, value, start, end = _read_field(data, at)
        if start <= size and (end < 0 or end - at > cursor.remaining):
            return _BAD_FIELD
        if max(start, end) > size:
            break
        cursor.remaining, at = cursor.remaining - (end - at), end
        if key != _POSTING:
            row, cursor.fields = longs_of(fields) + 4 * cursor.fields, cursor.fields + 1
            row[0], row[1], row[2], row[3] = cursor.message - 1, key, value, start
            continue
        gap, tf, is_whole = _read_posting(data, start, end)
        document = max(cursor.document, 0) + gap
        if not (is_whole and 0 <= tf <= _HEAVIEST and cursor.document < document < cursor.documents):
            return _BAD_FIELD if not is_whole else _BAD_DOCUMENT if 0 <= tf <= _HEAVIEST else _BAD_TF
        cursor.document = document
        if tf and cursor.low <= document < cursor.high:
            posting, cursor.postings = ints_of(postings) + 3 * cursor.postings, cursor.postings + 1
            posting[0], posting[1], posting[2] = document - cursor.low, cursor.message - 2, tf
    return at


class Block:
    """It has the fields in some bytes of the file. Each posting is a row of its document, its list and its tf."""

    def __init__(self, data: np.ndarray, fields: np.ndarray, postings: np.ndarray, messages: range) -> None:
        self._data, self._fields, self.postings, self.messages = data, fields, postings, messages

    def numbers(self, field: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the messages that have this field, counted from the header, and its values."""
        rows = self._fields[self._fields[:, 1] == field << 3]
        return rows[:, 0], rows[:, 2]

    def texts(self, field: int) -> tuple[np.ndarray, Strings]:
        rows = self._fields[self._fields[:, 1] == field << 3 | _COUNTED]
        return rows[:, 0].copy(), pack(self._data, rows[:, 3], rows[:, 2])


class MessageStream:
    def __init__(self, file: BinaryIO, path: str, block_bytes: int) -> None:
        self._file, self._path, self._block_bytes = file, path, block_bytes
        self._cursor, self._held = Instance(_Cursor), b""

    def error(self, problem: str) -> UserError:
        return UserError(f"{self._path} cannot be read as CIFF: {problem}. Download or export it again.")

    def keep_documents(self, low: int, high: int, documents: int) -> None:
        self._cursor.update(low=low, high=high, documents=documents)

    def read_to(self, last: int) -> Iterator[Block]:
        """Yield blocks until that many messages have been read."""
        [cursor], has_read = self._cursor.array, False
        while cursor["message"] < last or cursor["remaining"]:
            if has_read:
                if not (more := self._file.read(max(self._block_bytes, len(self._held)))):
                    raise self.error(f"it is cut short, near message {cursor['message'] + 1:,}")
                self._held += more
            data, most, has_read = np.frombuffer(self._held + bytes(PADDING), np.uint8), len(self._held) // 2, True
            fields, postings = np.empty((most, 4), np.int64), np.empty((most, 3), np.int32)
            first = cursor["message"] - bool(cursor["remaining"])
            if (used := _scan(data, self._cursor.array, last, fields, postings)) < 0:
                raise self.error(f"message {cursor['message']:,} {_FAULTS[used]}")
            self._held = self._held[used:]
            yield Block(
                data, fields[: cursor["fields"]], postings[: cursor["postings"]].copy(), range(first, cursor["message"])
            )

    def check_end(self) -> None:
        if self._held or self._file.read(1):
            raise self.error("there is more in it than its header says")
