"""CIFF is a sequence of these protocol buffer messages, each after its length as a varint.

    Header        1 version, 2 lists, 3 documents, 4 and 5 the same in all, 6 words, 7 mean length, 8 description
    PostingsList  1 term, 2 df, 3 cf, 4 postings, each of 1 the gap to its document, 2 tf
    DocRecord     1 number, 2 docno, 3 length

As in protobuf's own writers, a number that is zero is left out.
"""

import struct

import numpy as np

from testbed.native.bit_operations import bit_length
from testbed.native.buffers import Bytes, bytes_of, copy
from testbed.native.casts import int64
from testbed.native.jit import inline, kernel
from testbed.storage.bits import distance, write_varint
from testbed.storage.strings import string_at
from testbed.strings import Strings

_DOUBLE, _COUNTED = 1, 2  # These are wire types. A varint's is 0.
_MOST_A_POSTING, _MOST_A_MESSAGE = 14, 48  # These are bytes. A message also has its text and postings.
_LOW_HALF = (1 << 32) - 1


@inline
def _put_number(at: Bytes, field: int, value: int) -> Bytes:
    return write_varint(write_varint(at, field << 3), value) if value else at


@inline
def _put_text(at: Bytes, field: int, text: tuple[Bytes, int]) -> Bytes:
    at = write_varint(write_varint(at, field << 3 | _COUNTED), text[1])
    copy(at, text[0], text[1])
    return at + text[1]


@inline
def _number_size(value: int) -> int:
    return (bit_length(value) + 6) // 7 + (value > 0)


@inline
def _text_size(text: tuple[Bytes, int]) -> int:
    return _number_size(max(text[1], 1)) + text[1]


@kernel
def _put_lists(terms: Strings, offsets: np.ndarray, postings: np.ndarray, out: np.ndarray) -> int:
    at = bytes_of(out)
    for number in range(len(offsets) - 1):
        term, mine = string_at(terms, number), postings[offsets[number] : offsets[number + 1]]
        size = cf = previous = 0
        for posting in mine:
            size += 2 + _number_size((posting >> 32) - previous) + _number_size(posting & _LOW_HALF)
            cf, previous = cf + (posting & _LOW_HALF), posting >> 32
        at = write_varint(at, _text_size(term) + _number_size(len(mine)) + _number_size(cf) + size)
        at = _put_number(_put_number(_put_text(at, 1, term), 2, len(mine)), 3, cf)
        previous = 0
        for posting in mine:
            end = _put_number(_put_number(at + 2, 1, (posting >> 32) - previous), 2, posting & _LOW_HALF)
            at[0], at[1] = 4 << 3 | _COUNTED, distance(at, end) - 2
            at, previous = end, posting >> 32
    return distance(bytes_of(out), at)


@kernel
def _put_documents(first: int, docnos: Strings, lengths: np.ndarray, out: np.ndarray) -> int:
    at = bytes_of(out)
    for index in range(len(lengths)):
        docno, length = string_at(docnos, index), int64(lengths[index])
        at = write_varint(at, _number_size(first + index) + _text_size(docno) + _number_size(length))
        at = _put_number(_put_text(_put_number(at, 1, first + index), 2, docno), 3, length)
    return distance(bytes_of(out), at)


def _room(texts: Strings, postings: int = 0) -> np.ndarray:
    text_bytes = texts.starts[-1] - texts.starts[0]
    return np.empty(text_bytes + _MOST_A_MESSAGE * texts.size + _MOST_A_POSTING * postings, np.uint8)


def postings_lists(terms: Strings, offsets: np.ndarray, postings: np.ndarray) -> memoryview:
    out = _room(terms, len(postings))
    return out[: _put_lists(terms, offsets, postings, out)].data


def document_records(first: int, docnos: Strings, lengths: np.ndarray) -> memoryview:
    out = _room(docnos)
    return out[: _put_documents(first, docnos, lengths, out)].data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def header(terms: int, documents: int, words: int, description: str) -> bytes:
    numbers = enumerate([1, terms, documents, terms, documents, words], 1)
    message = b"".join(_varint(field << 3) + _varint(value) for field, value in numbers if value)
    if words:
        message += struct.pack("<Bd", 7 << 3 | _DOUBLE, words / documents)
    message += _varint(8 << 3 | _COUNTED) + _varint(len(description.encode())) + description.encode()
    return _varint(len(message)) + message
