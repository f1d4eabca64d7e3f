"""The analyzer turns plain text into queries."""

import os
from collections.abc import Iterable
from itertools import accumulate, chain, filterfalse, pairwise
from operator import itemgetter
from typing import NamedTuple

from testbed.errors import UserError
from testbed.formats.files import Decoding, read_text
from testbed.inputs import PathLike
from testbed.query.tree import Node, Phrase, Query, add_weights
from testbed.text.analysis import Analysis
from testbed.text.languages import find_language
from testbed.text.stop import STOP_LISTS, language_stop_words
from testbed.text.words import SplitTexts, split_texts, splits_at_spaces

StopList = PathLike | Iterable[str] | None
# A character says much less than a pair does. At full weight, a short document with both characters apart could
# outrank a long one that has the pair.
PAIRED_CHARACTER_WEIGHT = 0.25
_MANY_WORDS = 256  # Among more words than this, enough are repeats to make it worth finding them.


def split_words(texts: list[str], analysis: Analysis) -> SplitTexts:
    if not analysis.is_exact:
        return split_texts(texts, analysis.legacy)
    tokens = [text.encode(errors="replace").decode().split() for text in texts]
    first_word = [0, *accumulate(map(len, tokens))]
    return SplitTexts(list(chain.from_iterable(tokens)), bytes(first_word[-1]), first_word, frozenset())


def stop_words(stop: StopList, decoding: Decoding, analysis: Analysis) -> frozenset[str]:
    """Read --stop: a list's name, a file of words (# or | starts a comment), word,word or a collection of words."""
    if stop is None:
        return frozenset()
    if isinstance(stop, str) and stop == "auto":
        return language_stop_words(analysis)
    if isinstance(stop, str) and stop.lower() in STOP_LISTS:
        return STOP_LISTS[stop.lower()]
    if not isinstance(stop, str) and isinstance(stop, Iterable):
        lines = list(stop)
    elif os.path.exists(stop):  # noqa: PTH110 - Path.exists raises if a list of words is too long for a file's name.
        lines = [line.split("#")[0].split("|")[0] for line in read_text(stop, decoding).splitlines()]
    elif isinstance(stop, str) and (language := find_language(stop)):
        return language_stop_words(analysis, language)
    elif isinstance(stop, str) and "," in stop:
        lines = stop.split(",")
    else:
        raise UserError(f"--stop {stop}: there is no such file. Name one, a language, lucene, none, or word,word,...")
    words, _, _, joined = split_words(lines, analysis)
    forms = analysis.stop_forms(words)
    return frozenset("".join(forms[start:end]) for start, end in _runs(joined, len(words)))


def _runs(joined: frozenset[int], count: int) -> Iterable[tuple[int, int]]:
    """Return the bounds of each run of joined characters, and of each other word."""
    return pairwise([*(at for at in range(count) if at not in joined), count])


class Analysed(NamedTuple):
    """It holds the words of some texts, end to end."""

    terms: list[str]
    kept: list[str | None]  # These are the terms again, with None for each stopped word.
    breaks: bytes  # A break is nonzero where punctuation separates a word from the one before it.
    first_word: list[int]
    joined: frozenset[int]  # Each of these words is a character whose pair with the one before it is searched for.


class Analyzer(NamedTuple):
    analysis: Analysis
    stop: frozenset[str]
    numbers: bool = True  # This says whether numbers are search words.
    phrases: bool = True  # Without positions, joined characters cannot be searched for as pairs.

    def stops(self, word: str) -> bool:
        return self.analysis.stop_forms([" ".join(word.split())])[0] in self.stop

    def _terms(self, words: list[str]) -> tuple[list[str], list[str | None]]:
        """Return the words' terms twice: all of them, and with None for those that are stopped."""
        analysis, stop, numbers, _ = self
        terms, forms = analysis.terms_and_stop_forms(words)
        if numbers and stop.isdisjoint(forms):
            return terms, [*terms]
        kept = [None if form in stop else term for term, form in zip(terms, forms, strict=True)]
        if not numbers:
            kept = [term if any(map(str.isalpha, word)) else None for term, word in zip(kept, words, strict=True)]
        return terms, kept

    def analyse(self, texts: list[str]) -> Analysed:
        words, breaks, first_word, joined = split_words(texts, self.analysis)
        if len(words) <= _MANY_WORDS:
            terms, kept = self._terms(words)
        else:
            numbers: dict[str, int] = {}
            in_order = itemgetter(*[numbers.setdefault(word, len(numbers)) for word in words])
            terms, kept = (list(in_order(distinct)) for distinct in self._terms(list(numbers)))
        analysed = Analysed(terms, kept, breaks, first_word, joined)
        analysed = self._stop_runs(analysed) if joined else analysed
        return analysed if self.phrases else analysed._replace(joined=frozenset())

    def _stop_runs(self, analysed: Analysed) -> Analysed:
        """Drop each pair of characters, and each whole run of them, that is in the stop list."""
        terms, joined = analysed.terms, set(analysed.joined)
        for start, end in [*_runs(analysed.joined, len(terms)), *((at - 1, at + 1) for at in joined)]:
            if end - start > 1 and "".join(terms[start:end]) in self.stop:
                analysed.kept[start:end] = [None] * (end - start)
                joined.difference_update(range(start + 1, end))
        return analysed._replace(joined=frozenset(joined))

    def queries(self, texts: list[str], with_pairs: bool = False) -> list[Query]:
        analysis, stop, numbers, _ = self
        if len(texts) == 1 and numbers and not with_pairs and analysis.folds_case_only() and splits_at_spaces(texts[0]):
            # A lone query is usually such a text. Noting its words' places would cost as much as stemming them.
            return [Query(_count(analysis.stem_folded([*filterfalse(stop.__contains__, texts[0].lower().split())])))]
        analysed, queries = self.analyse(texts), []
        for start, end in pairwise(analysed.first_word):
            if analysed.joined:
                terms: dict[Node, float] = {}
                add_weights(terms, bare_terms(analysed, start, end))
            else:  # This is the same, without a tuple for each word.
                terms = _count(filter(None, analysed.kept[start:end]))
            queries.append(Query(terms, adjacent_pairs(analysed, start, end) if with_pairs else ()))
        return queries


def _count(terms: Iterable[str]) -> dict[Node, float]:
    counts: dict[Node, float] = {}
    for term in terms:
        counts[term] = counts[term] + 1.0 if term in counts else 1.0
    return counts


def bare_terms(analysed: Analysed, start: int, end: int) -> list[tuple[Node, float]]:
    """Return what these words give a ranked query: those that are not stopped, and the pairs of joined characters."""
    terms, kept, _, _, joined = analysed
    weighted: list[tuple[Node, float]] = []
    for at in range(start, end):
        if at in joined and at > start:
            weighted.append((Phrase((terms[at - 1], terms[at])), 1.0))
        if term := kept[at]:
            weighted.append((term, PAIRED_CHARACTER_WEIGHT if at in joined or at + 1 in joined else 1.0))
    return weighted


def adjacent_pairs(analysed: Analysed, start: int, end: int) -> tuple[tuple[str, str], ...]:
    neighbours = zip(pairwise(analysed.kept[start:end]), analysed.breaks[start + 1 : end], strict=True)
    return tuple((first, second) for (first, second), parted in neighbours if first and second and not parted)
