from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import notes
from testbed.pipeline.settings import SERIES


@click.command("scale")
@click.argument("indexes", nargs=-1, metavar="[INDEX]...")
@click.option("--out", required=True, metavar="FOLDER", help="For the tables and plots.")
@options.list_option(
    "--ranks", metavar="1,2,4", help="The rank counts to measure.  [default: 1,2,4... up to the cores]"
)
@click.option("-n", "most_ranks", type=click.IntRange(min=1), metavar="RANKS", help="Measure 1,2,4... up to this.")
@click.option("--source", "--sources", "sources", multiple=True, metavar="SOURCE", help="Also time building this.")
@click.option("--format", help="That of the sources.  [default: recognised from each file]")
@options.memory
@click.option("--synthetic", metavar="SIZE", help="Make up a collection, such as 500M or 2G, with its own topics.")
@click.option("--seed", type=click.IntRange(min=0), help="Of that collection.  [default: 0]")
@options.list_option(
    "--works",
    metavar="NAME,NAME",
    help="Of build, search, search+write, train, route, cluster, sweep and add.  "
    "[default: the first three, and with --qrels the first five]",
)
@click.option("--scaling", metavar="strong|weak", help="Measure only this.  [default: both]")
@click.option("--qrels", metavar="FILE", help="For train, route and sweep.  [default: made up from a plain run]")
@click.option("--method", metavar="NAME:KEY=VALUE", help="That of train.  [default: learned]")
@click.option("--cluster-count", type=int, metavar="K", help="For cluster.  [default: the root of the documents]")
@click.option("--passes", type=int, help="For cluster, at most.  [default: 10]")
@click.option("--grid", multiple=True, metavar="NAME=VALUES", help="For sweep.  [default: b=0.3,0.5,0.7,0.9]")
@click.option("--repeats", type=click.IntRange(min=1), help="Each time is the best of so many.  [default: 3]")
@click.option("--launcher", metavar="COMMAND", help="Such as 'srun -n {ranks}'.  [default: the one that -n uses]")
@click.option("--bandwidth", type=float, metavar="GB/S", help="A node's, for the projection.  [default: 10]")
@click.option("--latency", type=float, metavar="MICROSECONDS", help="A message's, likewise.  [default: 2]")
@options.topics
@setting_options(SERIES.settings - {"tag"})
def command(indexes: tuple[str, ...], out: str, most_ranks: int | None, **settings: Any) -> None:
    """Measure how the work speeds up with more ranks, and what it costs each. It starts the ranks itself."""
    from testbed.experiments.scaling.launching import doublings

    if most_ranks and settings["ranks"]:
        raise click.UsageError("give either --ranks or -n")
    if most_ranks:
        settings["ranks"] = doublings(most_ranks)
    print(testbed.scale(indexes, out=out, **settings_of(settings)))
    notes.info(f"Wrote the tables and plots to {out}.")
