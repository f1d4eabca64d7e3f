"""A row of a table, and whether it meets its target. In every figure, less is better."""

from dataclasses import dataclass, field

from scripts.bench.engines import OURS

LEAST_OVERLAP = 0.5  # tokenisers, idf formulas and ties differ a little; a broken adapter is far below this


@dataclass
class Row:
    work: str
    figures: dict[str, float]  # by column
    times: float | None = None  # the target as a ratio: the best peer's figure over ours
    at_most: float | None = None  # or as a limit on our figure
    against: str | None = None  # the peer of the ratio, if not the best
    variants: dict[str, str] = field(default_factory=dict)  # by column: which of its algorithms was fastest
    overlaps: dict[str, float] = field(default_factory=dict)  # by column: its agreement with the first

    @property
    def ratio(self) -> float | None:
        peers = [figure for column, figure in self.figures.items() if column != OURS and self.against in (None, column)]
        return min(peers) / self.figures[OURS] if peers and OURS in self.figures else None

    @property
    def overlap(self) -> float | None:
        return min(self.overlaps.values(), default=None)

    @property
    def verdict(self) -> str:
        if self.overlap is not None and self.overlap < LEAST_OVERLAP:
            return "results differ"
        if self.at_most is not None and OURS in self.figures:
            return "yes" if self.figures[OURS] <= self.at_most else "no"
        if self.times is not None and self.ratio is not None:
            return "yes" if self.ratio >= self.times else "no"
        return ""
