"""Runs side by side, each tested against a baseline."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from testbed.errors import UserError, some_of
from testbed.experiments.comparison.result import Comparison, Contrast
from testbed.experiments.comparison.significance import holm, randomisation_test, t_test
from testbed.experiments.evaluation import Evaluator
from testbed.experiments.figures import Figures
from testbed.experiments.measures import averaged_measures
from testbed.formats.qrels import QrelsSource
from testbed.formats.run import Run
from testbed.formats.run_reader import RunSource
from testbed.machine.world import world

MEASURES = ("map", "P.10", "ndcg_cut.10")
_ROUNDING = 1e-12  # a smaller difference is a tie


def compare(
    qrels: QrelsSource,
    runs: Mapping[str, RunSource] | Iterable[RunSource],
    measures: str | Iterable[str] | None = None,
    *,
    baseline: str | None = None,
    resamples: int = 100_000,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Score runs, and test each against the baseline: by default the first. The options are `Evaluator`'s.

    >>> result = compare("qrels/news.txt", {"bm25": first, "phrases": second}, ["map", "P.10"])
    >>> result.contrasts["phrases", "map"].p_rand_holm
    >>> result.report("report.html")
    """
    if resamples < 1 or seed < 0:
        raise UserError("give 1 or more resamples, and a seed of 0 or more")
    named = _baseline_first(_named(runs), baseline)
    names = [measure.name for measure in averaged_measures(measures or MEASURES)]

    def score() -> dict[str, Figures]:
        evaluator = Evaluator(qrels, [*names, "iprec_at_recall"], **options)
        return {name: evaluator(run, name) for name, run in named.items()}

    figures = world().once(score)
    contrasts = world().once(lambda: _contrasts(figures, names, resamples, seed))
    return Comparison(figures, contrasts, names, next(iter(named)))


def _named(runs: Any) -> dict[str, RunSource]:
    """A file goes by its name, or by its path if another has that name; a Run by its tag."""
    if isinstance(runs, Run | str | os.PathLike):
        runs = [runs]
    if isinstance(runs, Mapping):
        return {str(name): run for name, run in runs.items()}
    listed = list(runs)
    paths = [os.fspath(run) if isinstance(run, str | os.PathLike) else getattr(run, "tag", "run") for run in listed]
    named: dict[str, RunSource] = {}
    seen: Counter[str] = Counter()
    for path, run in zip(paths, listed, strict=True):
        name = (
            path if any(other != path and Path(other).name == Path(path).name for other in paths) else Path(path).name
        )
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = run
    return named


def _baseline_first(runs: dict[str, RunSource], baseline: str | None) -> dict[str, RunSource]:
    if not runs:
        raise UserError("name at least one run to compare")
    if baseline is None:
        return runs
    for name, run in runs.items():
        if baseline == name or (isinstance(run, str | os.PathLike) and Path(baseline) == Path(run)):
            return {name: run} | runs
    raise UserError(f"the baseline {baseline!r} is not one of the runs; choose from {some_of(runs)}")


def _contrasts(
    figures: dict[str, Figures], measures: list[str], resamples: int, seed: int
) -> dict[tuple[str, str], Contrast]:
    baseline, *others = figures
    if not others:
        return {}

    def by_topic(run: str, measure: str) -> np.ndarray:
        return np.array(list(figures[run].per_topic[measure].values()), np.float64)

    pairs = [(run, measure) for measure in measures for run in others]
    differences = np.column_stack([by_topic(run, measure) - by_topic(baseline, measure) for run, measure in pairs])
    differences[np.abs(differences) < _ROUNDING] = 0
    columns = [differences.mean(axis=0), *((np.sign(differences) == sign).sum(axis=0) for sign in (1, 0, -1))]
    for p_values in (t_test(differences), randomisation_test(differences, resamples, seed)):
        columns += [p_values, np.concatenate([holm(family) for family in np.split(p_values, len(measures))])]
    return dict(zip(pairs, map(Contrast, *(column.tolist() for column in columns)), strict=True))
