from pathlib import Path
from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.display import note_run
from testbed.cli.evaluation_options import table_format


def _variables(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.BadParameter("write NAME=VALUE, as in test=/data/disk3")
        values.setdefault(name, []).append(value)
    return {name: listed if len(listed) > 1 else listed[0] for name, listed in values.items()}


@click.command("experiment")
@click.argument("file", metavar="FILE.toml|RUN.json")
@click.option(
    "--out", metavar="FOLDER|RUN", help="Where the results go.  [default: runs/FILE, or standard output for RUN.json]"
)
@click.option(
    "--set",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_variables,
    help="Replace one of the file's [variables]. Repeat a name to make a list.",
)
@table_format
@click.option("--force", is_flag=True, help="Make every run again, or repeat a RUN.json whose inputs have changed.")
@click.option("--allow-code", is_flag=True, help="Let a RUN.json run the file.py:function that it names.")
@options.encoding
@options.ranks
def command(file: str, out: str | None, format: str | None, **settings: Any) -> None:
    """Make the runs of an experiment and compare them, or repeat a run from its record."""
    from testbed.experiments.experiment.replay import is_record_name, replay

    out = None if out == "-" else out
    if is_record_name(file, settings["variables"]):
        note_run(out, *replay(Path(file), out, settings["allow_code"], settings["force"]).write())
    else:
        result = testbed.experiment(file, out=out, **settings)
        click.echo(result.table(format) if format not in (None, "text") else f"{result.title}\n\n{result}\n")
