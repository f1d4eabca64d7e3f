"""The word scanner sees each character as one of a dozen classes."""

import unicodedata
from functools import cache

import numpy as np

from testbed.native.buffers import Bytes
from testbed.native.jit import inline

# The classes that belong to words come last. A SOLO character is a word by itself, as its script has no spaces.
OTHER, SPACE, NEWLINE, PAUSE, CLOSER, APOSTROPHE, STOP, WIDE_STOP, MIDDLE_DOT, MARK, SOLO, LETTER, DIGIT = range(13)

INVISIBLE = "\u00ad\u200c\u200d\u2060"  # These are the soft hyphen and the joiners.
APOSTROPHES = "'\u2019"
_PUNCTUATION = {
    SPACE: " \t\r\f\v\u00a0\u2002\u2003\u2009\u202f\u3000",
    NEWLINE: "\n",
    PAUSE: ",;:([{“«—、，；",
    CLOSER: '")]}”»',
    APOSTROPHE: APOSTROPHES,
    STOP: ".!?…؟।",
    WIDE_STOP: "。！？",  # These need no space after them.
    MARK: INVISIBLE,
}
# Release 0.1.0 did not have these. Armenian puts its question and exclamation marks inside a word. The Thai vowels
# join their consonant, since the second may also be typed as a mark and the first.
_LATER_PUNCTUATION = {PAUSE: "،؛", STOP: "։۔॥", MIDDLE_DOT: "·", MARK: "՛՜՞\u0e32\u0e33"}
# These are the ranges of Thai and Lao, Myanmar, Khmer, kana, Han and half-width kana.
_UNSPACED = [(0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3005, 0x3100), (0x3400, 0xA000), (0xF900, 0xFB00),
             (0xFF66, 0xFFA0)]  # fmt: skip
# Korean has spaces, but joins particles to its words, so it too is read by the syllable. A syllable may also be
# written as a first consonant followed by its other parts, and a half-width kana is followed by its voicing mark.
# Release 0.1.0 took the syllables for letters, and the marks for words.
_HANGUL = 0xAC00, 0xD7A4
SPLIT_ANEW = [(0xE00, 0xE80), _HANGUL]  # Korean and Thai words are not those of release 0.1.0.
_SYLLABLES = [_HANGUL, (0x1100, 0x1160), (0x3131, 0x318F), (0x31F0, 0x3200)]
_SYLLABLE_MARKS = [(0x1160, 0x1200), (0xFF9E, 0xFFA0)]
_TABLED, _HAN_END = 0x20000, 0x40000  # The two planes between these hold only Han.


@cache
def _classes(count: int, legacy: bool) -> np.ndarray:
    characters = np.arange(count, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    categories = np.frombuffer("".join(map(unicodedata.category, characters)).encode(), "S2")
    groups = categories.astype("S1")
    classes = np.select(
        [categories == b"Nd", (groups == b"L") | (groups == b"N"), groups == b"M"], [DIGIT, LETTER, MARK], OTHER
    ).astype(np.uint8)
    for low, high in _UNSPACED if legacy else _UNSPACED + _SYLLABLES:
        classes[low:high][classes[low:high] == LETTER] = SOLO
    for low, high in () if legacy else _SYLLABLE_MARKS:
        classes[low:high] = MARK
    for kind, marks in [*_PUNCTUATION.items(), *(() if legacy else _LATER_PUNCTUATION.items())]:
        classes[[code for code in map(ord, marks) if code < count]] = kind
    return classes


def class_table(is_ascii: bool, legacy: bool) -> np.ndarray:
    """Return each character's class. The whole table takes a moment to make, which ASCII text is spared."""
    return _classes(128 if is_ascii else _TABLED, legacy)


def is_solo(word: str) -> bool:
    """Return whether the word is one character of a script that is read by the character."""
    code = ord(word[0])
    return code > 127 and (code >= _TABLED or _classes(_TABLED, False)[code] == SOLO)


@inline
def character_at(text: Bytes, at: int, end: int, classes: Bytes) -> tuple[int, int]:
    """Return the class of the UTF-8 character at an offset, and its length in bytes."""
    if at >= end:
        return SPACE, 1
    code, size = text[at], 1
    if code > 127:
        size = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
        code &= 0x7F >> size
        for following in range(1, size):
            code = code << 6 | text[at + following] & 0x3F
        if code >= _TABLED:
            return (SOLO if code < _HAN_END else OTHER), size
    return classes[code], size
