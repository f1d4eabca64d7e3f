from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import notes
from testbed.pipeline.settings import SERIES


@click.command("scale")
@click.argument("indexes", nargs=-1, metavar="[INDEX]...")
@click.option("--out", required=True, metavar="FOLDER", help="The folder for the tables and plots.")
@options.list_option(
    "--ranks", metavar="1,2,4", help="The numbers of processes to measure.  [default: 1,2,4... up to the cores]"
)
@click.option("-n", "most_ranks", type=click.IntRange(min=1), metavar="N", help="Measure 1,2,4... up to N processes.")
@click.option(
    "--source",
    "--sources",
    "sources",
    multiple=True,
    metavar="SOURCE",
    help="Documents to build and route. May be repeated.",
)
@click.option("--format", metavar="NAME", help="The format of the sources.  [default: detected]")
@options.memory
@click.option("--synthetic", metavar="SIZE", help="Generate a collection of this size, such as 2G, with topics.")
@click.option("--seed", type=click.IntRange(min=0), help="The seed of that collection.  [default: 0]")
@options.list_option(
    "--works",
    metavar="NAME,NAME",
    help="What to time: build, search, search+write, train, route, cluster, sweep or add.  "
    "[default: the first three, and with --qrels the first five]",
)
@click.option("--scaling", metavar="strong|weak", help="Measure only one kind of scaling.  [default: both]")
@click.option(
    "--qrels",
    metavar="FILE",
    help="Judgments for train, route and sweep.  [default: every other one of a plain run's top 40]",
)
@click.option("--method", metavar="NAME:KEY=VALUE", help="The routing method.  [default: learned]")
@click.option(
    "--cluster-count", type=int, metavar="K", help="The most document clusters to make.  [default: as for `cluster`]"
)
@click.option("--passes", type=int, help="The most rounds of k-means.  [default: 10]")
@click.option("--grid", multiple=True, metavar="NAME=VALUES", help="The grid to sweep.  [default: b=0.3,0.5,0.7,0.9]")
@click.option("--repeats", type=click.IntRange(min=1), help="Report the best of this many timings.  [default: 3]")
@click.option(
    "--launcher",
    metavar="COMMAND",
    help="The command that starts a job, such as 'srun -n {ranks}'.  [default: the one that -n uses]",
)
@click.option(
    "--bandwidth", type=float, metavar="GB/S", help="The bandwidth of a node, for the projection.  [default: 10]"
)
@click.option(
    "--latency", type=float, metavar="MICROSECONDS", help="The latency of a message, for the projection.  [default: 2]"
)
@options.topics
@setting_options(SERIES.settings - {"tag"})
def command(indexes: tuple[str, ...], out: str, most_ranks: int | None, **settings: Any) -> None:
    """Measure speed-up and costs on several numbers of processes, which this command starts itself."""
    from testbed.experiments.scaling.launching import doublings

    if most_ranks and settings["ranks"]:
        raise click.UsageError("give either --ranks or -n")
    if most_ranks:
        settings["ranks"] = doublings(most_ranks)
    print(testbed.scale(indexes, out=out, **settings_of(settings)))
    notes.info(f"Wrote the tables and plots to {out}.")
