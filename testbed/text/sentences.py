"""This module decides whether a full stop, question mark or exclamation mark ends its sentence."""

import numpy as np

from testbed.native.buffers import Bytes, as_longs
from testbed.native.jit import helper, inline
from testbed.text.characters import APOSTROPHE, CLOSER, DIGIT, NEWLINE, SPACE, character_at

_FULL_STOP = ord(".")


def _pack(words: str) -> np.ndarray:
    return np.array([int.from_bytes(word.encode(), "little") for word in words.split()], np.int64)


_ABBREVIATIONS = _pack(
    "mr mrs ms messrs dr prof rev hon sen rep gov gen col lt maj capt sgt adm jr sr st mt ft inc corp co cos ltd bros "
    "dept univ assn ave blvd v vs cf viz al approx calif fla"
)
# These are words too, or may well end a sentence.
_ABBREVIATIONS_BEFORE_NUMBERS = _pack(
    "no nos fig figs eq vol p pp ch sec art ref jan feb mar apr jun jul aug sep sept oct nov dec"
)


@inline
def _is_listed(key: int, keys: np.ndarray) -> bool:
    found = False
    for index in range(len(keys)):
        found |= keys[index] == key
    return found


@helper
def ends_sentence(text: Bytes, at: int, size: int, end: int, word: int, word_end: int, classes: Bytes) -> bool:
    """Return whether the mark at this offset ends a sentence. The last word before it is text[word:word_end]."""
    after = at + size
    kind, width = character_at(text, after, end, classes)
    while kind == CLOSER or kind == APOSTROPHE:
        after += width
        kind, width = character_at(text, after, end, classes)
    if kind != SPACE and kind != NEWLINE:
        return False
    if word_end != at or text[at] != _FULL_STOP or word == word_end:
        return True
    letters, length = text + word, word_end - word
    initial = length == 1 and ord("A") <= letters[0] <= ord("Z")
    acronym = length > 2 and letters[length - 2] == _FULL_STOP and letters[length - 1] > ord("9")
    if initial or acronym:
        return False
    if length > 7:
        return True
    key = (as_longs(letters)[0] | 0x2020202020202020) & ((1 << 8 * length) - 1)  # This is the word in lower case.
    while (kind == SPACE or kind == NEWLINE) and after < end:
        after += width
        kind, width = character_at(text, after, end, classes)
    return not (_is_listed(key, _ABBREVIATIONS) or (kind == DIGIT and _is_listed(key, _ABBREVIATIONS_BEFORE_NUMBERS)))
