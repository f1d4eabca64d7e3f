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
    help="A feature: a built-in model, such as bm25:b=0.4,position=ip, or file.py:function. May be repeated.",
)
@click.option("--qrels", metavar="FILE", help="Label each document with its grade, or 0.")
@click.option("--best-grade", type=click.Choice(["highest", "lowest"]), help="Needed if the grades may be Cranfield's.")
@options.out
@click.option("--format", type=click.Choice(["svmlight", "csv"]), help="[default: csv for FILE.csv, or svmlight]")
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
