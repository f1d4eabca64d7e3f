"""The collection's terms, numbered in sorted order and alike on every rank, and documents as vectors over them."""

from collections.abc import Iterator

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.counting import DF
from testbed.engine.sweeps import traversed_counts
from testbed.engine.vectors import Vectors, local_cells
from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.native.logarithms import log
from testbed.storage.strings import Strings, bisect, offsets_of, strings_of, union_of
from testbed.text.stop import ENGLISH

Stop = frozenset[str]
_WORDS_AT_ONCE = 1 << 24  # of the documents that one sweep fetches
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


def _stored_df(corpus: Corpus) -> np.ndarray:
    """For the terms of this rank's lists, end to end. A stored count is given by the rank with the first document."""
    entries = [listed.entries for listed in corpus.term_lists]
    return np.concatenate([np.zeros(0, int), *(part["df"] * (part["low"] == part["base"]) for part in entries)])


def _united(lists: list[Strings], df: np.ndarray) -> tuple[Strings, np.ndarray, list[np.ndarray]]:
    """The distinct terms of some sorted lists, their total df, and each list's terms as numbers among them."""
    firsts = offsets_of(np.array([terms.size for terms in lists], np.int64))
    terms, numbers = union_of(lists)
    return terms, np.bincount(numbers, df, terms.size).astype(np.int64), np.split(numbers, firsts[1:])[:-1]


class Vocabulary:
    def __init__(self, corpus: Corpus) -> None:
        ranks = world()
        traverse = any(ranks.gather(not corpus.as_built or corpus.shard.has_deletions.any()))
        with ranks.alone():
            df = traversed_counts(corpus)[:, DF] if traverse else _stored_df(corpus)
            self.terms, self.df, self._columns = _united([listed.terms for listed in corpus.term_lists], df)
        if ranks.size > 1:
            lists, dfs = zip(*ranks.gather((self.terms, self.df)), strict=True)
            self.terms, self.df, numbers = _united(list(lists), np.concatenate(dfs))
            self._columns = [numbers[ranks.rank][columns] for columns in self._columns]
        self.corpus, self.documents = corpus, corpus.collection.size
        self.idf = idf(self.df, self.documents)
        self._content: dict[Stop, np.ndarray] = {}

    def columns_of(self, terms: list[str]) -> np.ndarray:
        """-1 for a term that the collection does not have."""
        places, found = bisect(self.terms, strings_of([term.encode() for term in terms]))
        return np.where(found, places, -1)

    def df_of(self, columns: np.ndarray) -> np.ndarray:
        df = np.zeros(len(columns), np.int64)
        df[columns >= 0] = self.df[columns[columns >= 0]]
        return df

    def content(self, stop: Stop) -> np.ndarray:
        """Which terms are not stop words (these or the English ones), numbers, lone letters or debris."""
        if stop not in self._content:
            sizes, initials = np.diff(self.terms.starts), self.terms.text[self.terms.starts[:-1]]
            content = (sizes > 1) & (sizes <= _LONGEST_WORD) & ((initials < ord("0")) | (initials > ord("9")))
            words = [form for word in stop | ENGLISH for form in (word, word.capitalize(), word.upper())]
            stopped = self.columns_of(self.corpus.analysis.terms(words))
            content[stopped[stopped >= 0]] = False
            self._content = {stop: content}
        return self._content[stop]

    def local_vectors(self, documents: np.ndarray, wanted: np.ndarray) -> Vectors:
        """Over the wanted terms, of some of this rank's documents, given by their ascending numbers in its shard."""
        numbers = np.where(wanted, np.arange(len(wanted), dtype=np.int32), np.int32(-1))
        return Vectors(self.terms, *local_cells(self.corpus, documents, [numbers.take(at) for at in self._columns]))

    def vectors(self, documents: np.ndarray, wanted: np.ndarray) -> Vectors:
        """A row for each of these documents, numbered as in a Ranking. All ranks ask for the same and get the same."""
        mine, rows = own_share(self.corpus, documents)
        with world().alone():
            _, offsets, columns, counts = self.local_vectors(mine, wanted)
        sizes, columns, counts = gathered(np.diff(offsets), columns, counts)
        return Vectors(self.terms, offsets_of(sizes), columns, counts).rows(rows)


def vocabulary_of(corpus: Corpus) -> Vocabulary:
    """Made once for a corpus, by all ranks together."""
    return corpus.remembered("vocabulary", lambda: Vocabulary(corpus))


def own_share(corpus: Corpus, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the documents that this rank has, as its shard numbers them; and each one's row among all shares."""
    different, rows = np.unique(documents, return_inverse=True)
    local = different - corpus.shard.first
    return local[(local >= 0) & (local < corpus.shard.size)], rows


def gathered(*arrays: np.ndarray) -> list[np.ndarray]:
    """Each array, joined over the ranks."""
    parts = world().gather(arrays)
    return list(arrays) if len(parts) == 1 else [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]


def groups_of(corpus: Corpus, counts: list[int]) -> Iterator[slice]:
    """Runs of topics whose documents, so many for each, are few enough to fetch together."""
    most, start, held = _WORDS_AT_ONCE / (corpus.collection.mean_length + 16), 0, 0
    for end, count in enumerate(counts):
        if held and held + count > most:
            yield slice(start, end)
            start, held = end, 0
        held += count
    if start < len(counts):
        yield slice(start, len(counts))


def portions(corpus: Corpus, documents: np.ndarray) -> list[np.ndarray]:
    """Some of this rank's documents, in at least one run, each short enough to fetch."""
    words = np.cumsum(corpus.shard.lengths[documents] + 16, dtype=np.int64)
    return np.split(documents, np.flatnonzero(np.diff(words // _WORDS_AT_ONCE)) + 1)
