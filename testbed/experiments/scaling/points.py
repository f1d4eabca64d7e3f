"""A point is one piece of work, timed on one number of ranks."""

from statistics import fmean
from typing import NamedTuple

# The work of these phases is divided among the ranks.
_DIVIDED = {"build": ("read", "scan", "invert", "duplicates"), "search": ("match", "score", "feedback")}


def divided_phases(work: str) -> tuple[str, ...]:
    return _DIVIDED[work.partition("+")[0]]


class Point(NamedTuple):
    work: str  # This is build, search or search+write.
    scaling: str  # This is strong or weak.
    ranks: int
    share: float  # Each rank has this part of the whole collection.
    hosts: int
    oversubscribed: bool
    startup: float
    seconds: float
    phases: list[dict[str, float]]  # Each rank has its seconds by phase.
    bytes_sent: int | None  # The ranks have counted this many between them.
    network_bytes: int  # Their hosts have counted this many.
    payload: float

    @property
    def model_bytes(self) -> int:
        return round((self.ranks - 1) * self.payload)

    def _busy(self, phases: dict[str, float]) -> float:
        return sum(phases.get(phase, 0.0) for phase in divided_phases(self.work))

    @property
    def imbalance(self) -> float:
        """Return the busiest rank's own work over the mean."""
        busy = list(map(self._busy, self.phases))
        return max(busy) / fmean(busy)

    @property
    def critical_phases(self) -> dict[str, float]:
        """Return the busiest rank's phases. The others spend most of a collective in waiting for that rank."""
        return max(self.phases, key=self._busy)


class Series(NamedTuple):
    """It has the points of one work and scaling, fewest ranks first. The first is taken as fully efficient."""

    work: str
    scaling: str
    points: list[Point]

    def efficiency(self, point: Point) -> float:
        base = self.points[0]
        return (base.seconds / base.share) / (point.seconds / point.share)

    def speedup(self, point: Point) -> float:
        """Under weak scaling, this is the scaled speed-up."""
        return self.efficiency(point) * point.ranks


def group_series(points: list[Point]) -> list[Series]:
    kinds = sorted({(point.work, point.scaling) for point in points})
    return [Series(*kind, [point for point in points if (point.work, point.scaling) == kind]) for kind in kinds]
