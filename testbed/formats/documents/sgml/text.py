"""Text is written without its markup, but its lines and indents still show the paragraphs that a reader sees.

Nothing written is longer than what it replaces.
"""

import numpy as np

from testbed.formats.documents.sgml.entities import read_entity
from testbed.formats.documents.sgml.roles import BLOCK, LINE_BREAK, SECTION
from testbed.formats.documents.sgml.scanning import NEWLINE, SPACE, byte_at, find_byte, skip_space
from testbed.native.jit import helper, inline
from testbed.native.memory import bit_length, copy_bytes, store64, u8_at

PEN = np.dtype(
    [
        ("at", "i8"),  # The next byte goes here.
        ("piece", "i8"),  # The piece being written starts here.
        ("line", "i8"),  # The line being written starts here while it is still blank. Otherwise this is 0.
        ("after_break", "i8"),  # This is true if only blanks have come since a <br>.
        ("flowed", "i8"),  # This is true if line breaks in the source mean nothing, as in HTML.
    ]
)
Pen = np.record


@inline
def start_piece(pen: Pen) -> None:
    pen.piece = pen.line = pen.at
    pen.after_break = False


@helper
def write_text(pen: Pen, at: int, end: int, entities: np.ndarray) -> None:
    """Write what stands between two tags."""
    if pen.line:  # The line has held only tags, which must leave neither an indent nor a blank line behind.
        while at < end and byte_at(at) <= SPACE and (pen.flowed or byte_at(at) != NEWLINE):
            at += 1
        if at < end and byte_at(at) == NEWLINE:
            at, pen.at = at + 1, pen.line
    start = out = pen.at
    while at < end:
        plain = find_byte(at, end, ord("&")) - at
        copy_bytes(out, at, plain)
        at, out = at + plain, out + plain
        if at < end:
            packed, at = read_entity(at, end, entities)
            store64(out, packed)
            out += bit_length(packed) + 7 >> 3
    pen.at = last = out
    if pen.flowed:
        for at in range(start, out):
            u8_at(at)[0] = max(byte_at(at), SPACE)
    while last > start and byte_at(last - 1) <= SPACE and byte_at(last - 1) != NEWLINE:
        last -= 1
    if last > start:
        pen.line = last if byte_at(last - 1) == NEWLINE else 0
        pen.after_break &= skip_space(start, last) == last


@helper
def write_gap(pen: Pen, role: int) -> None:
    """Write what a tag leaves in its place."""
    if role == BLOCK or role == SECTION or (role == LINE_BREAK and (pen.after_break or not pen.line)):
        at = pen.line or pen.at
        store64(at, NEWLINE << 8 | NEWLINE)
        pen.at = pen.line = at + (1 if role == LINE_BREAK or pen.line else 2)
    elif not pen.line:
        u8_at(pen.at)[0] = SPACE
        pen.at += 1
    pen.after_break |= role == LINE_BREAK
