"""A kernel formats a run's lines. Python's own formatting would take longer than finding the results did."""

from collections.abc import Iterator

import numpy as np

from testbed.errors import UserError
from testbed.formats.ids import check_id
from testbed.formats.ranked_lists import RankedLists, ResultRows
from testbed.native.buffers import Bytes, address_in, bytes_of, copy
from testbed.native.casts import int64
from testbed.native.jit import inline, kernel
from testbed.strings import Strings, strings_of

_DIGITS = 9  # This many tell any two float32 values apart.
_MOST_FOR_NUMBERS = 80  # A line has at most this many bytes besides its topic, docno and tag.
_BYTES_AT_ONCE = 1 << 19
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(-64, 64)])
_ZERO, _SPACE = b"0 "


@inline
def _put(at: Bytes, byte: int) -> Bytes:
    at[0] = byte
    return at + 1


@inline
def _put_digits(at: Bytes, value: int, count: int) -> Bytes:
    rest = np.uint32(value)
    for place in range(count - 1, -1, -1):
        at[place] = _ZERO + int64(rest % np.uint32(10))
        rest = np.uint32(rest // np.uint32(10))
    return at + count


@inline
def _put_integer(at: Bytes, value: int) -> Bytes:
    count = 1
    while value >= _POWERS[64 + count]:
        count += 1
    return _put_digits(at, value, count)


@inline
def put_score(at: Bytes, score: float) -> Bytes:
    """Write C's %.9g. A float32 times a power of ten up to 12 is exact in a float64, so the rounding is the same."""
    if score == 0:
        return _put(at, _ZERO)
    size, exponent = abs(np.float64(score)), 0
    at = _put(at, ord("-")) if score < 0 else at
    while size >= _POWERS[65 + exponent]:
        exponent += 1
    while size < _POWERS[64 + exponent]:
        exponent -= 1
    digits = int64(np.rint(size * _POWERS[64 + _DIGITS - 1 - exponent]))
    if digits == 10**_DIGITS:
        digits, exponent = digits // 10, exponent + 1
    plain = -4 <= exponent < _DIGITS
    if plain and exponent < 0:
        at = _put_digits(_put(_put(at, _ZERO), ord(".")), digits, _DIGITS - 1 - exponent)
    else:
        whole = exponent + 1 if plain else 1
        _put_digits(at + 1, digits, _DIGITS)
        for place in range(whole):
            at[place] = at[place + 1]
        _put(at + whole, ord("."))
        at += _DIGITS + 1
    while at[-1] == _ZERO:
        at += -1
    at += -1 if at[-1] == ord(".") else 0
    if plain:
        return at
    return _put_digits(_put(_put(at, ord("e")), ord("-") if exponent < 0 else ord("+")), abs(exponent), 2)


@inline
def put_text(at: Bytes, strings: Strings, index: int) -> Bytes:
    start, end = strings.starts[index], strings.starts[index + 1]
    copy(at, bytes_of(strings.text) + start, end - start)
    return at + (end - start)


@kernel
def _format(
    offsets: np.ndarray,
    tally: tuple[np.ndarray, np.ndarray],
    scores: np.ndarray,
    texts: tuple[Strings, Strings, Strings],
    place: tuple[int, int],
    out: np.ndarray,
) -> tuple[tuple[int, int], int]:
    """Format about `_BYTES_AT_ONCE` from a place, which is a topic and a line. Return the next place and the size.

    `texts` are the topics' openings, the docnos and the one ending. `tally` has each line's topic, if the lines
    are not in order of topic, and it counts each topic's lines.
    """
    (openings, docnos, ending), (codes, counts) = texts, tally
    at, (topic, line) = bytes_of(out), place
    start = address_in(at)
    while line < len(scores) and address_in(at) - start < _BYTES_AT_ONCE:
        while not len(codes) and offsets[topic + 1] <= line:
            topic += 1
        topic = codes[line] if len(codes) else topic
        counts[topic] += 1
        at = _put(put_text(put_text(at, openings, topic), docnos, line), _SPACE)
        at = _put(_put_integer(at, counts[topic]), _SPACE)
        at = put_text(put_score(at, scores[line]), ending, 0)
        line += 1
    return (topic, line), address_in(at) - start


def _check_ids(topics: list[str], docnos: Strings) -> None:
    """A run that came from a program's own mapping may have ids that columns cannot hold."""
    for topic in topics:
        check_id(topic, "the run cannot be written")
    text = docnos.text[docnos.starts[0] : docnos.starts[-1]]
    if text.min(initial=255) <= _SPACE or not np.diff(docnos.starts).all():
        for docno in docnos.tolist():
            if docno.split() != [docno]:
                raise UserError(f"the run cannot be written: the docno {docno.decode()[:60]!r} is not one word")


def run_lines(lists: RankedLists, tag: str) -> Iterator[memoryview]:
    """Yield the six columns, some thousands of lines at a time. Each piece is valid until the next is asked for."""
    return _lines(lists, (np.zeros(0, np.int64), np.zeros(len(lists.topics), np.int64)), tag)


def arrival_lines(rows: ResultRows, counts: np.ndarray, tag: str) -> Iterator[memoryview]:
    """Yield the rows' lines in their own order. A rank counts the topic's lines so far, which `counts` keeps."""
    return _lines(RankedLists(rows.topics, np.zeros(1, np.int64), rows.scores, rows.docnos), (rows.codes, counts), tag)


def _lines(lists: RankedLists, tally: tuple[np.ndarray, np.ndarray], tag: str) -> Iterator[memoryview]:
    if tag.split() != [tag] or not tag.isprintable():
        raise UserError(f"the tag {tag!r} must be one word, as it is a column of the run")
    topics, offsets, scores, docnos = lists
    if not (np.abs(scores) <= np.finfo(np.float32).max).all():
        raise UserError("a run's scores must be finite")
    _check_ids(topics, docnos)
    texts = strings_of([f"{topic} Q0 ".encode() for topic in topics]), docnos, strings_of([f" {tag}\n".encode()])
    longest_line = sum(np.diff(text.starts).max(initial=0) for text in texts) + _MOST_FOR_NUMBERS
    scores, out = np.ascontiguousarray(scores, np.float32), np.empty(_BYTES_AT_ONCE + longest_line, np.uint8)
    place = 0, 0
    while place[1] < len(scores):
        place, size = _format(offsets, tally, scores, texts, place, out)
        yield out[:size].data
