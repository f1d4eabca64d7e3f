"""An experiment turns indexes, topics, qrels and named variants into runs, tables and a report."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from testbed.api.ranks import call_on, new_team
from testbed.errors import UserError, locate_errors, notes
from testbed.experiments.comparison import compare
from testbed.experiments.comparison.collections import Comparisons
from testbed.experiments.comparison.report import page
from testbed.experiments.comparison.result import Comparison
from testbed.experiments.experiment.indexes import make_index
from testbed.experiments.experiment.plan import ExperimentPlan, file_name, read_plan
from testbed.experiments.experiment.plan_file import read_plan_file
from testbed.experiments.experiment.receipts import library_versions, variant_sources
from testbed.experiments.experiment.replay import is_record_name, replay
from testbed.experiments.experiment.runner import Runner
from testbed.experiments.measures import check_direction, parse_measures
from testbed.experiments.older_outputs import older_experiment_files
from testbed.experiments.table_formats import Tabulated, format_of
from testbed.formats.datasets import is_dataset
from testbed.formats.files import Decoding
from testbed.formats.outputs.folder import OutputFolder
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.qrels import load_qrels
from testbed.formats.run import Run
from testbed.inputs import PathLike, job
from testbed.keywords import checks_keywords
from testbed.machine.world import world

_TABLES = ("table.txt", "table.csv", "table.tex", "table.md")
_REPORT = "report.html"


@checks_keywords
@job()
def experiment(
    file: PathLike,
    *,
    out: PathLike | None = None,
    variables: Mapping[str, Any] | None = None,
    force: bool = False,
    allow_code: bool = False,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
    ranks: int | None = None,
) -> Comparison | Comparisons | Run:
    """Carry out a TOML file's experiment in the folder `out`, or repeat a RUN.json's run in the file `out`.

    `variables` replace those of the TOML file. `force` makes finished runs again, or repeats a RUN.json although its
    inputs have changed. `allow_code` lets a RUN.json start a `file.py:function`, as a TOML file always may.
    With `ranks`, that many processes share the work.

    Every call reads an index's sources to see whether they have changed. To skip that, name the index by `path` alone.
    In a variant, `false` takes a shared setting away, and `index` or `topics` replaces the file's. `tune` takes `grid`,
    `index`, `topics`, `qrels`, `measure` and `folds`, and `train` takes `index`, `topics`, `qrels`, `method` and
    `optimise`.

    >>> testbed.experiment("experiments/demo.toml").figures["phrases"]["map"]
    """
    if ranks is not None:
        work = partial(experiment, file, out=out, variables=variables, force=force, allow_code=allow_code)
        with new_team(ranks) as team:
            return call_on(team, partial(work, encoding=encoding, encoding_errors=encoding_errors))
    path = Path(file)
    if is_record_name(path, variables):
        return replay(path, out, allow_code, force).collect()
    top, collections = world().on_root(
        lambda: read_plan_file(path, variables or {}, Decoding(encoding, encoding_errors))
    )
    with locate_errors(path):
        if collections:
            whole = Path(out or str(top.get("out", f"runs/{path.stem}")))
            return _carry_out_on_each(collections, str(top.get("title", path.stem)), whole, force)
        return _carry_out(_check_plan(read_plan(top, path.stem, Path(out) if out else None)), force)


def _carry_out_on_each(collections: dict[str, dict[str, Any]], title: str, out: Path, force: bool) -> Comparisons:
    """Each collection has a folder of its own. All are checked before the first is run."""
    plans: dict[str, ExperimentPlan] = {}
    results, folder = {}, OutputFolder(out, older_experiment_files)
    world().on_root(lambda: folder.check(_TABLES))
    for name, tables in collections.items():
        with locate_errors(f"collection {name!r}"):
            plan = _check_plan(read_plan(tables, title, out / file_name(name)))
            if any(str(plan.out).casefold() == str(other.out).casefold() for other in plans.values()):
                raise UserError("its folder would have the same name as another collection's; rename one")
            if any(other.indexes.get(at, own) != own for other in plans.values() for at, own in plan.indexes.items()):
                raise UserError("another collection builds a different index at the same path; give each its own")
            plans[name] = plan._replace(title=f"{title}: {name}") if plan.title == title else plan
    for name, plan in plans.items():
        with locate_errors(f"collection {name!r}"):
            results[name] = _carry_out(plan, force)
    comparisons = Comparisons(title, results)
    _write_tables(comparisons, folder)
    notes.info(f"The tables over all the collections are in {out}.")
    return comparisons


def _write_tables(result: Tabulated, folder: OutputFolder) -> None:
    for name in _TABLES:
        folder.write(name, partial(result.table, format_of(name, None)))


def _check_plan(plan: ExperimentPlan) -> ExperimentPlan:
    world().on_root(lambda: _check_files(plan, OutputFolder(plan.out, older_experiment_files)))
    return plan


def _check_files(plan: ExperimentPlan, folder: OutputFolder) -> None:
    if not (is_dataset(plan.qrels) or Path(plan.qrels).is_file()):
        raise UserError(f"there is no qrels file {plan.qrels}; paths start from the current folder, {Path.cwd()}")
    _check_grades(plan)
    _check_order(plan)
    folder.check([*_TABLES, _REPORT])
    folder.check([variant.profiles_name for variant in plan.variants if variant.train], "profiles")
    for variant in plan.variants:
        RunOutput(plan.out / variant.run_name, named=False).check()


def _check_grades(plan: ExperimentPlan) -> None:
    """Ask which grade is best before the indexes and runs are made, rather than after."""
    options = plan.comparing
    qrels = load_qrels(plan.qrels, Decoding.of(options), options.get("best_grade"))
    check_direction(qrels, parse_measures(options["measures"]), options.get("level", 1))


def _check_order(plan: ExperimentPlan) -> None:
    """A variant that read what a later one writes would be given the file that the previous experiment left."""
    writers: dict[str, str] = {}
    for variant in reversed(plan.variants):
        writers |= {os.path.realpath(plan.out / name): variant.name for name in variant.output_names}
        with locate_errors(f"variant {variant.name!r}"):
            for source, _ in variant_sources(variant):
                if (writer := writers.get(os.path.realpath(source))) == variant.name:
                    raise UserError(f"{source} is both its input and its output; rename the variant or move the file")
                if writer is not None:
                    raise UserError(f"its input {source} is written by {writer!r}; put this variant after that one")


def _carry_out(plan: ExperimentPlan, force: bool) -> Comparison:
    libraries, folder = world().on_root(library_versions), OutputFolder(plan.out, older_experiment_files)
    for path, building in plan.indexes.items():
        with locate_errors(f"index {path}"):
            make_index(Path(path), building, plan.out, libraries)
    runner, runs = Runner(plan.variants, folder, force, libraries), {}
    for variant in plan.variants:
        with locate_errors(f"variant {variant.name!r}"):
            runs[variant.name] = runner.run(variant)
    comparison = compare(plan.qrels, runs, **plan.comparing)
    comparison.title, comparison.published, comparison.reused = plan.title, plan.published, runner.reused
    _write_tables(comparison, folder)
    folder.write(_REPORT, partial(page, comparison))
    counts = f"{len(runs) - len(runner.reused)} made, {len(runner.reused)} reused"
    notes.info(f"Runs: {counts}. They are in {plan.out}, with the tables and {_REPORT}.")
    return comparison
