"""Evidence is what feedback knows of one topic. The methods share its arithmetic."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from testbed.engine.vectors import DocumentVectors
from testbed.learning.term_dictionary import TermDictionary, distinct_columns
from testbed.query.tree import Node

Terms = dict[Node, float]


class Judged(NamedTuple):
    """These are the documents that one topic feeds back, best ranked first."""

    documents: np.ndarray
    relevant: np.ndarray
    beliefs: np.ndarray | None = None  # In pseudo feedback, these are the scores as shares of the best.


class Evidence:
    """Evidence holds the cells of the judged documents' vectors, for the eligible terms and the query's words."""

    def __init__(
        self, query: Terms, judged: Judged, vectors: DocumentVectors, dictionary: TermDictionary, eligible: np.ndarray
    ) -> None:
        self.query, self.relevant, self.beliefs = query, judged.relevant, judged.beliefs
        self.size, self._vectors = dictionary.documents, vectors
        self.words = [node for node in query if isinstance(node, str)]
        word_columns = dictionary.columns_of(self.words)
        self.words_df = dictionary.df_of(word_columns)
        self.words_cf = np.zeros(len(word_columns))
        self.words_cf[word_columns >= 0] = dictionary.cf[word_columns[word_columns >= 0]]
        # Other topics' words were fetched too, and must leave no trace.
        kept = eligible[vectors.columns]
        others, own = vectors.columns[~kept], np.sort(word_columns)
        kept[~kept] = own.searchsorted(others) < own.searchsorted(others, "right")
        self.counts = vectors.counts[kept]
        self.rows = np.repeat(np.arange(len(judged.documents)), np.diff(vectors.offsets))[kept]
        self._columns, self.terms = distinct_columns(vectors.columns[kept], len(eligible))
        self.cf, self.df, self.idf = (
            column[self._columns] for column in (dictionary.cf, dictionary.df, dictionary.idf)
        )
        places = np.searchsorted(self._columns, word_columns)
        held = np.append(self._columns, -2)[places] == word_columns
        self.places: dict[Node, int] = dict(compress(zip(self.words, places.tolist(), strict=True), held))
        self.asked = np.zeros(len(self._columns), bool)
        self.asked[places[held]] = True

    def by_document(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, cells, len(self.relevant))

    def by_term(self, cells: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Add up the documents' vectors in rank order, each times its factor."""
        return np.bincount(self.terms, cells * factors[self.rows], len(self.df))

    def best(self, merits: np.ndarray, count: int, weights: np.ndarray) -> Terms:
        """Return the weights of the `count` terms of greatest merit above zero. Ties go by spelling."""
        chosen = np.flatnonzero(merits > 0)
        if 0 < count < len(chosen):
            chosen = chosen[merits[chosen] >= np.partition(merits[chosen], -count)[-count]]
        chosen = chosen[np.argsort(-merits[chosen], kind="stable")[:count]]
        return dict(zip(self._vectors.term_names(self._columns[chosen]), weights[chosen].tolist(), strict=True))


def ratios(numerators: np.ndarray | float, denominators: np.ndarray) -> np.ndarray:
    """Divide, giving zero where the denominator is zero, as it is for an empty document."""
    return np.divide(numerators, denominators, out=np.zeros(len(denominators)), where=denominators > 0)


def shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() or 1)
