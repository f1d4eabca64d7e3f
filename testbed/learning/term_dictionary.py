"""Documents are vectors over a dictionary, which has some terms in sorted order and their counts in the collection.

No rank has all the terms. Each has a dictionary of its own documents' terms. When vectors go to another rank, just the
terms that they use go with them, and make a new dictionary there. Every dictionary keeps the terms' order, so a tie is
broken alike in all.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.statistics.collection_scan import total_counts, traversed_counts
from testbed.engine.statistics.counts import MAX_TF
from testbed.engine.statistics.document_scan import local_cells
from testbed.engine.vectors import DocumentVectors
from testbed.learning.batching import Fetch
from testbed.learning.idf import idf
from testbed.machine.parcels import send_items
from testbed.machine.world import world
from testbed.storage.strings import bisect, gather, union_of
from testbed.storage.weights import FIRST_FLOAT, UNITS
from testbed.strings import Strings, offsets_of, strings_of
from testbed.text.analysis import Analysis
from testbed.text.stop import language_stop_words

Stop = frozenset[str]
Entries = tuple[Strings, np.ndarray, np.ndarray]  # These are sorted terms, with their cf and their df.
_LONGEST_WORD = 40  # This is in bytes.
_SORTING_COST = 32  # Sorting one cell takes about as long as looking at this many terms of the dictionary.


def distinct_columns(columns: np.ndarray, terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct columns in order, and each given column's place among them."""
    if columns.size < terms // _SORTING_COST:
        return np.unique(columns, return_inverse=True)
    held, places = np.zeros(terms, bool), np.empty(terms, np.int64)
    held[columns] = True
    distinct = np.flatnonzero(held)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[columns]


@lru_cache(4)
def _stop_terms(analysis: Analysis, stop: Stop) -> Strings:
    words = [form for word in stop | language_stop_words(analysis) for form in (word, word.capitalize(), word.upper())]
    return strings_of([term.encode() for term in analysis.terms(words)])


class TermDictionary:
    def __init__(self, corpus: Corpus, terms: Strings, cf: np.ndarray, df: np.ndarray) -> None:
        self.corpus, self.terms, self.cf, self.df = corpus, terms, cf, df
        self.documents = corpus.collection.size
        self.idf = idf(df, self.documents)
        self._last_content: tuple[Stop, np.ndarray] | None = None

    def columns_of(self, terms: list[str]) -> np.ndarray:
        """Map terms to their numbers. A term that this dictionary lacks gets -1."""
        places, found = bisect(self.terms, strings_of([term.encode() for term in terms]))
        return np.where(found, places, -1)

    def df_of(self, columns: np.ndarray) -> np.ndarray:
        df = np.zeros(len(columns), np.int64)
        df[columns >= 0] = self.df[columns[columns >= 0]]
        return df

    def content(self, stop: Stop) -> np.ndarray:
        """Mark the terms that are not stop words (these or the language's), numbers, lone letters or debris."""
        last = self._last_content  # Another thread may replace it, so it is read once.
        if last is not None and last[0] == stop:
            return last[1]
        sizes, initials = np.diff(self.terms.starts), self.terms.text[self.terms.starts[:-1]]
        content = (sizes > 1) & (sizes <= _LONGEST_WORD) & ((initials < ord("0")) | (initials > ord("9")))
        content |= self.corpus.analysis.is_exact  # A model's tokens all count, whatever they look like.
        places, found = bisect(self.terms, _stop_terms(self.corpus.analysis, stop))
        content[places[found]] = False
        self._last_content = stop, content
        return content

    def excerpt(self, columns: np.ndarray) -> tuple[Entries, np.ndarray]:
        """Return the entries that these columns use, and the columns' numbers among those."""
        # Signatures are padded with column 0, even if the dictionary is empty.
        used, places = distinct_columns(columns.ravel(), self.terms.size + 1)
        used = used[used < self.terms.size]
        return (gather(self.terms, used), self.cf[used], self.df[used]), places.astype(np.int32).reshape(columns.shape)

    def _entries_anywhere(self, words: Sequence[str]) -> Entries:
        """Return the entries of those of the words that any rank has. All ranks give the same words."""
        terms = strings_of(sorted({word.encode() for word in words}))
        (places, found), counts = bisect(self.terms, terms), np.zeros((2, terms.size), self.cf.dtype)
        counts[:, found] = self.cf[places[found]], self.df[places[found]]
        cf, df = world().maximum(counts) if words else counts
        return gather(terms, np.flatnonzero(df)), cf[df > 0], df[df > 0].astype(np.int64)

    def send(
        self, receivers: np.ndarray, pack: Callable[[np.ndarray], Sequence[np.ndarray]], words: Sequence[str] = ()
    ) -> tuple["TermDictionary", list[np.ndarray]]:
        """Send items to their receivers. `pack` gives some items' arrays, of which the first has their columns.

        Return a dictionary of the `words` and of all that came to this rank, and the arrays joined in rank order.
        """

        def pack_with_entries(items: np.ndarray) -> tuple:
            columns, *others = pack(items)
            return *self.excerpt(columns), *others

        entries, columns, *others = zip(*send_items(receivers, pack_with_entries), strict=True)
        lists, cf, df = zip(*entries, self._entries_anywhere(words), strict=True)
        terms, numbers = union_of(lists)
        sources = np.empty(terms.size, np.int64)
        sources[numbers] = np.arange(len(numbers))
        numbers, firsts = np.append(numbers, np.int32(0)), offsets_of(np.array([part.size for part in lists]))
        renumbered = [numbers[first:].take(part) for first, part in zip(firsts, columns, strict=False)]
        joined = TermDictionary(self.corpus, terms, np.concatenate(cf)[sources], np.concatenate(df)[sources])
        return joined, [np.concatenate(parts) for parts in (renumbered, *others)]


def _stored_counts(corpus: Corpus) -> np.ndarray:
    """Return the stored cf and df of this rank's term lists, end to end. Only a partition's first rank reports them."""
    parts = [np.zeros((2, 0), np.int64)]
    for _, cursors, _ in corpus.term_lists:
        parts.append(np.array([cursors["cf"], cursors["df"]], np.int64) * (cursors["low"] == cursors["base"]))
        if corpus.shard.is_fractional:
            parts[-1][0, cursors["max_tf"] < FIRST_FLOAT] *= UNITS
    return np.hstack(parts).T


class ShardDictionary(TermDictionary):
    """This dictionary has the terms of this rank's documents."""

    def __init__(self, corpus: Corpus) -> None:
        traverse = world().total(not corpus.as_built or bool(corpus.shard.has_deletions.any()))
        with world().local_section():
            counts = traversed_counts(corpus)[:, :MAX_TF] if traverse else _stored_counts(corpus)
        terms, totals, numbers = total_counts(corpus, counts)
        cf, df = np.ascontiguousarray(totals.T)
        super().__init__(corpus, terms, cf / UNITS if corpus.shard.is_fractional else cf, df)
        ends = np.cumsum([listed.terms.size for listed in corpus.term_lists], dtype=int)
        self._columns = np.split(numbers, ends)[:-1]

    def local_vectors(self, documents: np.ndarray, wanted: np.ndarray) -> DocumentVectors:
        """Fetch the wanted terms of some of this rank's documents, given by their ascending numbers in its shard."""
        numbers = np.where(wanted, np.arange(len(wanted), dtype=np.int32), np.int32(-1))
        return DocumentVectors(
            self.terms, *local_cells(self.corpus, documents, [numbers.take(at) for at in self._columns])
        )

    def vectors(self, fetch: Fetch, wanted: np.ndarray, words: Sequence[str]) -> tuple[TermDictionary, DocumentVectors]:
        """Return the vectors that this rank's own topics need, over a dictionary that has the `words` too."""
        with world().local_section():
            vectors = self.local_vectors(fetch.local, wanted)
        if world().size == 1:
            return self, vectors

        def pack(items: np.ndarray) -> tuple[np.ndarray, ...]:
            _, offsets, columns, counts = vectors.rows(fetch.sent[items])
            return columns, counts, np.diff(offsets)

        dictionary, (columns, counts, sizes) = self.send(fetch.receivers, pack, words)
        return dictionary, DocumentVectors(dictionary.terms, offsets_of(sizes), columns, counts)


def term_dictionary(corpus: Corpus) -> ShardDictionary:
    """Return this rank's dictionary. All ranks make theirs together, on first use."""
    return corpus.remembered("term dictionary", lambda: ShardDictionary(corpus))
