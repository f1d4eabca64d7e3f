"""A point is one piece of work, timed on one number of ranks."""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

WORKS = ("build", "search", "search+write", "train", "route", "cluster", "sweep", "add")
# The work of any other phase is divided among the ranks.
_UNDIVIDED = {
    "build": ("wait", "publish"),
    "search": ("read", "analyse", "all-reduce", "prepare", "reduce", "write"),
}


def is_divided(work: str, phase: str) -> bool:
    return phase not in _UNDIVIDED.get(work.partition("+")[0], ())


class Counts(NamedTuple):
    """One rank counted these while it did a piece of work."""

    bytes_sent: int = 0
    bytes_received: int = 0
    messages_sent: int = 0
    messages_received: int = 0
    files_opened: int = 0
    peak_memory: int = 0


def largest_counts(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(max, zip(*counts, strict=True)))


class Point(NamedTuple):
    work: str
    scaling: str  # This is strong or weak.
    ranks: int
    share: float  # Each rank has this part of the whole collection.
    hosts: int
    oversubscribed: bool
    startup: float
    seconds: float
    phases: list[dict[str, float]]  # Each rank has its seconds by phase.
    timed_counts: list[Counts]  # Each rank has its counts in the turn that was timed,
    counts: list[Counts]  # and in one that began by opening the index, as a command does.
    network_bytes: int = 0  # The hosts' interfaces carried this many in the turn that was timed.
    answer: str = ""  # This is a digest of what the work gave.

    @property
    def bytes_sent(self) -> int:
        return sum(counts.bytes_sent for counts in self.timed_counts)

    def _busy(self, phases: dict[str, float]) -> float:
        return sum(seconds for phase, seconds in phases.items() if is_divided(self.work, phase))

    @property
    def imbalance(self) -> float | None:
        """Return the busiest rank's own work over the mean. Without phases, work cannot be told from waiting."""
        busy = list(map(self._busy, self.phases))
        return max(busy) / fmean(busy) if len(self.phases[0]) > 1 else None

    @property
    def critical_phases(self) -> dict[str, float]:
        """Return the busiest rank's phases. The others spend most of a collective in waiting for that rank."""
        return max(self.phases, key=self._busy)


class Series(NamedTuple):
    """A series has the points of one work and scaling, fewest ranks first. The first is taken as fully efficient."""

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
