from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes

_SHOWN = 10


@click.command("cluster")
@options.indexes
@options.out_option("FILE", "The JSON Lines file to write.")
@click.option("--similarity", "--measure", metavar="NAME", help="cosine, dice or jaccard.  [default: cosine]")
@click.option(
    "-k",
    "--clusters",
    type=int,
    help="The most clusters to make.  [default: the square root of the number of documents]",
)
@click.option("--passes", type=int, help="The most rounds of k-means.  [default: 10]")
@click.option("--threshold", type=float, help="A member must be more similar than this to its cluster.  [default: 0]")
@click.option("--field", metavar="NAME", help="Make one cluster for each word of this field, such as a class number.")
@click.option("--terms", type=int, help="How many terms describe each cluster.  [default: 10]")
@click.option("--stop", metavar="LIST|FILE", help="Words to ignore, besides the language's stop list.")
@options.analysis
@options.encoding
@options.ranks
def command(indexes: tuple[str, ...], out: str | None, **settings: Any) -> None:
    """Group similar documents, and say what each group is about."""
    from testbed.api.clustering import write_clusters

    index = testbed.open(indexes)
    clusters = write_clusters(index.snapshot, out, **options.given(settings))
    if out is None:
        return
    for name, size, terms in clusters[:_SHOWN]:
        notes.info(f"{name:>8} {size:>9,}  {' '.join(terms)}")
    notes.info(f"Wrote {count_noun(len(clusters), 'cluster')} of {count_noun(len(index), 'document')} to {out}.")
