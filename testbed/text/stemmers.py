"""Words are stemmed by Snowball's stemmers, through PyStemmer."""

import threading
from functools import partial

import Stemmer

from testbed.errors import UserError
from testbed.text.lucene_porter import stem_as_lucene


class _Stemmers(threading.local):
    """A stemmer keeps state while it works, so each thread has its own."""

    def __init__(self) -> None:
        self.by_name: dict[str, Stemmer.Stemmer] = {}


_STEMMERS = _Stemmers()


def is_installed(stemmer: str) -> bool:
    return stemmer == "lucene" or stemmer in Stemmer.algorithms()


def check_name(stemmer: str) -> None:
    if stemmer != "none" and not is_installed(stemmer):
        raise UserError(
            f"unknown stemmer {stemmer!r}; PyStemmer {installed_release()} has {', '.join(Stemmer.algorithms())}. "
            "Choose one of those, lucene or none."
        )


def stem_words(stemmer: str, words: list[str]) -> list[str]:
    if stemmer == "lucene":
        return stem_as_lucene(words, partial(stem_words, "porter"))
    stemmers = _STEMMERS.by_name
    if stemmer not in stemmers:
        stemmers[stemmer] = Stemmer.Stemmer(stemmer, 0)  # A cache only costs time, as callers stem each word once.
    return stemmers[stemmer].stemWords(words)


def installed_release() -> str:
    """Return PyStemmer's version. The module of release 3.0.0 calls itself 2.0.1."""
    return "3.0.0" if Stemmer.version() == "2.0.1" else Stemmer.version()
