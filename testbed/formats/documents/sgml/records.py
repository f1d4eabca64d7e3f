"""This kernel finds the records of a chunk, and divides each into its docno and fields."""

from typing import NamedTuple

import numpy as np

from testbed.formats.documents.limits import MOST_FIELDS
from testbed.formats.documents.sgml.roles import BLOCK, DOCNO, FIELD, INLINE, OPAQUE, SCRIPT, SECTION, TEXT, UNKNOWN
from testbed.formats.documents.sgml.scanning import (
    APOSTROPHE,
    EQUALS,
    GREATER,
    LESS,
    NEWLINE,
    QUOTE,
    SPACE,
    find,
    find_byte,
    is_digit,
    is_letter,
    key_of,
    matches,
    pattern,
    read_name,
    skip_space,
    slot_of,
)
from testbed.formats.documents.sgml.tags import BARE, CLOSING, WORDY, list_tags, pair_tags, read_tag
from testbed.formats.documents.sgml.text import PEN, Pen, start_piece, write_gap, write_text
from testbed.native.buffers import Bytes, bytes_of
from testbed.native.jit import helper, inline, kernel

FINE, UNCLOSED, UNOPENED, SECOND_DOCNO, TOO_MANY_TAGS, TOO_MANY_NAMES = range(6)
MOST_BLANKS = 8  # This many may come before the > of a record's closing tag.
NAME_KEY, NAME_ROLE, NAME_NUMBER = range(3)
TEXT_FIELD, TITLE_FIELD = 1, 2  # These are field numbers. A name that has none yet has 0.
_COUNTS = ("docno", "docno_end", "docnos_end", "records", "pieces", "fields", "strays", "first_stray", "fault")
_OTHERS = ("docno_key", "other_attributes")  # The key is 0 without --docno. The other attributes may be values.
STATE = np.dtype(PEN.descr + [(name, "i8") for name in (*_COUNTS, *_OTHERS)])
_DOCNO, _ID, _NEWID, _DOCID, _TITLE = map(key_of, ("docno", "id", "newid", "docid", "title"))
_HTML, _DOCHDR, _HEAD, _BODY, _PRE = map(key_of, ("html", "dochdr", "head", "body", "pre"))
_CODE, _URL, _SJMN = key_of("code"), key_of("url"), pattern(b"sjmn")


class Work(NamedTuple):
    names: np.ndarray  # Each row is (key, role, field number).
    entities: np.ndarray
    tags: np.ndarray  # This and the next are scratch space.
    open_tags: np.ndarray
    name_spans: np.ndarray  # Each row tells where a field's name was first met.
    pieces: np.ndarray
    records: np.ndarray  # Each row is (start, pieces so far).
    docnos: np.ndarray  # Each docno has a line.
    text: np.ndarray  # The pieces are written here.


@helper
def _record_end(source: Bytes, at: int, end: int, record: int, closer: int) -> tuple[int, int]:
    """Return the start and end of the next tag that closes a record. No comment, script or quotation hides it."""
    while at < end:
        start = find(source, at, end, closer)
        key, at = read_name(source, start + 2, end)
        at = skip_space(source, at, min(end, at + MOST_BLANKS))
        if key == record and at < end and source[at] == GREATER:
            return start, at + 1
    return end, end


@helper
def _end_piece(text: Bytes, state: Pen, field: int, pieces: np.ndarray) -> None:
    """An empty <TITLE> is no piece, nor are the blanks between two fields."""
    if skip_space(text, state.piece, state.at) < state.at:
        row = state.pieces
        pieces[row, 0], pieces[row, 1], pieces[row, 2] = state.piece, state.at, field
        state.pieces += 1
        text[state.at] = NEWLINE
        state.at += 1
    else:
        state.at = state.piece
    start_piece(state)


@helper
def _read_attributes(source: Bytes, state: Pen, at: int, end: int, work: Work) -> int:
    """Take the docno and title from a record's opening tag, and return the tag's end."""
    text = bytes_of(work.text)
    while at < end and source[at] != GREATER:
        key, after = read_name(source, at, end)
        at = skip_space(source, max(after, at + 1), end)
        if at < end and source[at] == EQUALS:
            value = at = skip_space(source, at + 1, end)
            quote = source[at]
            if quote == QUOTE or quote == APOSTROPHE:
                value += 1
                at = find_byte(source, value, end, quote)
                while at < end and key == _TITLE and _is_inner_quote(source, at, end):
                    at = find_byte(source, at + 1, end, quote)
            else:
                while at < end and source[at] > SPACE and source[at] != GREATER:
                    at += 1
            if _names_docno(state, key):
                state.docno, state.docno_end = value, at
            elif key == _TITLE:
                write_text(source, text, state, value, at, work.entities)
                _end_piece(text, state, TITLE_FIELD, work.pieces)
            elif key != _URL:
                state.other_attributes += 1
    return at + 1


@inline
def _names_docno(state: Pen, attribute: int) -> bool:
    if state.docno_key:
        return attribute == state.docno_key
    return attribute == _DOCNO or attribute == _NEWID or ((attribute == _ID or attribute == _DOCID) and not state.docno)


@inline
def _is_inner_quote(source: Bytes, at: int, end: int) -> bool:
    """Wikipedia's extractor leaves the quotes within a title as they are."""
    after = skip_space(source, read_name(source, skip_space(source, at + 1, end), end)[1], end)
    return source[after] != EQUALS and source[after] != GREATER


@inline
def _note_docno(source: Bytes, state: Pen, tags: np.ndarray, row: int, next_tag: int) -> int:
    """Note where the docno after this <DOCNO> lies, and return the offset at which the text resumes."""
    start, closer = tags[row].end, tags[row].partner
    if not closer:
        resume = end = find_byte(source, skip_space(source, start, next_tag), next_tag, NEWLINE)
    elif closer == row + 3 and tags[row + 1].key == 0 and tags[row + 2].key == 0:  # These are the ends of CDATA.
        start, end, resume = tags[row + 1].end, tags[row + 2].start, tags[closer].start
    else:
        resume = end = tags[closer].start
    state.docno, state.docno_end = start, end
    return resume


@helper
def _read_body(source: Bytes, state: Pen, at: int, end: int, record: int, work: Work) -> int:
    """Write one record's pieces and note its docno. Return FINE or the fault."""
    tags, names, text = work.tags, work.names, bytes_of(work.text)
    count = list_tags(source, at, end, names, tags)
    if count == len(tags):
        return TOO_MANY_TAGS
    pair_tags(tags, count, work.open_tags)
    field, opener = TEXT_FIELD, -1  # This is the innermost tag that opened a field. It links to the one around it.
    html = preformatted = has_docno = False
    for row in range(count):
        tag = tags[row]
        if tag.start < at:
            continue
        write_text(source, text, state, at, tag.start, work.entities)
        at, role, opens = tag.end, tag.role, tag.shape < CLOSING
        html |= opens and (tag.key == _DOCHDR or (tag.key == _HTML and (tag.partner > 0 or state.line > 0)))
        if html and (tag.key == _HEAD or tag.key == _BODY):
            role = BLOCK
        if (
            tag.key == _CODE
            and role == INLINE
            and state.docno
            and matches(source, skip_space(source, state.docno, end), _SJMN)
        ):
            role = UNKNOWN  # In the San Jose Mercury News this is a field, and not HTML's tag.
        if opens and tag.key == record and state.line and not html:
            return UNCLOSED
        if opens and role == DOCNO and (tag.partner or state.line):
            if has_docno:
                return SECOND_DOCNO
            at, has_docno = _note_docno(source, state, tags, row, tags[row + 1].start if row + 1 < count else end), True
            continue
        if opens and not tag.partner and not html:
            needs_partner = role == UNKNOWN or (not state.line and (role < INLINE or role == SCRIPT))
            if tag.shape == WORDY or (tag.shape == BARE and needs_partner):
                state.line = 0  # The tag is prose, and is written with the text that follows it.
                at = tag.start
                continue
        outer = tags[opener].role if opener >= 0 else -1
        at_top = opener < 0 and state.line > 0 and not html
        at_any_depth = role == FIELD or role == OPAQUE or (role == TEXT and outer != TEXT)
        if tag.partner and outer != OPAQUE and (at_any_depth or (role <= SECTION and at_top)):
            tag.link, opener = opener, row
            if not _number_field(source, state, tag.start + 1, end, names, work.name_spans):
                return TOO_MANY_NAMES
        while opener >= 0 and tags[opener].partner <= row:
            opener = tags[opener].link
        inner = names[slot_of(names, len(names), tags[opener].key), NAME_NUMBER] if opener >= 0 else TEXT_FIELD
        if inner != field or (opener < 0 and outer >= 0):
            _end_piece(text, state, field, work.pieces)
            field = inner
        else:
            write_gap(text, state, role)
        if tag.key == _PRE:
            preformatted = opens
        state.flowed = html and not preformatted and (state.flowed or role == BLOCK)
    write_text(source, text, state, at, end, work.entities)
    _end_piece(text, state, field, work.pieces)
    state.flowed = False
    return FINE


@inline
def _number_field(source: Bytes, state: Pen, name: int, end: int, names: np.ndarray, name_spans: np.ndarray) -> bool:
    key, name_end = read_name(source, name, end)
    slot = slot_of(names, len(names), key)
    if not names[slot, NAME_NUMBER]:
        if state.fields > MOST_FIELDS:
            return False
        names[slot, NAME_KEY], names[slot, NAME_NUMBER] = key, state.fields
        name_spans[state.fields, 0], name_spans[state.fields, 1] = name, name_end
        state.fields += 1
    return True


@inline
def _write_docno(source: Bytes, state: Pen, docnos: np.ndarray) -> None:
    start, end = skip_space(source, state.docno, state.docno_end), state.docno_end
    while end > start and source[end - 1] <= SPACE:
        end -= 1
    for at in range(start, end):
        docnos[state.docnos_end] = max(source[at], SPACE)
        state.docnos_end += 1
    docnos[state.docnos_end] = NEWLINE
    state.docnos_end += 1


@inline
def _record_start(source: Bytes, state: Pen, at: int, end: int, record: int) -> int:
    """Pass over what lies between records, to the tag that opens one, to a <DOCNO> that lacks it, or to `end`."""
    stray = False
    while at < end:
        byte = source[at]
        if byte == LESS:
            key = read_name(source, at + 1, end)[0]
            if key == record or key == _DOCNO:
                break
            at = read_tag(source, at, end)[2]
            continue
        if not stray and (is_letter(byte) or is_digit(byte) or 0xC0 <= byte < 0xEF):  # 0xEF starts a byte-order mark.
            stray = True
            state.first_stray = state.first_stray if state.strays else at
            state.strays += 1
        at += 1
    return at


@kernel
def read_records(content: np.ndarray, size: int, record: int, closer: int, work: Work, states: np.ndarray) -> int:
    """Read `size` bytes of records. Return FINE, or a fault whose offset is then in the state."""
    state = states[0]
    source, at, end = bytes_of(content), 0, size
    state.at = 1
    start_piece(state)
    while at < end:
        body_end, following = _record_end(source, at, end, record, closer)
        start = state.fault = _record_start(source, state, at, body_end, record)
        at = following
        if start == body_end:
            continue
        key, attributes = read_name(source, start + 1, body_end)
        if key != record:
            return UNOPENED
        state.docno = state.docno_end = 0
        body = _read_attributes(source, state, attributes, body_end, work)
        if body_end == end or body > body_end:
            return UNCLOSED
        fault = _read_body(source, state, body, body_end, record, work)
        if fault != FINE:
            return fault
        _write_docno(source, state, work.docnos)
        work.records[state.records, 0], work.records[state.records, 1] = start, state.pieces
        state.records += 1
    return FINE
