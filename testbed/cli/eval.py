from typing import Any

import click

from testbed.cli import options
from testbed.cli.evaluation_options import judging


@click.command("eval")
@click.argument("qrels")
@click.argument("run")
@click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="MEASURE",
    help="A measure, such as map or nDCG@10, or a set of them. May be repeated.  [default: official]",
)
@click.option("-q", "--per-topic", is_flag=True, help="Print each topic's figures too.")
@click.option("-c", is_flag=True, expose_value=False, help="Count judged topics with no results as zero. Always on.")
@options.out
@judging
@options.encoding
@options.ranks
def command(qrels: str, run: str, per_topic: bool, out: str | None, **settings: Any) -> None:
    """Score a run against relevance judgments, as trec_eval does."""
    from testbed.experiments.evaluation import evaluate
    from testbed.formats.outputs import Output
    from testbed.formats.outputs.suffixes import check_suffix

    check_suffix(out or "", [".txt", ".tsv"])
    table = evaluate(qrels, run, **settings).table(per_topic)
    if out:
        Output(out).write(lambda: table)
    else:
        click.echo(table)
