"""Trying every point of a grid of parameters and settings."""

from collections.abc import Iterable
from typing import Any

from testbed.api.index import Index
from testbed.errors import UserError
from testbed.experiments.inputs import checked_settings
from testbed.experiments.measures import averaged_measures
from testbed.experiments.sweep.grid import GridSource, options_at, points_of, read_grid
from testbed.experiments.sweep.result import Sweep
from testbed.experiments.sweep.runner import Measurer
from testbed.formats.qrels import QrelsSource, read_qrels
from testbed.machine.world import world


def sweep(
    index: Any,
    topics: Any,
    qrels: QrelsSource,
    grid: GridSource,
    measures: str | Iterable[str] | None = None,
    *,
    folds: int | None = None,
    level: int = 1,
    best_grade: str | None = None,
    **settings: Any,
) -> Sweep:
    """Score each point of the grid on an index or its path. The other keywords are those of `Index.run`.

    >>> result = sweep(index, "topics/news.txt", "qrels/news.txt", {"k1": "0.6:2.0:0.2", "b": [0.3, 0.75]}, folds=5)
    >>> result.best, result.best_score, result.cross_validated
    """
    axes, asked = read_grid(grid), averaged_measures(measures or "map")
    points = [checked_settings(options_at(point, settings)) for point in points_of(axes)]
    decoding = {"encoding": points[0].encoding, "encoding_errors": points[0].encoding_errors}
    judged = world().once(lambda: dict(sorted(read_qrels(qrels, best_grade=best_grade, **decoding).items())))
    if folds is not None and not 2 <= folds <= len(judged):
        raise UserError(f"--folds must be from 2 up to the number of judged topics, which is {len(judged):,}")
    snapshot = (index if isinstance(index, Index) else Index(index)).snapshot
    values = Measurer(snapshot, topics, judged, asked, level).values(points)
    return Sweep(axes, [measure.name for measure in asked], list(judged), values, settings, folds)
