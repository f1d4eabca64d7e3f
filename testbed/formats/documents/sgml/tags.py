"""These kernels list what looks like a tag in one record, and pair the opening tags with their closing ones.

No search passes over the same bytes twice in vain, so time is linear however much markup is left unclosed.
"""

import numpy as np

from testbed.formats.documents.sgml.roles import INLINE, SCRIPT
from testbed.formats.documents.sgml.scanning import (
    APOSTROPHE,
    EQUALS,
    GREATER,
    LESS,
    QUOTE,
    SLASH,
    SPACE,
    find,
    find_byte,
    is_letter,
    key_of,
    matches,
    pattern,
    read_name,
    skip_space,
    slot_of,
)
from testbed.native.buffers import Bytes
from testbed.native.jit import helper, inline

# `partner` is the row of an opening tag's closing tag, or 0. `link` is the row of an open tag around this one.
TAG = np.dtype(
    [("start", "i8"), ("end", "i8"), ("key", "i8"), ("partner", "i4"), ("link", "i4"), ("shape", "i4"), ("role", "i4")]
)
(
    NOT_A_TAG,
    BARE,  # <IBM>
    WORDY,  # <y and z>
    ATTRIBUTED,  # <F P=100>
    CLOSING,
    COMPLETE,  # <br/>, comments and declarations
) = range(6)
LONGEST_NAME = 64
_COMMENT, _COMMENT_END, _CDATA, _CDATA_END = map(pattern, (b"<!--", b"-->", b"<![cdata[", b"]]>"))
_SCRIPT_END, _STYLE_END, _STYLE = pattern(b"</script"), pattern(b"</style"), key_of("style")
_AP_FIRST, _AP_SECOND = key_of("1st_line"), key_of("2nd_line")  # No other tags start with a digit.


@inline
def _tag_end(source: Bytes, at: int, end: int) -> int:
    """Return the offset past a tag's >, or 0. A quoted > serves only if no other comes before the next <."""
    quote = quoted_end = 0
    while at < end and source[at] != LESS:
        byte = source[at]
        at += 1
        if byte == GREATER:
            if not quote:
                return at
            quoted_end = quoted_end or at
        elif byte == quote:
            quote = 0
        elif not quote and (byte == QUOTE or byte == APOSTROPHE) and source[at - 2] == EQUALS:
            quote = byte
    return quoted_end


@helper
def read_tag(source: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """Return the shape, the name's key and the end of the markup that the < at `start` begins."""
    second = source[start + 1]
    if matches(source, start, _COMMENT):
        limit = find(source, start + 4, end, _COMMENT)
        close = find(source, start + 2, limit, _COMMENT_END)
        return (COMPLETE, 0, close + 3) if close < limit else (NOT_A_TAG, 0, start + 1)
    declaration = second == ord("!") or second == ord("?")
    name = start + 1 + (declaration or second == SLASH)
    key, at = read_name(source, name, end)
    after = source[at]
    named = (
        (is_letter(source[name]) or key == _AP_FIRST or key == _AP_SECOND) and at - name <= LONGEST_NAME and key != 0
    )
    stop = _tag_end(source, at, end) if named and (after <= SPACE or after == GREATER or after == SLASH) else 0
    if not stop:
        return NOT_A_TAG, 0, start + 1
    if declaration:
        return COMPLETE, 0, stop
    at = skip_space(source, at, stop)
    if second == SLASH:
        return (CLOSING, key, stop) if at == stop - 1 else (NOT_A_TAG, 0, start + 1)
    if at == stop - 1:
        return BARE, key, stop
    at = skip_space(source, read_name(source, at, stop)[1], stop)
    if source[stop - 2] == SLASH and (at == stop - 2 or source[at] == EQUALS):
        return COMPLETE, key, stop
    return ATTRIBUTED if source[at] == EQUALS else WORDY, key, stop


@helper
def list_tags(source: Bytes, at: int, end: int, names: np.ndarray, tags: np.ndarray) -> int:
    """Fill `tags` and return their count, which is len(tags) if they may not all have fitted."""
    count = never_closed = cdata_end = 0
    while count < len(tags):
        start = cdata_end or find_byte(source, at, end, LESS)
        if start == end:
            break
        shape, key, at = (COMPLETE, 0, start + 3) if cdata_end else read_tag(source, start, end)
        cdata_end = 0
        if shape == NOT_A_TAG:
            limit = find(source, at, end, _CDATA) if matches(source, start, _CDATA) else at
            close = find(source, start + 9, limit, _CDATA_END)
            if close == limit:
                continue
            shape, at, cdata_end = COMPLETE, start + 9, close
        role = names[slot_of(names, len(names), key), 1] if key else INLINE
        if role == SCRIPT and shape < CLOSING and not never_closed & 1 + (key == _STYLE):
            close = find(source, at, end, _STYLE_END if key == _STYLE else _SCRIPT_END)
            if close < end:
                shape, at = COMPLETE, read_tag(source, close, end)[2]
            else:
                never_closed |= 1 + (key == _STYLE)
        tag = tags[count]
        tag.start, tag.end, tag.key, tag.shape, tag.role, tag.partner = start, at, key, shape, role, 0
        count += 1
    return count


@helper
def pair_tags(tags: np.ndarray, count: int, open_tags: np.ndarray) -> None:
    """Give each opening tag its partner. For each name, `open_tags` chains the open tags, innermost first."""
    size = 4
    while size <= 2 * count:
        size *= 2
    for slot in range(size):
        open_tags[slot, 0], open_tags[slot, 1] = 0, -1
    for row in range(count):
        tag = tags[row]
        if tag.shape != COMPLETE:
            slot = slot_of(open_tags, size, tag.key)
            innermost = open_tags[slot, 1]
            if tag.shape != CLOSING:
                tag.link, open_tags[slot, 0], open_tags[slot, 1] = innermost, tag.key, row
            elif innermost >= 0:
                tags[innermost].partner, open_tags[slot, 1] = row, tags[innermost].link
