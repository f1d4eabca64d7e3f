from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import count_noun, notes
from testbed.pipeline.settings import FEATURES


@click.command("features")
@options.indexes
@options.topics
@click.option("--rerank", required=True, metavar="RUN", help="Score the documents of this run.")
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    metavar="NAME:KEY=VALUE",
    help="A model whose score is a feature, such as bm25:b=0.4,position=ip. May be repeated.",
)
@click.option("--qrels", metavar="FILE", help="Label each document with its grade, or 0.")
@click.option(
    "--best-grade",
    type=click.Choice(["highest", "lowest"]),
    help="Which positive grade is best. Cranfield's qrels need lowest.  [default: highest]",
)
@options.out
@click.option(
    "--format",
    type=click.Choice(["svmlight", "csv"]),
    help="The format to write.  [default: csv for FILE.csv, or else svmlight]",
)
@setting_options(FEATURES.settings, k="Score only each topic's best k.  [default: all]")
@options.ranks
def command(
    indexes: tuple[str, ...],
    topics: str | None,
    rerank: str,
    models: tuple[str, ...],
    qrels: str | None,
    out: str | None,
    format: str | None,
    **settings: Any,
) -> None:
    """Score a run's documents under many models at once, for learning to rank."""
    from testbed.api.features import FeatureRun

    features = FeatureRun(testbed.open(indexes).snapshot, topics, rerank, models, qrels, settings_of(settings))
    rows = features.write(out, format)
    if out:
        notes.info(f"Wrote {count_noun(len(models), 'feature')} of {count_noun(rows, 'result')} to {out}.")
