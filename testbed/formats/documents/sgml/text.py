"""Text is written without its markup, but its lines and indents still show the paragraphs that a reader sees.

Nothing written is longer than what it replaces. Writing starts at offset 1, so that 0 can stand for no place.
"""

import numpy as np

from testbed.formats.documents.sgml.entities import read_entity
from testbed.formats.documents.sgml.roles import BLOCK, LINE_BREAK, SECTION
from testbed.formats.documents.sgml.scanning import NEWLINE, SPACE, find_byte, skip_space
from testbed.native.bit_operations import bit_length
from testbed.native.buffers import Bytes, as_longs, copy
from testbed.native.jit import helper, inline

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
def write_text(source: Bytes, text: Bytes, pen: Pen, at: int, end: int, entities: np.ndarray) -> None:
    """Write what stands between two tags."""
    if pen.line:  # The line has held only tags, which must leave neither an indent nor a blank line behind.
        while at < end and source[at] <= SPACE and (pen.flowed or source[at] != NEWLINE):
            at += 1
        if at < end and source[at] == NEWLINE:
            at, pen.at = at + 1, pen.line
    start = out = pen.at
    while at < end:
        plain = find_byte(source, at, end, ord("&")) - at
        copy(text + out, source + at, plain)
        at, out = at + plain, out + plain
        if at < end:
            packed, at = read_entity(source, at, end, entities)
            as_longs(text + out)[0] = packed
            out += bit_length(packed) + 7 >> 3
    pen.at = last = out
    if pen.flowed:
        for at in range(start, out):
            text[at] = max(text[at], SPACE)
    while last > start and text[last - 1] <= SPACE and text[last - 1] != NEWLINE:
        last -= 1
    if last > start:
        pen.line = last if text[last - 1] == NEWLINE else 0
        pen.after_break &= skip_space(text, start, last) == last


@helper
def write_gap(text: Bytes, pen: Pen, role: int) -> None:
    """Write what a tag leaves in its place."""
    if role == BLOCK or role == SECTION or (role == LINE_BREAK and (pen.after_break or not pen.line)):
        at = pen.line or pen.at
        text[at] = text[at + 1] = NEWLINE
        pen.at = pen.line = at + (1 if role == LINE_BREAK or pen.line else 2)
    elif not pen.line:
        text[pen.at] = SPACE
        pen.at += 1
    pen.after_break |= role == LINE_BREAK
