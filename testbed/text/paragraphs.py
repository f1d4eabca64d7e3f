"""This module finds the line breaks that a reader would take for the end of a paragraph.

A blank line or an indent always is one. A bare line break is one only in text that has a paragraph on each line,
which shows either in the length of its lines or in their all ending with a sentence.
"""

from testbed.native.bit_operations import count_ones, trailing_zeros
from testbed.native.buffers import Bytes
from testbed.native.byte_vectors import bytes_between
from testbed.native.jit import helper, inline

LONGEST_WRAPPED_LINE = 135  # The widest line printers had 132 characters.
SMALLEST_INDENT = 2
_NEWLINE, _TAB, _SPACE = b"\n\t "


@inline
def skip_indent(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the offset of the line's first visible character or of its end, and the columns before it."""
    columns = 0
    while at < end and text[at] <= _SPACE and text[at] != _NEWLINE:
        columns += 8 if text[at] == _TAB else text[at] == _SPACE
        at += 1
    return at, columns


@inline
def _line_end(text: Bytes, at: int, end: int) -> int:
    while at < end:
        newlines = bytes_between(text + at, _NEWLINE, _NEWLINE)
        if newlines:
            return min(at + trailing_zeros(newlines), end)
        at += 64
    return end


@inline
def _is_long(text: Bytes, start: int, end: int) -> bool:
    characters = end - start
    if characters > LONGEST_WRAPPED_LINE:
        for at in range(start, end, 64):
            continuations = bytes_between(text + at, 0x80, 0xBF)
            characters -= count_ones(continuations if end - at >= 64 else continuations & ((1 << end - at) - 1))
    return characters > LONGEST_WRAPPED_LINE


@inline
def _ends_with_stop(text: Bytes, start: int, end: int) -> bool:
    last = text[end - 1]
    if end - start > 1 and (last == ord('"') or last == ord(")")):
        last = text[end - 2]
    wide_stop = end - start > 2 and text[end - 3] == 0xE3 and text[end - 2] == 0x80 and last == 0x82
    return last == ord(".") or last == ord("!") or last == ord("?") or wide_stop


@helper
def line_style(text: Bytes, start: int, end: int) -> tuple[int, bool]:
    """Return the indent that starts a paragraph in this text, and whether every line is a paragraph."""
    margin, deepest = 1 << 30, 0
    lines = in_long_lines = in_all_lines = 0
    wrapped = has_blank_lines = after_blank = left_open = False
    at = start
    while at < end:
        first, indent = skip_indent(text, at, end)
        stop = last = _line_end(text, first, end)
        while last > first and text[last - 1] <= _SPACE:
            last -= 1
        if first == last:
            after_blank, left_open = True, False
        else:
            if at > start:  # The first line may begin after a tag, and so shows no margin.
                margin, deepest = min(margin, indent), max(deepest, indent)
            has_blank_lines |= after_blank and lines > 1  # A first one may only set off a heading.
            wrapped |= left_open
            left_open, after_blank = not _ends_with_stop(text, first, last), False
            lines += 1
            in_all_lines += last - first
            in_long_lines += (last - first) * _is_long(text, first, last)
        at = stop + 1
    marked_otherwise = has_blank_lines or deepest >= margin + SMALLEST_INDENT
    return margin + SMALLEST_INDENT, 2 * in_long_lines > in_all_lines or not (wrapped or marked_otherwise)
