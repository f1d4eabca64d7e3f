"""Finding the words of UTF-8 text, and the breaks between them. Documents and queries share this one scanner.

A word is a run of letters and digits. "3.5", "1,000", "U.S" and "don't" are one word each; a possessive 's is dropped.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from testbed.native.byte_vectors import ascii_word_bytes, bytes_between
from testbed.native.jit import helper, inline, kernel
from testbed.native.memory import address_of, copy_bytes, i32_at, trailing_zeros, u8_at
from testbed.strings import PADDING
from testbed.text.characters import (
    APOSTROPHE,
    CLOSER,
    DIGIT,
    MARK,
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

# The strongest break before a word. A CLAUSE break is a comma or the like, which no query phrase spans.
NO_BREAK, CLAUSE, SENTENCE, PARAGRAPH = range(4)
_CLITICS = np.array([int.from_bytes(clitic, "little") for clitic in (b"t", b"d", b"m", b"re", b"ve", b"ll")])
_NONE_JOINED = frozenset[int]()


class Words(NamedTuple):
    starts: np.ndarray  # int32 byte offsets
    ends: np.ndarray
    breaks: np.ndarray  # uint8
    first_word: np.ndarray  # piece i has words first_word[i]:first_word[i + 1]


@inline
def _is_ascii_letter(at: int) -> bool:
    return ord("a") <= u8_at(at)[0] | 0x20 <= ord("z")


@inline
def _short_word(at: int, end: int, classes: int) -> tuple[int, int]:
    """A word of one or two ASCII letters: its lower case packed in an integer, and its length. Otherwise zeros."""
    key = length = 0
    while length < 2 and at + length < end and _is_ascii_letter(at + length):
        key |= (u8_at(at)[length] | 0x20) << 8 * length
        length += 1
    if character_at(at + length, end, classes)[0] >= MARK:
        return 0, 0
    return key, length


@helper
def _joiner_length(word: int, at: int, end: int, classes: int) -> int:
    """The length of the character at `at` if the word goes on through it, otherwise 0."""
    kind, size = character_at(at, end, classes)
    if kind >= MARK:
        return 0 if kind == SOLO else size
    byte = u8_at(at)[0]
    if kind == APOSTROPHE:
        key, _ = _short_word(at + size, end, classes)
        for clitic in _CLITICS:
            if key == clitic:
                return size
    elif byte == ord(".") or byte == ord(","):
        if ord("0") <= u8_at(at - 1)[0] <= ord("9"):
            return 1 if character_at(at + 1, end, classes)[0] == DIGIT else 0
        after_initial = _is_ascii_letter(at - 1) and (at - word == 1 or u8_at(at - 2)[0] == ord("."))
        if byte == ord(".") and after_initial and _short_word(at + 1, end, classes)[1] == 1:
            return 1
    return 0


@inline
def _word_end(word: int, kind: int, size: int, end: int, classes: int) -> int:
    at = word
    if kind == SOLO:
        while at == word or kind == MARK:
            at += size
            kind, size = character_at(at, end, classes)
        return at
    while True:
        at += trailing_zeros(~ascii_word_bytes(at))
        if at >= end or u8_at(at)[0] <= ord(" "):
            return min(at, end)
        joiner = _joiner_length(word, at, end, classes)
        if not joiner:
            return at
        at += joiner


@kernel
def _scan(text: np.ndarray, pieces: np.ndarray, table: np.ndarray, words: Words) -> int:
    base, classes = address_of(text), address_of(table)
    starts, ends = i32_at(address_of(words.starts)), i32_at(address_of(words.ends))
    breaks = u8_at(address_of(words.breaks))
    count = 0
    for piece in range(len(pieces)):
        at, end = base + pieces[piece, 0], base + pieces[piece, 1]
        paragraph_indent, paragraph_a_line = line_style(at, end)
        word = word_end = at
        gap = PARAGRAPH
        while at < end:
            # Most words are ASCII and end at a space. Two masks give all of those up to the next other character.
            inside, spaces = ascii_word_bytes(at), bytes_between(at, ord(" "), ord(" "))
            plain = (1 << min(trailing_zeros(~(inside | spaces)), end - at, 63)) - 1
            firsts, lasts, offset = inside & ~(inside << 1), inside << 1 & spaces & plain, at - base
            while lasts:
                starts[count], ends[count] = offset + trailing_zeros(firsts), offset + trailing_zeros(lasts)
                breaks[count], gap = gap, NO_BREAK
                count += 1
                firsts, lasts = firsts & firsts - 1, lasts & lasts - 1
            at += trailing_zeros(firsts | ~plain)
            kind, size = character_at(at, end, classes)
            if kind > MARK:
                word, word_end = at, _word_end(at, kind, size, end, classes)
                starts[count], ends[count], breaks[count] = word - base, word_end - base, gap
                count += 1
                gap = NO_BREAK
                at = word_end
                kind, size = character_at(at, end, classes)
                if kind > MARK:
                    continue
            if kind == NEWLINE:
                at, indent = skip_indent(at + 1, end)
                if paragraph_a_line or indent >= paragraph_indent or u8_at(at)[0] == ord("\n"):
                    gap = PARAGRAPH
                continue
            if kind == WIDE_STOP or (kind == STOP and ends_sentence(at, size, end, word, word_end, classes)):
                gap = max(gap, SENTENCE)
            elif kind == PAUSE or kind == CLOSER:
                gap = max(gap, CLAUSE)
            elif kind == APOSTROPHE and word < word_end and at - word_end <= 1 and u8_at(at - 1)[0] > ord(" "):
                at += _short_word(at + size, end, classes)[0] == ord("s")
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
        copy_bytes(address_of(out) + at, address_of(text) + words.starts[index], length)
        out[at + length] = ord(" ")
        at += length + 1
    return at


class SplitTexts(NamedTuple):
    """The words of some texts, end to end."""

    words: list[str]
    breaks: bytes  # Each is the break between a word and the one before it in the same text.
    first_word: list[int]  # Text i has the words first_word[i]:first_word[i + 1].
    joined: frozenset[int]  # Each of these words is a character that forms a pair with the one before it.


def _joined(words: list[str], found: Words) -> frozenset[int]:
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
    text, pieces = padded(b"".join(encoded)), list(pairwise([0, *accumulate(map(len, encoded))]))
    found = _find_words(
        text, np.array(pieces, np.int64).reshape(-1, 2), len(text), class_table(whole.isascii(), legacy)
    )
    spaced = np.empty(len(text) + len(found.starts), np.uint8)
    words = spaced[: _space_out(text, found, spaced)].tobytes().decode().split()
    joined = _NONE_JOINED if legacy or whole.isascii() else _joined(words, found)
    breaks, first_word = bytearray(found.breaks.data), found.first_word.tolist()
    for start, end in pairwise(first_word):
        if start < end:
            breaks[start] = NO_BREAK
    return SplitTexts(words, bytes(breaks), first_word, joined)


def padded(content: bytes) -> np.ndarray:
    return np.frombuffer(bytearray(content + bytes(PADDING)), np.uint8)
