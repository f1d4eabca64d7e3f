"""One scanner finds the words of UTF-8 text and the breaks between them, for documents and queries alike.

A word is a run of letters and digits. "3.5", "1,000", "U.S" and "don't" are one word each; a possessive 's is dropped.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Bytes, bytes_of, copy, ints_of
from testbed.native.byte_vectors import ascii_word_bytes, bytes_between
from testbed.native.jit import helper, inline, kernel
from testbed.strings import PADDING
from testbed.text.characters import (
    APOSTROPHE,
    CLOSER,
    DIGIT,
    MARK,
    MIDDLE_DOT,
    NEWLINE,
    PAUSE,
    SOLO,
    STOP,
    WIDE_STOP,
    character_at,
    class_table,
    is_solo,
)
from testbed.text.paragraphs import line_style, skip_indent
from testbed.text.sentences import ends_sentence

# A word has the strongest of the breaks before it. CLAUSE is a comma or the like, which no query phrase spans.
NO_BREAK, CLAUSE, SENTENCE, PARAGRAPH = range(4)
_CLITICS = np.array([int.from_bytes(clitic, "little") for clitic in (b"t", b"d", b"m", b"re", b"ve", b"ll")])
_WHOLE_LETTERS = (1 << 63) - 1  # A letter that starts in the last of 64 bytes is not all there.
_NONE_JOINED = frozenset[int]()


class Words(NamedTuple):
    starts: np.ndarray  # These two are int32 offsets in bytes.
    ends: np.ndarray
    breaks: np.ndarray
    first_word: np.ndarray  # Piece i has the words first_word[i]:first_word[i + 1].


@inline
def _is_ascii_letter(text: Bytes, at: int) -> bool:
    return ord("a") <= text[at] | 0x20 <= ord("z")


@inline
def _short_word(text: Bytes, at: int, end: int, classes: Bytes) -> tuple[int, int]:
    """Return a word of one or two ASCII letters, packed in lower case, and its length. Any other gives zeros."""
    key = length = 0
    while length < 2 and at + length < end and _is_ascii_letter(text, at + length):
        key |= (text[at + length] | 0x20) << 8 * length
        length += 1
    if character_at(text, at + length, end, classes)[0] >= MARK:
        return 0, 0
    return key, length


@helper
def _joiner_length(text: Bytes, word: int, at: int, end: int, classes: Bytes) -> int:
    """Return the length of the punctuation at `at` if the word goes on through it, and otherwise 0."""
    kind, size = character_at(text, at, end, classes)
    byte = text[at]
    if kind == APOSTROPHE:
        key, _ = _short_word(text, at + size, end, classes)
        for clitic in _CLITICS:
            if key == clitic:
                return size
    elif kind == MIDDLE_DOT:  # Catalan has it inside words, as in "col·legi".
        return size if at + size < end and text[at - 1] | 0x20 == text[at + size] | 0x20 == ord("l") else 0
    elif byte == ord(".") or byte == ord(","):
        if ord("0") <= text[at - 1] <= ord("9"):
            return 1 if character_at(text, at + 1, end, classes)[0] == DIGIT else 0
        after_initial = _is_ascii_letter(text, at - 1) and (at - word == 1 or text[at - 2] == ord("."))
        if byte == ord(".") and after_initial and _short_word(text, at + 1, end, classes)[1] == 1:
            return 1
    return 0


@inline
def _two_byte_letters(text: Bytes) -> int:
    """Mark both bytes of the usual Latin, Greek, Cyrillic and Arabic letters among the next 64 bytes."""
    firsts = (bytes_between(text, 0xC4, 0xCA) | bytes_between(text, 0xD0, 0xD1)) & bytes_between(text, 0x80, 0xBF) >> 1
    signs = bytes_between(text, 0x97, 0x97) | bytes_between(text, 0xB7, 0xB7)  # These end the signs for times and over.
    firsts |= bytes_between(text, 0xC3, 0xC3) & ~signs >> 1
    firsts |= (bytes_between(text, 0xCE, 0xCE) | bytes_between(text, 0xD8, 0xD8)) & bytes_between(text, 0xA3, 0xBF) >> 1
    firsts |= (bytes_between(text, 0xCF, 0xCF) | bytes_between(text, 0xD9, 0xD9)) & bytes_between(text, 0x80, 0x8A) >> 1
    firsts &= _WHOLE_LETTERS
    return firsts | firsts << 1


@inline
def _word_end(text: Bytes, word: int, kind: int, size: int, end: int, classes: Bytes) -> int:
    at = word
    if kind == SOLO:
        while at == word or kind == MARK:
            at += size
            kind, size = character_at(text, at, end, classes)
        return at
    while True:
        at += trailing_zeros(~ascii_word_bytes(text + at))
        if at >= end or text[at] <= ord(" "):
            return min(at, end)
        kind, size = character_at(text, at, end, classes)
        if kind == MARK or kind > SOLO:
            while kind == MARK or kind > SOLO:
                at += size
                kind, size = character_at(text, at, end, classes)
            continue
        joiner = _joiner_length(text, word, at, end, classes)
        if not joiner:
            return at
        at += joiner


@kernel
def _scan(content: np.ndarray, pieces: np.ndarray, table: np.ndarray, words: Words) -> int:
    text, classes = bytes_of(content), bytes_of(table)
    starts, ends, breaks = ints_of(words.starts), ints_of(words.ends), bytes_of(words.breaks)
    count = 0
    for piece in range(len(pieces)):
        at, end = pieces[piece, 0], pieces[piece, 1]
        paragraph_indent, paragraph_a_line = line_style(text, at, end)
        word = word_end = at
        gap = PARAGRAPH
        while at < end:
            # Most words have common letters and end at a space. Two masks give those up to the next other character.
            inside, spaces = ascii_word_bytes(text + at), bytes_between(text + at, ord(" "), ord(" "))
            if bytes_between(text + at, 0xC3, 0xD9):
                inside |= _two_byte_letters(text + at)
            plain = (1 << min(trailing_zeros(~(inside | spaces)), end - at, 63)) - 1
            firsts, lasts = inside & ~(inside << 1), inside << 1 & spaces & plain
            while lasts:
                starts[count], ends[count] = at + trailing_zeros(firsts), at + trailing_zeros(lasts)
                breaks[count], gap = gap, NO_BREAK
                count += 1
                firsts, lasts = firsts & firsts - 1, lasts & lasts - 1
            at += trailing_zeros(firsts | ~plain)
            kind, size = character_at(text, at, end, classes)
            if kind > MARK:
                word, word_end = at, _word_end(text, at, kind, size, end, classes)
                starts[count], ends[count], breaks[count] = word, word_end, gap
                count += 1
                gap = NO_BREAK
                at = word_end
                kind, size = character_at(text, at, end, classes)
                if kind > MARK:
                    continue
            if kind == NEWLINE:
                at, indent = skip_indent(text, at + 1, end)
                if paragraph_a_line or indent >= paragraph_indent or text[at] == ord("\n"):
                    gap = PARAGRAPH
                continue
            if kind == WIDE_STOP or (kind == STOP and ends_sentence(text, at, size, end, word, word_end, classes)):
                gap = max(gap, SENTENCE)
            elif kind == PAUSE or kind == CLOSER:
                gap = max(gap, CLAUSE)
            elif kind == APOSTROPHE and word < word_end and at - word_end <= 1 and text[at - 1] > ord(" "):
                at += _short_word(text, at + size, end, classes)[0] == ord("s")
            at += size
        words.first_word[piece + 1] = count
    return count


def _find_words(text: np.ndarray, pieces: np.ndarray, text_bytes: int, classes: np.ndarray) -> Words:
    most = text_bytes // 2 + len(pieces)
    offsets = np.empty((2, most), np.int32)
    words = Words(offsets[0], offsets[1], np.empty(most, np.uint8), np.zeros(len(pieces) + 1, np.int64))
    count = _scan(text, pieces, classes, words)
    return Words(words.starts[:count], words.ends[:count], words.breaks[:count], words.first_word)


def find_words(text: np.ndarray, pieces: np.ndarray, legacy: bool = False) -> Words:
    """Find the words of each (start, end, ...) row of `pieces`. The text must be padded.

    With `legacy`, they are the words that release 0.1.0 found.
    """
    text_bytes = int((pieces[:, 1] - pieces[:, 0]).sum())
    return _find_words(text, pieces, text_bytes, class_table(text.max(initial=0) < 128, legacy))


@kernel
def _space_out(text: np.ndarray, words: Words, out: np.ndarray) -> int:
    at = 0
    for index in range(len(words.starts)):
        length = words.ends[index] - words.starts[index]
        copy(bytes_of(out) + at, bytes_of(text) + words.starts[index], length)
        out[at + length] = ord(" ")
        at += length + 1
    return at


class SplitTexts(NamedTuple):
    """It holds the words of some texts, end to end."""

    words: list[str]
    breaks: bytes  # Each is the break between a word and the one before it in the same text.
    first_word: list[int]  # Text i has the words first_word[i]:first_word[i + 1].
    joined: frozenset[int]  # Each of these words is a character that forms a pair with the one before it.


def _find_joined(words: list[str], found: Words) -> frozenset[int]:
    touching = np.flatnonzero((found.starts[1:] == found.ends[:-1]) & (found.breaks[1:] == NO_BREAK)).tolist()
    return frozenset(at + 1 for at in touching if is_solo(words[at]) and is_solo(words[at + 1]))


def splits_at_spaces(text: str) -> bool:
    """Return whether the scanner would cut the text at its spaces only, which `str.split` does at far less cost."""
    return text.encode("ascii", "replace").replace(b" ", b"").isalnum()


def split_texts(texts: list[str], legacy: bool = False) -> SplitTexts:
    """Return the words of many short texts as strings."""
    whole = " ".join(texts)
    if splits_at_spaces(whole):
        words = whole.split()
        first_word = [0, len(words)] if len(texts) == 1 else [0, *accumulate(map(len, map(str.split, texts)))]
        return SplitTexts(words, bytes(len(words)), first_word, _NONE_JOINED)
    encoded = [text.encode(errors="replace") for text in texts]
    text, pieces = pad_text(b"".join(encoded)), list(pairwise([0, *accumulate(map(len, encoded))]))
    found = _find_words(
        text, np.array(pieces, np.int64).reshape(-1, 2), len(text), class_table(whole.isascii(), legacy)
    )
    spaced = np.empty(len(text) + len(found.starts), np.uint8)
    words = spaced[: _space_out(text, found, spaced)].tobytes().decode().split()
    joined = _NONE_JOINED if legacy or whole.isascii() else _find_joined(words, found)
    breaks, first_word = bytearray(found.breaks.data), found.first_word.tolist()
    for start, end in pairwise(first_word):
        if start < end:
            breaks[start] = NO_BREAK
    return SplitTexts(words, bytes(breaks), first_word, joined)


def pad_text(content: bytes) -> np.ndarray:
    return np.frombuffer(bytearray(content + bytes(PADDING)), np.uint8)
