"""An experiment: indexes, topics, qrels and named variants in; runs, tables and a report out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from testbed.errors import UserError, notes
from testbed.experiments.comparison import compare
from testbed.experiments.comparison.result import Comparison
from testbed.experiments.experiment.plan import Plan, placed, plan_from, run_path
from testbed.experiments.experiment.plan_file import read_plan_file
from testbed.experiments.experiment.replay import repeat
from testbed.experiments.experiment.runner import Runner, make_index
from testbed.experiments.inputs import files_named
from testbed.formats.datasets import is_dataset
from testbed.formats.files import Decoding, PathLike
from testbed.formats.overwriting import check_not_input
from testbed.formats.run import Run
from testbed.machine.world import world

_TABLES = ("table.txt", "table.csv", "table.tex", "table.md")
_REPORT = "report.html"


def experiment(
    file: PathLike,
    *,
    out: PathLike | None = None,
    variables: Mapping[str, Any] | None = None,
    force: bool = False,
    allow_code: bool = False,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
) -> Comparison | Run:
    """Carry out a TOML file's experiment in the folder `out`, or repeat a RUN.json's run in the file `out`.

    `variables` replace those of the TOML file, and `force` makes finished runs again. `allow_code` lets a RUN.json
    start the `file.py:function` that it names; a TOML file always may.

    >>> testbed.experiment("experiments/demo.toml").figures["phrases"]["map"]
    """
    path = Path(file)
    if path.suffix.lower() == ".json":
        if variables:
            raise UserError(f"{path} is a run's record, which has no variables to --set")
        return repeat(path, out, allow_code)
    tables = world().once(lambda: read_plan_file(path, variables or {}, Decoding(encoding, encoding_errors)))
    with placed(path):
        plan = plan_from(tables, path.stem, Path(out) if out else None)
        world().once(lambda: _check_files(plan, path))
        return _carry_out(plan, force)


def _check_files(plan: Plan, path: Path) -> None:
    if not (is_dataset(plan.qrels) or Path(plan.qrels).is_file()):
        raise UserError(f"there is no qrels file {plan.qrels}; paths start from the current folder, {Path.cwd()}")
    check_not_input([plan.out / name for name in (*_TABLES, _REPORT)], files_named(path, plan))
    runs = [run_path(plan.out, variant.file_name) for variant in plan.variants]
    check_not_input(runs, files_named(plan.qrels, plan.indexes, [variant.topics for variant in plan.variants]))


def _carry_out(plan: Plan, force: bool) -> Comparison:
    for path, building in plan.indexes.items():
        with placed(f"index {path}"):
            make_index(Path(path), building)
    runner, runs = Runner(plan.out, force), {}
    for variant in plan.variants:
        with placed(f"variant {variant.name!r}"):
            runs[variant.name] = runner.run(variant)
    comparison = compare(plan.qrels, runs, **plan.comparing)
    comparison.title, comparison.published, comparison.reused = plan.title, plan.published, runner.reused
    for name in _TABLES:
        comparison.write(plan.out / name)
    comparison.report(plan.out / _REPORT)
    counts = f"{len(runs) - len(runner.reused)} made, {len(runner.reused)} reused"
    notes.info(f"Runs: {counts}. They are in {plan.out}, with the tables and {_REPORT}.")
    return comparison
