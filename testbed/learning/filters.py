"""Dropping results from a ranking."""

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.strings import offsets_of


def take_rows(ranking: Ranking, offsets: np.ndarray, rows: np.ndarray) -> Ranking:
    """Return a ranking of these rows, which `offsets` divides among the queries."""
    docnos = ranking.docnos
    return Ranking(offsets, ranking.scores[rows], ranking.documents[rows], lambda: docnos().take(rows))


def _keep(ranking: Ranking, kept: np.ndarray) -> Ranking:
    return take_rows(ranking, offsets_of(kept)[ranking.offsets], np.flatnonzero(kept))


def exclude_documents(ranking: Ranking, documents: np.ndarray, k: int) -> Ranking:
    """Drop one document, or none for -1, from each query's best k + 1 results, and keep the best k that are left."""
    kept = ranking.documents != np.repeat(documents, np.diff(ranking.offsets))
    too_many = np.diff(offsets_of(kept)[ranking.offsets]) > k
    kept[ranking.offsets[1:][too_many] - 1] = False
    return _keep(ranking, kept)


def apply_thresholds(ranking: Ranking, thresholds: np.ndarray) -> Ranking:
    """Keep the results that score above their query's threshold."""
    kept = _keep(ranking, ranking.scores > np.repeat(thresholds, np.diff(ranking.offsets)))
    docnos = kept.docnos()  # Fetching them now frees the whole ranking, which may list every document.
    return kept._replace(docnos=lambda: docnos)
