"""testbed sweep"""

from typing import Any

import click

import testbed
from testbed.cli import options, retrieval_options
from testbed.cli.eval import grading, table
from testbed.errors import notes


@click.command("sweep")
@options.indexes
@retrieval_options.topics
@click.option("--qrels", required=True, metavar="FILE", help="The relevance judgments.")
@click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="A parameter or setting, with FIRST:LAST:STEP or a list: k1=0.6:2.0:0.2, stem=english,none. May be repeated.",
)
@click.option(
    "-m", "--measure", "measures", multiple=True, metavar="MEASURE", help="The first one chooses.  [default: map]"
)
@click.option("--folds", type=click.IntRange(min=2), help="Also give a score cross-validated over the topics.")
@click.option(
    "--run", metavar="RUN", callback=options.output_run, help="Write the cross-validated run, by default with 5 folds."
)
@click.option("--tag", metavar="NAME", help="That run's sixth column.  [default: testbed]")
@click.option(
    "--plot",
    metavar="FILE.png",
    callback=options.output_file,
    help="Draw a curve or a heat map, as .png, .svg or .pdf.",
)
@table
@click.option("-k", type=click.IntRange(min=1), help="Results for each topic.  [default: 1000; with --rerank, all]")
@click.option("--syntax", is_flag=True, default=None, help="Read the topics in the query language.")
@grading
@retrieval_options.retrieval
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
    sweep = testbed.sweep(indexes, topics, **retrieval_options.settings_of(settings))
    if plot:
        sweep.plot(plot)
    if out not in (None, "-"):
        sweep.write(out, format)
        click.echo(sweep.verdict())
    elif format in (None, "text"):
        click.echo(sweep)
    else:
        click.echo(sweep.table(format))
        notes.info(sweep.verdict())
