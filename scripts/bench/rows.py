"""A row of a table, and its ratio. In every figure, less is better."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from scripts.bench.engines import OURS

LEAST_OVERLAP = 0.5  # A broken adapter is far below this.


@dataclass
class Row:
    work: str
    figures: dict[str, float] = field(default_factory=dict)  # by column
    against: str | None = None  # the peer of the ratio, if not the best
    baseline: str | None = None  # a column of our own, which takes the peers' place
    variants: dict[str, str] = field(default_factory=dict)  # by column: which of its algorithms was fastest
    overlaps: dict[str, float] = field(default_factory=dict)  # by column: its agreement with the first

    @property
    def peer(self) -> str | None:
        """The column that ours is set against. A peer that was named but not run is replaced by no other."""
        if self.baseline or OURS not in self.figures:
            return None
        peers = [column for column in self.figures if column != OURS and self.against in (None, column)]
        return min(peers, key=self.figures.__getitem__, default=None)

    @property
    def lead(self) -> float | None:
        """The peer's figure over ours."""
        return self.figures[self.peer] / self.figures[OURS] if self.peer else None

    @property
    def cost(self) -> float | None:
        """Our figure over the baseline's."""
        return self.figures[OURS] / self.figures[self.baseline] if self.baseline else None

    @property
    def disagreeing(self) -> list[str]:
        """The columns whose results are too unlike ours for their time to mean much."""
        return [column for column, overlap in self.overlaps.items() if overlap < LEAST_OVERLAP]

    def extract(self, ours: str, others: Iterable[str], **changes: str | None) -> Self:
        """Return the row for one of several columns of ours that were timed together, beside those others."""
        figures = {OURS: self.figures[ours]} | {column: self.figures[column] for column in others}
        return replace(self, figures=figures, **changes)
