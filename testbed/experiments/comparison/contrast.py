"""Each run is tested against the baseline."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from testbed.experiments.comparison.significance import holm, randomisation_test, t_test
from testbed.experiments.figures import Figures
from testbed.tabulation import Cell, figure

_ROUNDING = 1e-12  # A smaller difference is a tie.


class Contrast(NamedTuple):
    """A contrast sets one run against the baseline on one measure. Its p-values are NaN if it was not tested."""

    difference: float
    wins: int
    ties: int
    losses: int
    p_t: float
    p_t_holm: float
    p_rand: float
    p_rand_holm: float

    def cells(self) -> list[Cell]:
        counts = [figure(count, "d") for count in self[1:4]]
        p_values = ["" if math.isnan(p) else figure(p, ".1e" if p < 1e-4 else ".4f") for p in self[4:]]
        return [figure(self.difference, "+.4f"), *counts, *p_values]


def contrast_runs(
    figures: dict[str, Figures], measures: list[str], untested: Collection[str], resamples: int, seed: int
) -> dict[tuple[str, str], Contrast]:
    """Contrast each run with the first, by run and measure. An untested run takes no part in Holm's correction."""
    baseline, *others = figures
    if not others:
        return {}

    def by_topic(run: str, measure: str) -> np.ndarray:
        return np.array(list(figures[run].per_topic[measure].values()), np.float64)

    pairs = [(run, measure) for measure in measures for run in others]
    differences = np.column_stack([by_topic(run, measure) - by_topic(baseline, measure) for run, measure in pairs])
    differences[np.abs(differences) < _ROUNDING] = 0
    columns = [differences.mean(axis=0), *((np.sign(differences) == sign).sum(axis=0) for sign in (1, 0, -1))]
    tested = np.array([run not in untested and baseline not in untested for run, _ in pairs])
    for p_values in (t_test(differences), randomisation_test(differences, resamples, seed)):
        adjusted = np.full(len(pairs), np.nan)
        adjusted[tested] = np.concatenate([holm(family) for family in np.split(p_values[tested], len(measures))])
        columns += [np.where(tested, p_values, np.nan), adjusted]
    return dict(zip(pairs, map(Contrast, *(column.tolist() for column in columns)), strict=True))
