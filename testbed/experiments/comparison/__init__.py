"""A comparison scores several runs, and tests each against a baseline."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from testbed.errors import UserError, notes, some_of
from testbed.experiments.comparison.contrast import contrast_runs
from testbed.experiments.comparison.result import Comparison
from testbed.experiments.comparison.seen_judgments import has_seen_judgments
from testbed.experiments.evaluation import Evaluator
from testbed.experiments.figures import Figures
from testbed.experiments.measures import averaged_measures
from testbed.formats.qrels import QrelsSource
from testbed.formats.run import Run
from testbed.formats.run_reader import RunSource
from testbed.inputs import is_path
from testbed.keywords import check_keywords, keywords_of
from testbed.machine.world import world

MEASURES = ("map", "P.10", "ndcg_cut.10")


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
    check_keywords(compare, options, keywords_of(Evaluator))
    if resamples < 1 or seed < 0:
        raise UserError("give 1 or more resamples, and a seed of 0 or more")
    named = _put_baseline_first(_name_runs(runs), baseline)
    names = [measure.name for measure in averaged_measures(measures or MEASURES)]

    residual_depth = options["residual"][1] if options.get("residual") else 0

    def score() -> tuple[dict[str, Figures], list[str]]:
        evaluator = Evaluator(qrels, [*names, "iprec_at_recall"], **options)
        figures, untested = {}, []
        for name, source in named.items():
            run = evaluator.load(source)
            figures[name] = evaluator(run, name)
            if has_seen_judgments(run.record, evaluator, residual_depth):
                untested.append(name)
        if untested:
            notes.warning(
                f"Not tested, as made with the judgments that score it: {some_of(untested)}. "
                "Score feedback on the residual collection, and train profiles on other documents."
            )
        return figures, untested

    figures, untested = world().on_root(score)
    contrasts = world().on_root(lambda: contrast_runs(figures, names, untested, resamples, seed))
    return Comparison(figures, contrasts, names, next(iter(named)), untested)


def _name_runs(runs: Any) -> dict[str, RunSource]:
    """A file goes by its name, or by its path if another file has that name. A Run goes by its tag."""
    if isinstance(runs, Run | str | os.PathLike):
        runs = [runs]
    if isinstance(runs, Mapping):
        return {str(name): run for name, run in runs.items()}
    listed = list(runs)
    paths = [os.fspath(run) if is_path(run) else getattr(run, "tag", "run") for run in listed]
    named: dict[str, RunSource] = {}
    seen: Counter[str] = Counter()
    for path, run in zip(paths, listed, strict=True):
        name = (
            path if any(other != path and Path(other).name == Path(path).name for other in paths) else Path(path).name
        )
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = run
    return named


def _put_baseline_first(runs: dict[str, RunSource], baseline: str | None) -> dict[str, RunSource]:
    if not runs:
        raise UserError("name at least one run to compare")
    if baseline is None:
        return runs
    for name, run in runs.items():
        if baseline == name or (is_path(run) and Path(baseline) == Path(run)):
            return {name: run} | runs
    raise UserError(f"the baseline {baseline!r} is not one of the runs; choose from {some_of(runs)}")
