"""testbed run"""

from typing import Any

import click

import testbed
from testbed.cli import options, retrieval_options
from testbed.errors import notes
from testbed.formats.wording import counted


@click.command("run")
@options.indexes
@retrieval_options.topics
@click.option("--profiles", metavar="FILE", help="Routing profiles, in place of topics.")
@click.option(
    "--out",
    metavar="RUN",
    callback=options.output_run,
    help="The run file; RUN.json is written beside it.  [default: standard output]",
)
@click.option("-k", type=click.IntRange(min=1), help="Results for each topic.  [default: 1000; with --rerank, all]")
@click.option("--tag", metavar="NAME", help="The run's sixth column.  [default: testbed]")
@click.option("--syntax", is_flag=True, default=None, help="Read the topics in the query language.")
@click.option(
    "--save-queries",
    metavar="FILE",
    callback=options.output_file,
    help="Write the final queries, as topics for --syntax.",
)
@retrieval_options.retrieval
@options.ranks
def command(
    indexes: tuple[str, ...], topics: str | None, profiles: str | None, out: str | None, **settings: Any
) -> None:
    """Rank documents for a batch of topics, and write a TREC run."""
    from testbed.api.running import plan_run

    run = plan_run(testbed.open(indexes).snapshot, topics, profiles, retrieval_options.settings_of(settings))
    if out in (None, "-"):
        run.write(None)
    else:
        written = run.write(out)
        notes.info(f"Wrote {counted(written.results, 'result')} for {counted(written.topics, 'topic')} to {out}.")
