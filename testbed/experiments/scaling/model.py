"""A cost model is fitted phase by phase to the points at which every rank had a core.

    a divided phase    a * share + b          share is the part of the collection on one rank
    all-reduce         b + c * log2(ranks)    small messages: what counts is the number of steps
    reduce             b + c * (1 - 1/ranks)  the part of a batch that one rank sends and merges
    any other phase    b

A projection has one rank a node, and adds the time that a rank's bytes take on the network.
"""

import math
from typing import NamedTuple

import numpy as np

from testbed.experiments.scaling.launching import doublings
from testbed.experiments.scaling.points import Point, divided_phases

MOST_NODES = 1024


def _communication(phase: str, ranks: int) -> float:
    return {"all-reduce": math.log2(ranks), "reduce": 1 - 1 / ranks}.get(phase, 0.0)


class Cost(NamedTuple):
    divided: float
    fixed: float
    communication: float

    def seconds(self, phase: str, ranks: int, share: float) -> float:
        return self.divided * share + self.fixed + self.communication * _communication(phase, ranks)


class Projected(NamedTuple):
    work: str
    scaling: str
    nodes: int
    seconds: float
    speedup: float
    efficiency: float
    largest_phase: str


class Model(NamedTuple):
    work: str
    costs: dict[str, Cost]
    whole_payload: float  # This would be the payload if one rank held the whole collection.

    def phases(self, nodes: int, share: float, bandwidth: float) -> dict[str, float]:
        sent = self.whole_payload * (share if self.work == "build" else 1) * (nodes - 1) / nodes
        phases = {phase: cost.seconds(phase, nodes, share) for phase, cost in self.costs.items()}
        return phases | {"network": sent / bandwidth}

    def projection(self, bandwidth: float) -> list[Projected]:
        """Strong scaling divides the measured collection, and weak gives every node a copy. Bandwidth is in bytes/s."""
        alone, rows = sum(self.phases(1, 1, bandwidth).values()), []
        for scaling in ("strong", "weak"):
            for nodes in doublings(MOST_NODES):
                share = 1 / nodes if scaling == "strong" else 1
                phases = self.phases(nodes, share, bandwidth)
                seconds, largest = sum(phases.values()), max(phases, key=phases.__getitem__)
                efficiency = alone * share / seconds
                rows.append(Projected(self.work, scaling, nodes, seconds, efficiency * nodes, efficiency, largest))
        return rows


def _cost(phase: str, points: list[Point]) -> Cost:
    from scipy.optimize import nnls

    is_divided = phase in divided_phases(points[0].work)
    terms = np.array([[point.share * is_divided, 1, _communication(phase, point.ranks)] for point in points])
    return Cost(*nnls(terms, np.array([point.critical_phases.get(phase, 0.0) for point in points]))[0].tolist())


def fit_model(points: list[Point]) -> Model | None:
    """Fit a model to the points of one work. It takes two rank counts to tell what is divided from what is not."""
    # At the most ranks, the strong point and the weak point are one measurement.
    sound = list({(point.ranks, point.share): point for point in points if not point.oversubscribed}.values())
    if len({point.ranks for point in sound}) < 2:
        return None
    last = sound[-1]
    costs = {phase: _cost(phase, sound) for phase in last.critical_phases}
    return Model(last.work, costs, last.payload / last.share if last.work == "build" else last.payload)
