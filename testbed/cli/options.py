"""Several commands share these options."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from testbed.errors import UserError
from testbed.machine.launcher import launch_command, python_command
from testbed.machine.membership import can_meet, launched_as, leave_job
from testbed.machine.standard_streams import hand_over_streams

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_RELAUNCHED = "TESTBED_RELAUNCHED"


def together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _relaunch(context: click.Context, option: click.Parameter, ranks: int | None) -> None:
    if ranks is None:
        return
    if ranks == 1 and (launched_as().by_srun or not can_meet()):
        leave_job()
    running = launched_as().size
    if not launched_as().is_size_known:
        from testbed.machine.world import world

        running = world().size
    if ranks == running:
        return
    if running > 1 or _RELAUNCHED in os.environ:
        raise UserError(f"-n {ranks} was given, but a launcher has started {running} ranks; use one or the other")
    command = [*launch_command(ranks), *python_command("-m", "testbed", *sys.argv[1:])]
    hand_over_streams()
    os.execve(command[0], command, os.environ | {_RELAUNCHED: "1"})


def _join_lists(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> str | None:
    return ",".join(lists) if lists else None


def list_option(name: str, metavar: str, help: str) -> Decorator:
    """Make an option that takes a list with commas. If it is repeated, the lists are joined."""
    return click.option(name, multiple=True, callback=_join_lists, metavar=metavar, help=help)


def output_file(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """Every option that names a file to write has this callback, so that a bad name is refused before the work."""
    from testbed.formats.outputs import Output

    if path is not None:
        Output(path).reserve()
    return path


def output_run(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """An option that names a run to write has this callback, which reserves the run's record too."""
    from testbed.formats.outputs.runs import RunOutput

    if path is not None:
        RunOutput(path).reserve()
    return path


def out_option(metavar: str, help: str, callback: Callable[..., str | None] = output_file) -> Decorator:
    """Make an --out whose value is None for standard output, which is the default and may be written as -."""

    def output_or_none(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        return None if path == "-" else callback(context, option, path)

    return click.option("--out", metavar=metavar, callback=output_or_none, help=f"{help}  [default: standard output]")


ranks = click.option(
    "-n",
    type=click.IntRange(min=1),
    metavar="N",
    callback=_relaunch,
    expose_value=False,
    help="Run on this many MPI processes.",
)

encoding = together(
    click.option("--encoding", default="utf-8", show_default=True, help="The encoding of the files read."),
    click.option(
        "--encoding-errors",
        type=click.Choice(["strict", "replace"]),
        default="strict",
        show_default=True,
        help="Stop at bytes that do not decode, or replace them.",
    ),
)

table = together(
    click.option(
        "--delimiter",
        metavar="NAME",
        help="What separates a table's cells: tab, comma, semicolon, bar, colon, space or a character.",
    ),
    click.option(
        "--quoting",
        type=click.Choice(["csv", "none"]),
        help="Whether a table's cells are quoted as in CSV, or its quotation marks are text.",
    ),
)

memory = click.option("--memory", metavar="SIZE", help="The most memory that each process may use.  [default: 1G]")

reading = together(
    click.option(
        "--format",
        metavar="NAME",
        help="trec, smart, jsonl, vectors, ciff, tsv, csv, parquet, warc, xml, html or text.  [default: detected]",
    ),
    click.option("--docno", metavar="KEY", help="The key, column or tag that holds the docno.  [default: detected]"),
    table,
    encoding,
    click.option(
        "--duplicates",
        type=click.Choice(["error", "first", "last"]),
        help="Which document to keep when a docno is repeated.  [default: error]",
    ),
    memory,
)

analysis = together(
    click.option("--case", type=click.Choice(["fold", "keep"]), help="Fold or keep case.  [default: the index's]"),
    click.option("--stem", metavar="NAME", help="The stemmer, or none.  [default: the index's]"),
)

topics = click.option("--topics", metavar="FILE", help="The topics: a file, or irds:NAME.")

out = out_option("FILE", "The file to write.")
run_out = out_option("RUN", "The run file. Its record, RUN.json, is written beside it.", output_run)
indexes = click.argument("indexes", nargs=-1, required=True, metavar="INDEX...")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Keep only the options that the user typed, so that each default is stated once, in the Python API."""
    return {name: value for name, value in options.items() if value is not None}
