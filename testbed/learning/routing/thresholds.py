"""A profile scores its own examples too well. So its threshold is set on scores from fits that left each one out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from testbed.methods import unknown
from testbed.utility import parse_beta, scaled_utility

FOLDS = 3
Objective = Callable[[np.ndarray, np.ndarray, int], np.ndarray]  # It takes the hits, the deliveries and the relevant.


class ScoredDocuments(NamedTuple):
    documents: np.ndarray
    scores: np.ndarray


def _f_measure(beta: float, hits: np.ndarray, delivered: np.ndarray, relevant: int) -> np.ndarray:
    return (1 + beta**2) * hits / (delivered + beta**2 * relevant)


OBJECTIVES: dict[str, Objective] = {"F1": partial(_f_measure, 1), "F0.5": partial(_f_measure, 0.5)}
OBJECTIVES["T11SU"] = scaled_utility


def objective_name(given: Any) -> str:
    name = "F1" if given is None else str(given).upper()
    name = name if (beta := parse_beta(name)) is None else f"F{beta:g}"
    if name not in OBJECTIVES:
        raise unknown("--optimise", str(given), OBJECTIVES)
    return name


def best_cut(objective: Objective, results: ScoredDocuments, relevant: np.ndarray) -> float | None:
    """Return the best threshold, half way between two scores, or None if no result is relevant.

    If delivering nothing is best, the threshold is just above the highest score.
    """
    order = np.argsort(-results.scores, kind="stable")
    scores, hits = results.scores[order].astype(np.float64), np.isin(results.documents[order], relevant)
    if not hits.any():
        return None
    # Cut i delivers i results, and lies between upper[i] and lower[i].
    upper = np.append(scores[0] + (abs(scores[0]) or 1) / 100, scores)
    lower = np.append(scores, scores[-1] - (abs(scores[-1]) or 1))
    values = objective(np.append(0, np.cumsum(hits)), np.arange(len(upper)), len(relevant))
    best = np.argmax(np.where(lower < upper, values, -1))  # A cut never separates equal scores.
    return float(upper[best] + lower[best]) / 2


class Folds:
    """A topic's relevant documents are dealt out in turn, so that a rare topic has some in every fold."""

    def __init__(self, hashes: Callable[[np.ndarray], np.ndarray], relevant: np.ndarray) -> None:
        self._hashes, self._relevant = hashes, relevant[np.argsort(hashes(relevant))]

    def relevant_outside(self, fold: int) -> np.ndarray:
        return np.delete(self._relevant, np.s_[fold::FOLDS])

    def of(self, documents: np.ndarray) -> np.ndarray:
        folds = self._hashes(documents) % FOLDS
        for fold in range(FOLDS):
            folds[np.isin(documents, self._relevant[fold::FOLDS])] = fold
        return folds

    def held_out(self, results: list[ScoredDocuments]) -> ScoredDocuments:
        """Take from the results of each fold's fit the documents of that fold, which it never saw."""
        unseen = [self.of(found.documents) == fold for fold, found in enumerate(results)]
        parts = [(found.documents[keep], found.scores[keep]) for found, keep in zip(results, unseen, strict=True)]
        return ScoredDocuments(*map(np.concatenate, zip(*parts, strict=True)))
