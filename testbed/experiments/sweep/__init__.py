"""A sweep tries every point of a grid of parameters and settings."""

import os
from pathlib import Path
from typing import Any

from testbed.api.index import Index
from testbed.api.ranks import on_ranks
from testbed.errors import UserError
from testbed.experiments.measures import MeasureNames, averaged_measures
from testbed.experiments.sweep.folds import deal_folds, make_folds
from testbed.experiments.sweep.grid import GridSource, points_of, read_grid
from testbed.experiments.sweep.points import options_at_each
from testbed.experiments.sweep.result import Sweep
from testbed.experiments.sweep.runner import GridRunner
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.qrels import QrelsSource, load_qrels
from testbed.inputs import PathLike, is_path, job, note_input
from testbed.machine.world import world
from testbed.pipeline.named_inputs import code_files, data_files
from testbed.pipeline.option import settle_value
from testbed.pipeline.settings import SERIES, build_pipeline, check_setting_keywords


@on_ranks
@job()
def sweep(
    index: Any,
    topics: Any,
    qrels: QrelsSource,
    grid: GridSource,
    measures: MeasureNames = None,
    *,
    folds: Any = None,
    run: PathLike | None = None,
    level: int = 1,
    best_grade: str | None = None,
    **settings: Any,
) -> Sweep:
    """Score each point of the grid on an index or its path. The other keywords are those of `Index.run`.

    `folds` is a number of folds, or the folds themselves: a file, {topic: fold}, {fold: topics} or lists of topics.
    `run` names a file for the cross-validated run, which has five folds by default.

    A bare name in the grid is the model's parameter if it has one. Otherwise it belongs to your own stage or function,
    or else to the feedback or the rescoring. `retrieve2.k1` is that of the second such stage in a list. The earliest
    point wins a tie. A sweep is quickest over a monotone model's parameters, with no positional option or prior, and
    with measures such as map, P, recall and ndcg, which are computed on arrays.

    >>> result = sweep(index, "topics/news.txt", "qrels/news.txt", {"k1": "0.6:2.0:0.2", "b": [0.3, 0.75]}, folds=5)
    >>> result.best, result.best_score, result.cross_validated
    """
    check_setting_keywords(sweep, settings)
    if run is not None:
        RunOutput(run).check()
        if is_path(topics) and Path(topics).is_fifo():
            raise UserError(f"--run reads the topics again for each fold, but {topics} is a pipe; save them to a file")
    axes, asked = read_grid(grid), averaged_measures(measures or "map")
    settings = {name: settle_value(value) for name, value in settings.items()}
    index, points = index if isinstance(index, Index) else Index(index), []
    for keywords in options_at_each(points_of(axes), settings):
        points.append(build_pipeline(keywords, SERIES, topics, index.snapshot.shard.has_positions))
        for file in (*code_files(keywords), *data_files(keywords)):
            note_input(file)  # If a late point's file is an output, that is refused before the first point.
    decoding = points[0].options.decoding
    judged = world().on_root(lambda: dict(sorted(load_qrels(qrels, decoding, best_grade).items())))
    if folds is None:
        division = {} if run is None else deal_folds(judged)
    else:
        division = world().on_root(lambda: make_folds(folds, judged, decoding))
    values = GridRunner(index.snapshot, topics, judged, asked, level).values(points)
    names = [measure.name for measure in asked]
    files = {"topics": topics, "qrels": qrels}
    description = {
        "index": list(map(str, index.paths)),
        **{key: os.fspath(file) if is_path(file) else None for key, file in files.items()},
        **{"grid": axes, "measure": names[0], "level": level},
    }
    result = Sweep(axes, names, list(judged), values, settings, division, index, topics, description)
    if run is not None:
        result.run().write(run)
    return result
