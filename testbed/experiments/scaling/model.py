"""A cost model is fitted phase by phase to the points at which every rank had a core.

    a divided phase    a * share + b          share is the part of the collection on one rank
    all-reduce         b + c * log2(ranks)    small messages: what counts is the number of steps
    reduce             b + c * (1 - 1/ranks)  the part of a batch that one rank sends and merges
    any other phase    b

A projection has one rank a node, and adds the time that the busiest rank's bytes and messages take on a network. Those
are fitted to its counts, at every point.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from testbed.experiments.scaling.launching import doublings
from testbed.experiments.scaling.points import Point, is_divided, largest_counts

MOST_NODES = 1024
_GROWTHS: dict[str, Callable[[int, float], float]] = {
    "batch": lambda ranks, share: 1 - 1 / ranks,
    "share": lambda ranks, share: share * (1 - 1 / ranks),
    "steps": lambda ranks, share: math.log2(ranks),
    "ranks": lambda ranks, share: ranks - 1,
}
Growth = dict[str, float]  # A count is the sum of these growths, each times its coefficient.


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
    bytes: int
    messages: int


class Network(NamedTuple):
    bandwidth: float  # This is in GB/s.
    latency: float  # This is in microseconds.


class CostModel(NamedTuple):
    work: str
    costs: dict[str, Cost]
    bytes: Growth
    messages: Growth

    def traffic(self, nodes: int, share: float) -> list[int]:
        growths = self.bytes, self.messages
        return [round(sum(factor * _GROWTHS[name](nodes, share) for name, factor in one.items())) for one in growths]

    def phases(self, nodes: int, share: float, network: Network) -> dict[str, float]:
        size, messages = self.traffic(nodes, share)
        phases = {phase: cost.seconds(phase, nodes, share) for phase, cost in self.costs.items()}
        return phases | {"bandwidth": size / network.bandwidth / 1e9, "latency": messages * network.latency / 1e6}

    def projection(self, network: Network) -> list[Projected]:
        """Strong scaling divides the measured collection, and weak gives every node a copy."""
        alone, rows = sum(self.phases(1, 1, network).values()), []
        for scaling in ("strong", "weak"):
            for nodes in doublings(MOST_NODES):
                share = 1 / nodes if scaling == "strong" else 1
                phases = self.phases(nodes, share, network)
                seconds, largest = sum(phases.values()), max(phases, key=phases.__getitem__)
                efficiency, traffic = alone * share / seconds, self.traffic(nodes, share)
                rows.append(
                    Projected(self.work, scaling, nodes, seconds, efficiency * nodes, efficiency, largest, *traffic)
                )
        return rows


def _growth(points: list[Point], unit: str, likeliest: list[str]) -> Growth:
    """Fit the larger of a rank's count in and its count out, with no more growths than there are points."""
    from scipy.optimize import nnls

    names = likeliest[: len(points)]
    terms = np.array([[_GROWTHS[name](point.ranks, point.share) for name in names] for point in points])
    most = [largest_counts(point.timed_counts)._asdict() for point in points]
    counts = np.array([max(one[f"{unit}_sent"], one[f"{unit}_received"]) for one in most], float)
    return dict(zip(names, nnls(terms, counts)[0].tolist(), strict=True))


def _cost(phase: str, points: list[Point]) -> Cost:
    from scipy.optimize import nnls

    divided = is_divided(points[0].work, phase)
    terms = np.array([[point.share * divided, 1, _communication(phase, point.ranks)] for point in points])
    return Cost(*nnls(terms, np.array([point.critical_phases.get(phase, 0.0) for point in points]))[0].tolist())


def fit_model(points: list[Point]) -> CostModel | None:
    """Fit a model to the points of one work. It takes two rank counts to tell what is divided from what is not."""
    # At the most ranks, the strong point and the weak point are one measurement.
    points = list({(point.ranks, point.share): point for point in points}.values())
    sound, work = [point for point in points if not point.oversubscribed], points[0].work
    if len({point.ranks for point in sound}) < 2:
        return None
    costs = {phase: _cost(phase, sound) for phase in sound[-1].critical_phases}
    # If the ranks are no power of two, some send for two.
    shared = [point for point in points if point.ranks > 1]
    shared = [point for point in shared if point.ranks.bit_count() == 1] or shared
    of_bytes = ["share", "ranks"] if work in ("build", "add", "route") else ["batch", "steps", "share", "ranks"]
    return CostModel(work, costs, _growth(shared, "bytes", of_bytes), _growth(shared, "messages", ["steps", "ranks"]))
