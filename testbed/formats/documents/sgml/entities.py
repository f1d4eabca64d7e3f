"""HTML's character references are decoded, and so are those of the TREC disks."""

import html
from functools import cache
from html.entities import html5

import numpy as np

from testbed.formats.documents.sgml.scanning import LOWER_CASE, extend_key, is_digit, is_letter, name_table, slot_of
from testbed.native.buffers import Bytes
from testbed.native.jit import helper, inline

# The last three end passages in Ziff's articles.
_TREC = {"hyph;": "-", "blank;": " ", "M;": " ", "O;": " ", "P;": " "}
_LONGEST_NAME = 32


def _pack_characters(characters: str) -> int:
    return int.from_bytes(characters.encode(), "little")


# Web pages number these characters as Windows does.
_WINDOWS = np.array([_pack_characters(html.unescape(f"&#{code};")) for code in range(0x80, 0xA0)])


@cache
def entity_table() -> np.ndarray:
    """Return each name's packed UTF-8. The two that are longer than their names are left out, so text never grows."""
    entities = (html5 | _TREC).items()
    fitting = {
        name[:-1]: _pack_characters(text)
        for name, text in entities
        if name[-1] == ";" and len(text.encode()) <= len(name) + 1
    }
    return name_table(fitting, 8192)


@inline
def _utf8(code: int) -> int:
    if code == 0 or 0xD800 <= code < 0xE000 or code > 0x10FFFF:
        code = 0xFFFD
    if code < 0x80:
        return code
    if code < 0xA0:
        return _WINDOWS[code - 0x80]
    packed, room = 0, 0x40  # The first byte has less room for each byte that follows it.
    while code >= room:
        packed = packed << 8 | 0x80 | code & 0x3F
        code >>= 6
        room >>= 1
    return packed << 8 | 0x100 - 2 * room | code


@inline
def _follows_initial(source: Bytes, at: int) -> bool:
    """Tell whether a word of one letter ends here. In "S&P;" and "Texas A&M;" the second letter is no entity."""
    return is_letter(source[at - 1]) and not is_letter(source[at - 2])


@helper
def read_entity(source: Bytes, start: int, end: int, entities: np.ndarray) -> tuple[int, int]:
    """Return what the & at `start` stands for, as UTF-8 packed in an integer, and where the text resumes."""
    at, value, base = start + 1, 0, 0
    end = min(end, at + _LONGEST_NAME)
    if source[at] == ord("#"):
        base = 16 if source[at + 1] | LOWER_CASE == ord("x") else 10
        at += 2 if base == 16 else 1
    first = at
    while at < end and (is_letter(source[at]) or is_digit(source[at])):
        byte = source[at]
        if base:
            digit = byte - ord("0") if is_digit(byte) else (byte | LOWER_CASE) - ord("a") + 10
            if digit >= base:
                break
            value = min(value * base + digit, 0x110000)
        else:
            value = extend_key(value, byte)
        at += 1
    if first < at < end and source[at] == ord(";"):
        packed = _utf8(value) if base else entities[slot_of(entities, len(entities), value), 1]
        if packed and not (at == start + 2 and _follows_initial(source, start)):
            return packed, at + 1
    return ord("&"), start + 1
