"""Folding unites the spellings of a word that differ in Unicode form, case or accents."""

import re
import unicodedata
from functools import cache

from testbed.text.characters import APOSTROPHES, INVISIBLE
from testbed.text.languages import Language, Rewrites

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
# Latin, Greek and Cyrillic letters share these accents. The others select a variant of a Han character's shape.
_ACCENT = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_LATIN = "".join(map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)]))
_WORDS_A_CALL = 64
_UNDECOMPOSED = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "dj"}  # Unicode does not take these apart.


def normalise(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", word).replace(APOSTROPHES[1], APOSTROPHES[0]))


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
    """This table for str.translate works out each character when it first meets it. Digits become ASCII ones."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        bare, accents = _ACCENT.subn("", unicodedata.normalize("NFD", letter))
        bare = str(int(letter)) if letter.isdecimal() else bare if accents else letter
        self[code] = _UNDECOMPOSED.get(bare, bare)
        return self[code]


@cache
def _accent_remover(letters: str) -> _Unaccented:
    return _Unaccented({ord(letter): letter for letter in letters})


def strip_accents(words: list[str], language: Language, keep_latin: bool = False) -> list[str]:
    if language.letters is None:
        return words
    table = _accent_remover(language.letters + _LATIN * keep_latin)
    return [word if word.isascii() else word.translate(table) or word for word in words]


@cache
def _accented_endings(language: Language) -> tuple[dict[str, str], range]:
    """Return the endings by their bare spellings, and their lengths with the longest first."""
    endings = language.accented.split()
    return dict(zip(strip_accents(endings, language), endings, strict=True)), range(max(map(len, endings)), 0, -1)


def restore_endings(words: list[str], language: Language) -> list[str]:
    """Spell the endings of folded words as the language's stemmer knows them."""
    words = rewrite(words, language.endings)
    if not language.accented:
        return words
    endings, lengths = _accented_endings(language)

    def restore(word: str) -> str:
        for length in lengths:
            if len(word) > length + 1 and word[-length:] in endings:
                return word[:-length] + endings[word[-length:]]
        return word

    return list(map(restore, words))


def fold(words: list[str], language: Language, keep_latin: bool = False) -> list[str]:
    """Fold case and accents as the language does. With `keep_latin`, Latin letters keep their accents."""
    if language.capitals:
        words = rewrite(list(map(normalise, words)), language.capitals)
    # One word that is not in its normal form slows the whole of a call, so the words are taken a few at a time.
    texts = ("\n".join(words[at : at + _WORDS_A_CALL]) for at in range(0, len(words), _WORDS_A_CALL))
    folded = "\n".join(map(fold_case, texts)).split("\n") if words else []
    return strip_accents(rewrite(folded, language.variants), language, keep_latin)
