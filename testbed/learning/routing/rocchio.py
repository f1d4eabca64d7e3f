"""Rocchio's formula (1971) adds the relevant documents' mean tf.idf vector to the statement, less the others'."""

import numpy as np

from testbed.learning.routing.features import Zones
from testbed.learning.routing.linear import Examples, fit_profiles, largest, unit
from testbed.learning.routing.profiles import Profile
from testbed.learning.routing.training import Training, check_counts

SETTINGS = {"model": "smart:scheme=lnc.nnn"}


def check(terms: int, **factors: float) -> None:
    check_counts("rocchio", 1, terms=terms)


def rocchio(
    training: Training, alpha: float = 1.0, beta: float = 4.0, gamma: float = 4.0, terms: int = 100
) -> list[Profile]:
    def fit(examples: Examples) -> tuple[np.ndarray, float]:
        matrix, relevant, stated, _ = examples
        moved = alpha * unit(stated) + beta * matrix[relevant].mean(axis=0) - gamma * matrix[~relevant].mean(axis=0)
        moved *= examples.idf
        weights, best = np.zeros(len(moved)), largest(moved, terms)
        weights[best] = unit(moved[best])
        return weights, 0.0

    return fit_profiles(training, fit, Zones(title=False, lead=False))
