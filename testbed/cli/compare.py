from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.evaluation_options import judging, table
from testbed.errors import notes


@click.command("compare")
@click.argument("qrels")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="MEASURE",
    help="A measure. May be repeated.  [default: map, P.10, ndcg_cut.10]",
)
@click.option("--baseline", metavar="RUN", help="The run that the others are tested against.  [default: the first]")
@click.option(
    "--report", metavar="FILE.html", callback=options.output_file, help="Also write one page with the tables and plots."
)
@table
@click.option(
    "--resamples", type=click.IntRange(1, 10**8), help="Samples for the randomisation test.  [default: 100000]"
)
@click.option("--seed", type=click.IntRange(min=0), help="The seed of the randomisation test.  [default: 0]")
@judging
@options.encoding
@options.ranks
def command(
    qrels: str, runs: tuple[str, ...], report: str | None, out: str | None, format: str | None, **settings: Any
) -> None:
    """Compare runs with a baseline, by paired significance tests."""
    from testbed.experiments.table_formats import PAGE_SUFFIXES
    from testbed.formats.outputs.suffixes import check_suffix

    check_suffix(report or "", PAGE_SUFFIXES)  # A wrong name is refused before the work.
    comparison = testbed.compare(qrels, runs, **options.given(settings))
    if report:
        comparison.report(report)
        notes.info(f"Wrote the report to {report}.")
    if out is None:
        click.echo(comparison.table(format or "text"))
    else:
        comparison.write(out, format)
