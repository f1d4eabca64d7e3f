"""These functions select some of a ranking's results."""

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.strings import offsets_of

_DOCUMENT_BITS = 40


def take_rows(ranking: Ranking, offsets: np.ndarray, rows: np.ndarray) -> Ranking:
    """Return a ranking of these rows, which `offsets` divides among the queries."""
    docnos = ranking.docnos
    return Ranking(offsets, ranking.scores[rows], ranking.documents[rows], lambda: docnos().take(rows))


def keep_rows(ranking: Ranking, kept: np.ndarray) -> Ranking:
    return take_rows(ranking, offsets_of(kept)[ranking.offsets], np.flatnonzero(kept))


def slice_topics(ranking: Ranking, topics: slice) -> Ranking:
    offsets = ranking.offsets[topics.start : topics.stop + 1]
    return take_rows(ranking, offsets - offsets[0], np.arange(offsets[0], offsets[-1]))


def for_each_row(ranking: Ranking, values: np.ndarray) -> np.ndarray:
    """Repeat each query's value for each of its results."""
    return np.repeat(values, np.diff(ranking.offsets))


def pair_keys(sizes: np.ndarray | list[int], documents: np.ndarray) -> np.ndarray:
    """Return one number for each pair of a query and a document, given how many documents each query has."""
    return np.repeat(np.arange(len(sizes)) << _DOCUMENT_BITS, sizes) + documents


def result_keys(ranking: Ranking) -> np.ndarray:
    return pair_keys(np.diff(ranking.offsets), ranking.documents)


def places_of(ranking: Ranking) -> np.ndarray:
    """Return each result's place among its query's, counted from 0."""
    return np.arange(len(ranking.scores)) - for_each_row(ranking, ranking.offsets[:-1])


def cut(ranking: Ranking, k: int) -> Ranking:
    """Keep each query's best k results."""
    if len(ranking.scores) <= k or np.diff(ranking.offsets).max() <= k:
        return ranking
    return keep_rows(ranking, places_of(ranking) < k)


def exclude_documents(ranking: Ranking, documents: np.ndarray, k: int) -> Ranking:
    """Drop one document, or none for -1, from each query's results, and keep the best k that are left."""
    return cut(keep_rows(ranking, ranking.documents != for_each_row(ranking, documents)), k)


def apply_thresholds(ranking: Ranking, thresholds: np.ndarray) -> Ranking:
    """Keep the results that score above their query's threshold."""
    kept = keep_rows(ranking, ranking.scores > for_each_row(ranking, thresholds))
    docnos = kept.docnos()  # Fetching them now frees the whole ranking, which may list every document.
    return kept._replace(docnos=lambda: docnos)
