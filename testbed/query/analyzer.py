"""Plain text to queries."""

from collections.abc import Iterable
from itertools import compress, pairwise
from pathlib import Path
from typing import NamedTuple

from testbed.errors import UserError
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.query.tree import Node, Query
from testbed.text.analysis import Analysis, folded
from testbed.text.stop import STOP_LISTS
from testbed.text.words import split_texts

_FOLDING = Analysis("fold", "none")
StopList = PathLike | Iterable[str] | None


def stop_words(stop: StopList, decoding: Decoding) -> frozenset[str]:
    """From a list's name, a file of words (# or | starts a comment), words with commas between, or a collection."""
    if stop is None:
        return frozenset()
    if isinstance(stop, str) and stop.lower() in STOP_LISTS:
        return STOP_LISTS[stop.lower()]
    if not isinstance(stop, str) and isinstance(stop, Iterable):
        lines = list(stop)
    elif Path(stop).exists():
        lines = [line.split("#")[0].split("|")[0] for line in read_text(stop, decoding).splitlines()]
    elif isinstance(stop, str) and "," in stop:
        lines = stop.split(",")
    else:
        raise UserError(f"--stop {stop}: there is no such file. Name one, or {', '.join(STOP_LISTS)}, or word,word,...")
    return frozenset(map(folded, split_texts(lines).words))


class Analysed(NamedTuple):
    """The words of some texts, end to end."""

    terms: list[str]
    kept: list[str | None]  # the same, with None for a stopped word
    breaks: list[int]  # nonzero where punctuation parts a word from the one before
    first_word: list[int]


class Analyzer(NamedTuple):
    analysis: Analysis
    stop: frozenset[str]
    numbers: bool = True  # whether numbers are search words

    def analyse(self, texts: list[str]) -> Analysed:
        words, breaks, first_word = split_texts(texts)
        distinct = list(dict.fromkeys(words))
        terms = dict(zip(distinct, self.analysis.terms(distinct), strict=True))
        kept: dict[str, str | None] = dict(terms)
        for word in compress(distinct, map(self.stop.__contains__, _FOLDING.unstemmed(distinct))):
            kept[word] = None
        if not self.numbers:
            kept |= {word: None for word in distinct if not any(map(str.isalpha, word))}
        return Analysed(list(map(terms.__getitem__, words)), list(map(kept.__getitem__, words)), breaks, first_word)

    def queries(self, texts: list[str], with_pairs: bool = False) -> list[Query]:
        analysed = self.analyse(texts)
        queries = []
        for start, end in pairwise(analysed.first_word):
            counts: dict[Node, float] = {}
            for term in filter(None, analysed.kept[start:end]):
                counts[term] = counts.get(term, 0.0) + 1.0
            queries.append(Query(counts, adjacent_pairs(analysed, start, end) if with_pairs else ()))
        return queries


def adjacent_pairs(analysed: Analysed, start: int, end: int) -> tuple[tuple[str, str], ...]:
    neighbours = zip(pairwise(analysed.kept[start:end]), analysed.breaks[start + 1 : end], strict=True)
    return tuple((first, second) for (first, second), parted in neighbours if first and second and not parted)
