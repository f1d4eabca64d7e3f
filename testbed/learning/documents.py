"""Documents as sparse vectors, with what the collection says of their terms."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.counting import DF, term_statistics
from testbed.engine.vectors import vectors
from testbed.native.jit import kernel
from testbed.native.logarithms import log
from testbed.storage.strings import Strings, bisect, strings_of
from testbed.text.analysis import Analysis
from testbed.text.stop import ENGLISH

_WORDS_AT_ONCE = 1 << 23  # of the documents that one sweep fetches
_LONGEST_WORD = 40  # bytes


@kernel
def _take_logarithms(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = log(values[index])


def logarithms(values: np.ndarray) -> np.ndarray:
    """The same on every machine, which NumPy's are not."""
    result = np.array(values, np.float64)
    _take_logarithms(result)
    return result


def idf(df: np.ndarray, size: float) -> np.ndarray:
    """BM25's, which stays positive."""
    return logarithms((size + 1) / (df + 0.5))


@lru_cache(maxsize=8)
def _stop_terms(analysis: Analysis, stop: frozenset[str]) -> Strings:
    words = [form for word in sorted(stop | ENGLISH) for form in (word, word.capitalize(), word.upper())]
    return strings_of([term.encode() for term in dict.fromkeys(analysis.terms(words))])


def content_words(terms: Strings, analysis: Analysis, stop: frozenset[str]) -> np.ndarray:
    """Which of these sorted terms are not stop words, numbers, lone letters or debris."""
    sizes, initials = np.diff(terms.starts), terms.text[terms.starts[:-1]]
    content = (sizes > 1) & (sizes <= _LONGEST_WORD) & ((initials < ord("0")) | (initials > ord("9")))
    places, found = bisect(terms, _stop_terms(analysis, stop))
    content[places[found]] = False
    return content


class Documents:
    """A row for each of some documents. Columns are in the order of their terms, whatever else was fetched."""

    def __init__(self, corpus: Corpus, documents: np.ndarray, stop: frozenset[str]) -> None:
        self.vectors = vectors(corpus, documents)
        self.size = corpus.collection.size
        self.content = content_words(self.vectors.terms, corpus.analysis, stop)
        names = [term.decode() for term in self.vectors.terms.tolist()]
        self.df = term_statistics(corpus, list(names))[:, DF]

    @cached_property
    def idf(self) -> np.ndarray:
        return idf(self.df, self.size)

    def columns_of(self, terms: list[str]) -> np.ndarray:
        """-1 for a term that none of the documents has."""
        places, found = bisect(self.vectors.terms, strings_of([term.encode() for term in terms]))
        return np.where(found, places, -1)


def groups_of(corpus: Corpus, counts: list[int]) -> Iterator[slice]:
    """Runs of topics whose documents, so many for each, are few enough to fetch together."""
    most, start, held = _WORDS_AT_ONCE / (corpus.collection.mean_length + 1), 0, 0
    for end, count in enumerate(counts):
        if held and held + count > most:
            yield slice(start, end)
            start, held = end, 0
        held += count
    if start < len(counts):
        yield slice(start, len(counts))
