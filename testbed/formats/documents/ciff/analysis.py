"""Queries must be analysed as a CIFF file's terms were. Our own header says how; otherwise the terms show it."""

import re

from testbed.text.analysis import EXACT, Analysis
from testbed.text.stemmers import stem_words

SAMPLE = 2000  # This many of the commonest terms are looked at.
_OURS = re.compile(r"cm5-testbed, --case (\w+) --stem (\w+)(?: --language (\w+))?;")
_PIECE = re.compile(r"##.|[▁Ġ]|[.,;:!?()'\"-]$")  # Only a neural model's tokenizer keeps these. Lucene's keeps emoji.
_STEMMERS = ("lucene", "porter", "english")  # The likeliest is first, and wins a tie.
_TELLTALES = """
    day way say play key money boy buy pay stay away survey journey valley monday delay display highway turkey general
    community communism generous news use one age technology psychology ecology methodology terminology morphology
    pathology physiology archaeology mythology possibly assembly
""".split()
_MOST_CHANGED = 0.12  # Stemming changes about one stem in twenty again, and half of all words.


def stated_analysis(description: str) -> Analysis | None:
    return Analysis(*found.groups()).validate() if (found := _OURS.match(description)) else None


def infer_analysis(terms: list[str]) -> Analysis:
    words = [term for term in terms if term.isalpha()]
    if 2 * len(words) <= len(terms) or any(term != term.lower() or _PIECE.match(term) for term in terms):
        return EXACT
    # Stemming the terms again changes as many with the wrong stemmer as with the right one, so words must tell which.
    held = set(words)
    stemmer = max(_STEMMERS, key=lambda name: len(held.intersection(stem_words(name, _TELLTALES))))
    changed = sum(map(str.__ne__, words, stem_words(stemmer, words)))
    return Analysis("fold", stemmer if changed <= _MOST_CHANGED * len(words) else "none")
