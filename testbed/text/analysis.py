"""Words to terms: one spelling for each character, then case, then the stem."""

import unicodedata
from functools import cache
from typing import NamedTuple

import Stemmer

from testbed.errors import UserError
from testbed.text.characters import APOSTROPHES, INVISIBLE

_SPELLING = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | dict.fromkeys(INVISIBLE))


def spelling(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFKC", word.translate(_SPELLING))


def folded(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", spelling(word).casefold())


@cache
def _stemmer(name: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(name, 0)  # its own cache only costs time, as callers stem each word once


class Analysis(NamedTuple):
    case: str = "fold"
    stem: str = "english"

    def checked(self) -> "Analysis":
        if self.case not in ("fold", "keep"):
            raise UserError(f"--case is fold or keep, not {self.case!r}")
        if self.stem != "none" and self.stem not in Stemmer.algorithms():
            raise UserError(f"unknown stemmer {self.stem!r}; choose none, {', '.join(Stemmer.algorithms())}")
        return self

    def unstemmed(self, words: list[str]) -> list[str]:
        text = "\n".join(words)
        if words and text.isascii():
            return text.lower().split("\n") if self.case == "fold" else words
        return list(map(folded if self.case == "fold" else spelling, words))

    def terms(self, words: list[str]) -> list[str]:
        plain = self.unstemmed(words)
        if self.stem == "none":
            return plain
        stems = _stemmer(self.stem).stemWords(plain)
        # Porter's stemmer leaves nothing of "s".
        return stems if all(stems) else [stem or word for stem, word in zip(stems, plain, strict=True)]

    def coarsened(self, case: str | None, stem: str | None) -> "Analysis":
        """The analysis of a run over an index that has this one."""
        asked = Analysis(case or self.case, stem or self.stem)
        if asked == self:
            return self
        if self.stem != "none" or (self.case, asked.case) == ("fold", "keep"):
            raise UserError(
                f"the index was built with {self} and cannot answer for {asked.checked()}. "
                "One built with --case keep --stem none answers for every analysis."
            )
        return asked.checked()

    def __str__(self) -> str:
        return f"--case {self.case} --stem {self.stem}"
