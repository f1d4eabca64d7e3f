import sys
from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.display import note_run


@click.command("fuse")
@click.argument("runs", nargs=-1, required=True, metavar="RUN RUN...")
@click.option("--method", metavar="NAME", help="rrf:k=60, combsum, combmnz or file.py:function.  [default: rrf]")
@options.list_option("--weights", "W,W...", "A weight for each run.  [default: all 1]")
@click.option(
    "--norm", metavar="NAME", help="Normalise scores by min-max, z-score, sum, max, rank or none.  [default: min-max]"
)
@click.option("-k", type=click.IntRange(min=1), help="How many results each topic gets.  [default: all]")
@click.option("--tag", metavar="NAME", help="The run's sixth column.  [default: testbed]")
@options.run_out
@options.encoding
@options.ranks
def command(runs: tuple[str, ...], out: str | None, **settings: Any) -> None:
    """Fuse runs into one, by their ranks or by their normalised scores."""
    run = testbed.fuse(runs, **options.given(settings))
    if out is None:
        sys.stdout.buffer.writelines(run.lines())
    else:
        run.write(out)
        note_run(out, len(run), len(run.scores))
