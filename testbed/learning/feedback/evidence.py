"""What feedback knows of one topic, and the arithmetic that the methods share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from testbed.learning.documents import Documents
from testbed.query.tree import Node

Terms = dict[Node, float]
_NEVER_COMMON = 20  # documents; in a tiny collection a share of them says nothing


class Judged(NamedTuple):
    """One topic's documents, best ranked first."""

    documents: np.ndarray
    relevant: np.ndarray
    beliefs: np.ndarray  # how far each is to be trusted; 1 if a user judged it


class Evidence:
    """The cells of the judged documents' vectors, over the terms that those documents have."""

    def __init__(
        self, query: Terms, judged: Judged, fetched: Documents, first_row: int, query_df: Callable[..., np.ndarray]
    ) -> None:
        self.query, self.relevant, self.beliefs = query, judged.relevant, judged.beliefs
        self.size, self.query_df = fetched.size, query_df
        self._vectors = vectors = fetched.vectors
        offsets = vectors.offsets[first_row : first_row + len(judged.documents) + 1]
        cells = slice(offsets[0], offsets[-1])
        self.counts = vectors.counts[cells]
        self.rows = np.repeat(np.arange(len(judged.documents)), np.diff(offsets))
        self._columns, self.terms = np.unique(vectors.columns[cells], return_inverse=True)
        self.df, self.idf = fetched.df[self._columns], fetched.idf[self._columns]
        words = [node for node in query if isinstance(node, str)]
        columns = fetched.columns_of(words)
        held = np.isin(columns, self._columns, kind="sort") if len(words) else np.zeros(0, bool)
        places = np.searchsorted(self._columns, columns).tolist()
        self.places: dict[Node, int] = {word: at for word, at, has in zip(words, places, held, strict=True) if has}
        self.asked = np.zeros(len(self._columns), bool)
        self.asked[list(self.places.values())] = True
        self.content = fetched.content[self._columns] | self.asked

    def by_document(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, cells, len(self.relevant))

    def by_term(self, cells: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The sum of the documents' vectors, each times its factor. It is added in rank order."""
        return np.bincount(self.terms, cells * factors[self.rows], len(self.df))

    def eligible(self, common: float) -> np.ndarray:
        """The query's words, and the content words that at most this share of the collection has."""
        return self.content & (self.df <= max(common * self.size, _NEVER_COMMON)) | self.asked

    def best(self, merits: np.ndarray, count: int, weights: np.ndarray) -> Terms:
        """The weights of the terms of greatest merit above zero. Ties go by spelling."""
        chosen = np.flatnonzero(merits > 0)
        if 0 < count < len(chosen):
            chosen = chosen[merits[chosen] >= np.partition(merits[chosen], -count)[-count]]
        chosen = chosen[np.argsort(-merits[chosen], kind="stable")[:count]]
        return dict(zip(self._vectors.term_names(self._columns[chosen]), weights[chosen].tolist(), strict=True))


def ratios(numerators: np.ndarray | float, denominators: np.ndarray) -> np.ndarray:
    """Zero for an empty document."""
    return np.divide(numerators, denominators, out=np.zeros(len(denominators)), where=denominators > 0)


def shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() or 1)
