from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.evaluation_options import grading, table
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import notes
from testbed.pipeline.settings import SERIES


@click.command("sweep")
@options.indexes
@options.topics
@click.option("--qrels", required=True, metavar="FILE", help="The relevance judgments.")
@click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="What to vary, as in k1=0.6:2.0:0.2 (first:last:step) or stem=english,none. May be repeated.",
)
@click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="MEASURE",
    help="A measure. The first one given chooses the best point.  [default: map]",
)
@click.option("--folds", metavar="N|FILE", help="Cross-validate over N folds of the topics, or over those of a file.")
@click.option(
    "--run",
    metavar="RUN",
    callback=options.output_run,
    help="Write the cross-validated run. It has 5 folds unless you give --folds.",
)
@click.option(
    "--plot",
    metavar="FILE.png",
    callback=options.output_file,
    help="Draw a curve or a heat map, as .png, .svg or .pdf.",
)
@table
@grading
@setting_options(SERIES.settings, tag="The sixth column of --run.  [default: testbed]")
@options.ranks
def command(
    indexes: tuple[str, ...], topics: str | None, plot: str | None, out: str | None, format: str | None, **settings: Any
) -> None:
    """Score every point of a grid of parameters or settings, and name the best."""
    from testbed.experiments.drawing import image_format

    if topics is None:
        raise click.UsageError("Missing option '--topics'.")
    if settings["run"] == "-":
        raise click.UsageError("--run needs a file, as the table goes to standard output.")
    if plot:
        image_format(plot)  # A wrong name is refused before the work.
    sweep = testbed.sweep(indexes, topics, **settings_of(settings))
    if settings["run"]:
        notes.info(f"Wrote the cross-validated run to {settings['run']}.")
    if plot:
        sweep.plot(plot)
        notes.info(f"Wrote the plot to {plot}.")
    if out is not None:
        sweep.write(out, format)
        notes.info(f"Wrote the table to {out}.")
        click.echo(sweep.verdict())
    elif format in (None, "text"):
        click.echo(sweep)
    else:
        click.echo(sweep.table(format))
        notes.info(sweep.verdict())
