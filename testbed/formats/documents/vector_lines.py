"""A short cut packs the plain term vectors of JSON Lines with no Python object for each term.

It gives up at anything else, such as an escape, an exponent or a mistake, and leaves that line to the JSON parser.
"""

import re
from typing import Any

import numpy as np
import orjson

from testbed.formats.documents import limits
from testbed.formats.documents.vectors import PackedVector
from testbed.native.buffers import Bytes, bytes_of, longs_of
from testbed.native.casts import float32
from testbed.native.jit import inline, kernel

OPENING = re.compile(rb'"(vector|toks)": ?\{')
_STAND_IN, _STAND_IN_JSON = {"\0": 0}, rb'"\u0000":0}'  # No real vector has this term.
_QUOTE, _BACKSLASH, _COLON, _COMMA, _POINT, _CLOSE, _SPACE, _ZERO, _NEWLINE = b'"\\:,.} 0\n'
_MOST_BYTES, _MOST_TERMS, _SLOTS = 1 << 16, 1 << 10, 1 << 11
_HEAVIEST = limits.GREATEST_WEIGHT


@inline
def _read_digits(text: Bytes, at: int, value: float) -> tuple[float, float, int]:
    scale = 1.0
    while _ZERO <= text[at] <= _ZERO + 9:
        value, scale, at = 10 * value + (text[at] - _ZERO), 10 * scale, at + 1
    return value, scale, at


@inline
def _read_weight(text: Bytes, start: int) -> tuple[float, int]:
    """Return a weight and its end. It is -1 unless our rounding errors are too small to change its float32."""
    weight, scale, at = _read_digits(text, start, 0.0)
    is_sure = at == start + 1 or (at > start and text[start] != _ZERO)
    if text[at] == _POINT:
        weight, scale, at = _read_digits(text, at + 1, weight)
        weight /= scale
        is_sure &= 1 < scale < 1e25 and float32(weight * (1 - 1e-13)) == float32(weight * (1 + 1e-13))
    return weight if is_sure and weight < _HEAVIEST - 1 else -1.0, at


@kernel
def _pack(line: np.ndarray, words: np.ndarray, terms: np.ndarray, hashes: np.ndarray) -> int:
    """Return where the object ends, or 0. `words` gets the terms' size in bytes, their count and their weights."""
    text, out, seen, at, size = bytes_of(line), bytes_of(terms), longs_of(hashes), 0, 0
    weights = words.view(np.float64)
    for slot in range(_SLOTS):
        seen[slot] = 0
    for count in range(1, _MOST_TERMS + 1):
        if text[at] != _QUOTE or text[at + 1] == _QUOTE:
            return 0
        at, mixed = at + 1, 0
        while text[at] >= _SPACE and text[at] != _QUOTE and text[at] != _BACKSLASH:
            out[size], mixed, at, size = text[at], (mixed + text[at]) * -7046029254386353131, at + 1, size + 1
        if text[at] != _QUOTE or text[at + 1] != _COLON:
            return 0
        slot = (mixed >> 40) & (_SLOTS - 1)
        while seen[slot] and seen[slot] != mixed | 1:
            slot = (slot + 1) & (_SLOTS - 1)
        weight, at = _read_weight(text, at + 2 + (text[at + 2] == _SPACE))
        if seen[slot] or weight < 0 or (text[at] != _COMMA and text[at] != _CLOSE):
            return 0
        seen[slot], weights[1 + count], out[size], size = mixed | 1, weight, _NEWLINE, size + 1
        if text[at] == _CLOSE:
            words[0], words[1] = size, count
            return at + 1
        at += 1 + (text[at + 1] == _SPACE)
    return 0


class VectorLines:
    def __init__(self) -> None:
        self._words, self._terms = np.empty(2 + _MOST_TERMS, np.int64), np.empty(_MOST_BYTES, np.uint8)
        self._hashes = np.empty(_SLOTS, np.int64)

    def parse(self, line: bytes | bytearray) -> tuple[bytes | bytearray, Any]:
        """Return the JSON that was left to the parser, and the line's value."""
        if found := OPENING.search(line):
            start, key = found.end(), found[1].decode()
            text = np.frombuffer(line[start : start + _MOST_BYTES] + b"\0", np.uint8)
            if end := _pack(text, self._words, self._terms, self._hashes):
                parsed = orjson.loads(rest := line[:start] + _STAND_IN_JSON + line[start + end :])
                if type(parsed) is dict and parsed.get(key) == _STAND_IN:  # Otherwise that key was nested.
                    size, count = self._words[:2].tolist()
                    parsed[key] = vector = PackedVector(_STAND_IN)
                    vector.piece = self._words[1 : 2 + count].tobytes() + self._terms[:size].tobytes()
                    return rest, parsed
        return line, orjson.loads(line)
