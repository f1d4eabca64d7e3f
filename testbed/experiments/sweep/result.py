"""What a sweep finds."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from testbed.experiments.drawing import image_format
from testbed.experiments.sweep.grid import Point, options_at, points_of
from testbed.experiments.table_formats import format_of
from testbed.experiments.tables import Cell, Number, Table, figure, printable
from testbed.formats.files import PathLike
from testbed.formats.outputs import Output

if TYPE_CHECKING:
    import pandas


class Fold(NamedTuple):
    topics: list[str]
    point: Point  # the best on all the other topics
    score: float  # of that point, on these


def spelt(value: Any) -> str:
    """As on the command line."""
    return str(value).lower() if value is None or isinstance(value, bool) else getattr(value, "__name__", str(value))


def _described(point: Point) -> str:
    return printable(" ".join(f"{name}={spelt(value)}" for name, value in point.items()))


def _cell(value: Any) -> Cell:
    return Number(value, spelt(value)) if type(value) in (int, float) else spelt(value)


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the last axis, and added one by one as in `evaluate`."""
    return np.cumsum(values, axis=-1)[..., -1] / values.shape[-1]


@dataclass(repr=False)
class Sweep:
    """The first measure chooses the best point. Of points that tie, the earliest wins."""

    grid: dict[str, list[Any]]
    measures: list[str]
    topics: list[str]
    values: np.ndarray  # by measure, point and topic
    options: dict[str, Any]  # the settings that were not swept
    fold_count: int | None

    @cached_property
    def points(self) -> list[Point]:
        return points_of(self.grid)

    @cached_property
    def scores(self) -> np.ndarray:
        """The first measure's mean at each point."""
        return _mean(self.values[0])

    @property
    def best(self) -> Point:
        return self.points[self.scores.argmax()]

    @property
    def best_score(self) -> float:
        return float(self.scores.max())

    @property
    def best_settings(self) -> dict[str, Any]:
        """For `index.run(topics, **best_settings)`."""
        return options_at(self.best, self.options)

    @cached_property
    def folds(self) -> list[Fold]:
        """Topics are dealt to the folds in turn, in the order of their ids."""
        count, values = self.fold_count or 0, self.values[0]
        order = sorted(range(len(self.topics)), key=lambda at: (len(self.topics[at]), self.topics[at]))
        folds = []
        for held_out in (order[number::count] for number in range(count)):
            chosen = _mean(np.delete(values, held_out, axis=1)).argmax()
            score = float(_mean(values[chosen, held_out]))
            folds.append(Fold([self.topics[at] for at in held_out], self.points[chosen], score))
        return folds

    @property
    def cross_validated(self) -> float | None:
        """The mean over topics, each scored at the point that was chosen without it."""
        return sum(fold.score * len(fold.topics) for fold in self.folds) / len(self.topics) if self.folds else None

    def verdict(self) -> str:
        measure = self.measures[0]
        lines = [f"best: {_described(self.best)}  {measure} {self.best_score:.4f}"]
        for number, fold in enumerate(self.folds, 1):
            lines.append(f"fold {number}: {_described(fold.point)}  held-out {measure} {fold.score:.4f}")
        if self.folds:
            lines.append(f"cross-validated {measure} ({len(self.folds)} folds): {self.cross_validated:.4f}")
        return "\n".join(lines)

    def table(self, format: str = "text") -> str:
        """A row for each point, as "text", "csv", "latex" or "markdown"."""
        rows = [
            [*map(_cell, point.values()), *map(figure, means)]
            for point, means in zip(self.points, _mean(self.values).T.tolist(), strict=True)
        ]
        return getattr(Table([*self.grid, *self.measures], rows), format_of(None, format))()

    def __repr__(self) -> str:
        return f"{self.table()}\n\n{self.verdict()}"

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.points).assign(**dict(zip(self.measures, _mean(self.values), strict=True)))

    def write(self, path: PathLike, format: str | None = None) -> None:
        """The table; by default in the format that the name ends in: .csv, .tex, .md, or else text."""
        Output(path).write(lambda: self.table(format_of(path, format)))

    def plot(self, path: PathLike) -> None:
        """A curve over one name, or a heat map over two, as .png, .svg or .pdf."""
        from testbed.experiments.sweep.plots import image

        Output(path).write(lambda: image(self, image_format(path)))
