"""Lucene's Porter stemmer follows his later program, and Snowball's follows his paper.

The program leaves words of two letters alone. Its step 2 turns -logi into -log, and -bli (not only -abli) into -ble.
Its step 1 undoubles every consonant but l, s and z, where Snowball's undoubles only the common ones.
"""

import re
from collections.abc import Callable

_ENDING = re.compile(r"(log|bl)(?:[yi](?:ed|ing)?s?|ies)$|([chjkqvwx])\2(?:ed|ing)s?$")
_VOWEL = re.compile("[aeiou]|[^aeiouy]y")
_VOWEL_AND_CONSONANT = re.compile(f"(?:{_VOWEL.pattern})[^aeiou]")  # Porter writes this condition as m > 0.


def _depart(ending: re.Match[str]) -> str:
    if not (_VOWEL_AND_CONSONANT if ending[1] else _VOWEL).search(ending.string, 0, ending.start()):
        return ending[0]
    return "ble" if ending[1] == "bl" else ending[1] or ending[2]


def stem_as_lucene(words: list[str], porter: Callable[[list[str]], list[str]]) -> list[str]:
    stems = porter([_ENDING.sub(_depart, word) for word in words])
    return [word if len(word) <= 2 else stem for word, stem in zip(words, stems, strict=True)]
