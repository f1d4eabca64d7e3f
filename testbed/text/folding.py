"""Uniting the spellings of a word: its Unicode form, its case and its accents."""

import re
import unicodedata
from functools import cache

from testbed.text.characters import APOSTROPHES, INVISIBLE
from testbed.text.languages import Language, Rewrites

_SPELLING = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | dict.fromkeys(INVISIBLE))
_ACCENT = re.compile("[\u0300-\u036f]")  # Latin, Greek and Cyrillic letters share these marks.
_LATIN = "".join(map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)]))


def normalise(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFKC", word.translate(_SPELLING))


def fold_case(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", normalise(word).casefold())


def restore_emptied(changed: list[str], words: list[str]) -> list[str]:
    """Put back each word of which nothing is left. Porter's stemmer empties "s", and folding a lone tatweel."""
    return changed if all(changed) else [new or word for new, word in zip(changed, words, strict=True)]


def rewrite(words: list[str], rules: Rewrites) -> list[str]:
    if not rules or not words:
        return words
    text = "\n".join(words)  # One call for all the words is much quicker than a call for each.
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return restore_emptied(text.split("\n"), words)


class _Unaccented(dict[int, str]):
    """A table for str.translate that works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        bare, accents = _ACCENT.subn("", unicodedata.normalize("NFD", chr(code)))
        self[code] = bare if accents else chr(code)
        return self[code]


@cache
def _accent_remover(letters: str) -> _Unaccented:
    return _Unaccented({ord(letter): letter for letter in letters})


def strip_accents(words: list[str], language: Language, keep_latin: bool = False) -> list[str]:
    if language.letters is None:
        return words
    table = _accent_remover(language.letters + _LATIN * keep_latin)
    return [word if word.isascii() else word.translate(table) or word for word in words]


def fold(words: list[str], language: Language, keep_latin: bool = False) -> list[str]:
    """Fold case and accents as the language does. With `keep_latin`, Latin letters keep their accents."""
    if language.capitals:
        words = rewrite(list(map(normalise, words)), language.capitals)
    text = "\n".join(words)
    if words and text.isascii():
        return text.lower().split("\n")
    return strip_accents(rewrite(list(map(fold_case, words)), language.variants), language, keep_latin)
