"""A sweep finds the best point of its grid, and the best for each fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from testbed.api.index import Index
from testbed.experiments.sweep.fold_runs import FoldSettings, run_folds
from testbed.experiments.sweep.folds import deal_folds
from testbed.experiments.sweep.grid import GridPoint, points_of, spell
from testbed.experiments.sweep.plots import draw_scores
from testbed.experiments.sweep.points import options_at
from testbed.experiments.table_formats import Tabulated, format_of
from testbed.formats.folds import TopicFolds
from testbed.formats.run import Run
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords
from testbed.printing import printable
from testbed.tabulation import Cell, Number, Table, figure

if TYPE_CHECKING:
    import pandas

    from testbed.experiments.plot import Plot

_MOST_SHOWN = 20


class Fold(NamedTuple):
    topics: list[str]
    point: GridPoint  # This point is the best on all the other topics.
    score: float  # This is its mean on the fold's own topics.


def _describe(point: GridPoint) -> str:
    return printable(" ".join(f"{name}={spell(value)}" for name, value in point.items()))


def _cell(value: Any) -> Cell:
    return Number(value, spell(value)) if type(value) in (int, float) else spell(value)


def _mean(values: np.ndarray) -> np.ndarray:
    """Average over the last axis, adding the values one by one as `evaluate` does."""
    return np.cumsum(values, axis=-1)[..., -1] / values.shape[-1]


@checks_keywords
@dataclass(repr=False)
class Sweep(Tabulated):
    """The first measure chooses the best point. Of points that tie, the earliest wins."""

    grid: dict[str, list[Any]]
    measures: list[str]
    topics: list[str]
    values: np.ndarray  # The axes are measure, point and topic.
    options: dict[str, Any]  # These settings were not swept.
    division: TopicFolds  # Each fold has its topics here. It is empty if no folds were asked for.
    index: Index
    source: Any  # These are the topics, as they were given.
    description: dict[str, Any]  # This tells a run's record how its settings were chosen.

    @cached_property
    def points(self) -> list[GridPoint]:
        return points_of(self.grid)

    @cached_property
    def scores(self) -> np.ndarray:
        """Return the first measure's mean at each point."""
        return _mean(self.values[0])

    @property
    def best(self) -> GridPoint:
        return self.points[self.scores.argmax()]

    @property
    def best_score(self) -> float:
        return float(self.scores.max())

    @property
    def best_settings(self) -> dict[str, Any]:
        """Return the keywords with which `Index.run` searches other topics at the best point."""
        return options_at(self.best, self.options)

    @cached_property
    def folds(self) -> list[Fold]:
        return self._cross_validate(self.division)

    def _cross_validate(self, division: TopicFolds) -> list[Fold]:
        values, places, folds = self.values[0], {topic: at for at, topic in enumerate(self.topics)}, []
        for topics in division.values():
            held_out = [places[topic] for topic in topics]
            chosen = _mean(np.delete(values, held_out, axis=1)).argmax()
            folds.append(Fold(topics, self.points[chosen], float(_mean(values[chosen, held_out]))))
        return folds

    @property
    def cross_validated(self) -> float | None:
        """Return the mean over topics, each scored at the point that was chosen without it."""
        return sum(fold.score * len(fold.topics) for fold in self.folds) / len(self.topics) if self.folds else None

    def run(self) -> Run:
        """Return the cross-validated run: each judged topic is searched at the point that was chosen without it."""
        return self.run_on(self.index, self.source, {topic: topic for topic in self.topics})

    def run_on(self, index: Index, topics: Any, shared: Mapping[str, str]) -> Run:
        """Search at the best point, but hold out the `shared` topics, which are mapped to their ids in this sweep."""
        if shared:
            folds = []
            for fold in self.folds or self._cross_validate(deal_folds(self.topics)):
                members = set(fold.topics)
                held_out = [topic for topic, swept in shared.items() if swept in members]
                folds.append(FoldSettings(held_out, options_at(fold.point, self.options)))
            run = run_folds(index, topics, [*folds, FoldSettings(None, self.best_settings)])
        else:
            run = index.run(topics, **self.best_settings)
        run.record["tuning"] = self.description
        return run

    def verdict(self) -> str:
        measure = self.measures[0]
        lines = [f"best: {_describe(self.best)}  {measure} {self.best_score:.4f}"]
        for name, fold in zip(self.division, self.folds, strict=True):
            lines.append(f"fold {printable(name)}: {_describe(fold.point)}  held-out {measure} {fold.score:.4f}")
        if self.folds:
            lines.append(f"cross-validated {measure} ({len(self.folds)} folds): {self.cross_validated:.4f}")
        return "\n".join(lines)

    def details(self) -> Table:
        rows = [
            [*map(_cell, point.values()), *map(figure, means)]
            for point, means in zip(self.points, _mean(self.values).T.tolist(), strict=True)
        ]
        return Table([*self.grid, *self.measures], rows)

    def table(self, format: str = "text") -> str:
        """Return a row for each point, as "text", "csv", "latex" or "markdown"."""
        return getattr(self.details(), format_of(None, format))()

    def __repr__(self) -> str:
        return f"{self.table()}\n\n{self.verdict()}"

    def _repr_html_(self) -> str:
        """Show the best points, from the best down."""
        table, best = self.details(), np.argsort(-self.scores, kind="stable")[:_MOST_SHOWN]
        heading = f"These are the best {len(best):,} of {len(self.points):,} points.\n" * (len(best) < len(self.points))
        return table._replace(rows=[table.rows[point] for point in best]).notebook(heading + self.verdict())

    def to_frame(self) -> "pandas.DataFrame":
        """Return a row for each point. Unlike a table's cells, the grid's values keep their types."""
        import pandas

        return pandas.DataFrame(self.points).assign(**dict(zip(self.measures, _mean(self.values), strict=True)))

    def plot(self, path: PathLike | None = None) -> "Plot | None":
        """Draw a curve over one name, or a heat map over two, in a .png, .svg or .pdf, or else return the figure."""
        return draw_scores(self.grid, self.scores, self.measures[0]).show_or_write(path)
