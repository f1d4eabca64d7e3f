"""The collection's terms are numbered in sorted order, alike on every rank. Documents are vectors over them."""

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.statistics.collection_scan import traversed_counts
from testbed.engine.statistics.counts import CF, DF
from testbed.engine.statistics.document_scan import local_cells
from testbed.engine.vectors import Vectors
from testbed.learning.batching import allgather_arrays, own_share
from testbed.learning.idf import idf
from testbed.machine.world import world
from testbed.storage.strings import bisect, union_of
from testbed.storage.weights import UNITS
from testbed.strings import Strings, offsets_of, strings_of
from testbed.text.stop import language_stop_words

Stop = frozenset[str]
_LONGEST_WORD = 40  # This is in bytes.


def _stored_counts(corpus: Corpus) -> np.ndarray:
    """Return the stored cf and df of this rank's term lists, end to end. Only a partition's first rank reports them."""
    lists = [(listed.cursors, listed.cursors["low"] == listed.cursors["base"]) for listed in corpus.term_lists]
    return np.hstack([np.zeros((2, 0), int), *(np.array([own["cf"], own["df"]]) * is_first for own, is_first in lists)])


def _merge_lists(lists: list[Strings], counts: np.ndarray) -> tuple[Strings, np.ndarray, list[np.ndarray]]:
    """Return the distinct terms of some sorted lists, their total counts, and each list's terms' numbers among them."""
    firsts = offsets_of(np.array([terms.size for terms in lists], np.int64))
    terms, numbers = union_of(lists)
    totals = np.zeros((len(counts), terms.size), np.int64)
    for total, row in zip(totals, counts, strict=True):
        np.add.at(total, numbers, row)
    return terms, totals, np.split(numbers, firsts[1:])[:-1]


class TermDictionary:
    def __init__(self, corpus: Corpus) -> None:
        ranks = world()
        traverse = any(ranks.allgather(not corpus.as_built or corpus.shard.has_deletions.any()))
        traverse |= corpus.shard.is_fractional  # Partitions may store their cf in different units.
        with ranks.local_section():
            counts = traversed_counts(corpus).T[[CF, DF]] if traverse else _stored_counts(corpus)
            self.terms, counts, self._columns = _merge_lists([listed.terms for listed in corpus.term_lists], counts)
        if ranks.size > 1:
            lists, theirs = zip(*ranks.allgather((self.terms, counts)), strict=True)
            self.terms, counts, numbers = _merge_lists(list(lists), np.hstack(theirs))
            self._columns = [numbers[ranks.rank][columns] for columns in self._columns]
        self.cf, self.df = counts[0] / UNITS if corpus.shard.is_fractional else counts[0], counts[1]
        self.corpus, self.documents = corpus, corpus.collection.size
        self.idf = idf(self.df, self.documents)
        self._last_content: tuple[Stop, np.ndarray] | None = None

    def columns_of(self, terms: list[str]) -> np.ndarray:
        """Map terms to their numbers. A term that the collection lacks gets -1."""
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
        listed = stop | language_stop_words(self.corpus.analysis)
        words = [form for word in listed for form in (word, word.capitalize(), word.upper())]
        stopped = self.columns_of(self.corpus.analysis.terms(words))
        content[stopped[stopped >= 0]] = False
        self._last_content = stop, content
        return content

    def local_vectors(self, documents: np.ndarray, wanted: np.ndarray) -> Vectors:
        """Fetch the wanted terms of some of this rank's documents, given by their ascending numbers in its shard."""
        numbers = np.where(wanted, np.arange(len(wanted), dtype=np.int32), np.int32(-1))
        return Vectors(self.terms, *local_cells(self.corpus, documents, [numbers.take(at) for at in self._columns]))

    def vectors(self, documents: np.ndarray, wanted: np.ndarray) -> tuple[Vectors, np.ndarray]:
        """Return the vectors of the distinct documents, and each given document's row. All ranks get the same."""
        mine, rows = own_share(self.corpus, documents)
        with world().local_section():
            _, offsets, columns, counts = self.local_vectors(mine, wanted)
        sizes, columns, counts = allgather_arrays(np.diff(offsets), columns, counts)
        return Vectors(self.terms, offsets_of(sizes), columns, counts), rows


def term_dictionary(corpus: Corpus) -> TermDictionary:
    """Return the corpus's dictionary, which all ranks make together on first use."""
    return corpus.remembered("term dictionary", lambda: TermDictionary(corpus))
