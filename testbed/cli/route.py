import gc
import sys
from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import count_noun, notes
from testbed.pipeline.settings import TRAINING


@click.group("route")
def command() -> None:
    """Learn standing queries from judged documents, and apply them to new ones."""


@command.command("train")
@options.indexes
@click.option("--topics", required=True, metavar="FILE", help="The topics: a file, or irds:NAME.")
@click.option("--qrels", required=True, metavar="FILE", help="Judgments of the index's documents.")
@options.out_option("PROFILES", "The JSON file to write.")
@click.option("--method", metavar="NAME:KEY=VALUE", help="paper, rocchio or learned.  [default: learned]")
@click.option("--optimise", metavar="MEASURE", help="Set thresholds for the best F1, F0.5 or T11SU.  [default: F1]")
@setting_options(
    TRAINING.settings,
    fields="The topic fields to use.  [default: all]",
    numbers="Use numbers as terms.  [default: off]",
    phrases="Use pairs of adjacent words as terms.  [default: the method's]",
    model="A built-in model or file.py:function.  [default: the method's]",
)
@options.ranks
def train(indexes: tuple[str, ...], topics: str, qrels: str, out: str | None, **settings: Any) -> None:
    """Learn one weighted profile for each topic."""
    profiles = testbed.open(indexes).train(topics, qrels, **settings_of(settings))
    if out is None:
        sys.stdout.buffer.write(profiles.as_text().encode())
    else:
        profiles.write(out)
        notes.info(f"Wrote {count_noun(len(profiles), 'profile')} to {out}.")


@command.command("apply")
@click.argument("profiles")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@options.out_option("RUN", "Write the deliveries as a run when the input ends.", options.output_run)
@click.option("--tag", metavar="NAME", help="The run's sixth column.  [default: testbed]")
@click.option("--model", metavar="FILE.py:FUNCTION", help="Your own model, if the profiles were trained with one.")
@click.option("--position", metavar="FILE.py:FUNCTION", help="Your own position weight, if they were trained with one.")
@setting_options(("values", "missing", "where"))
@options.reading
@options.ranks
def apply(profiles: str, sources: tuple[str, ...], out: str | None, **settings: Any) -> None:
    """List, for each topic, the new documents that score above its threshold.

    A SOURCE may be a named pipe, or - for standard input. Without --out, each document is listed as it arrives.
    """
    from testbed.api.delivery import Delivery

    delivery = Delivery(profiles, list(sources), options.given(settings))
    gc.freeze()  # Garbage is collected between rounds, and the profiles may have millions of terms.
    delivery.write(out)
    deliveries = count_noun(delivery.deliveries, "delivery", "deliveries")
    summary = f"{deliveries} from {count_noun(delivery.documents, 'document')}"
    notes.info(f"Wrote {summary} to {out}." if out else f"{summary}.")
