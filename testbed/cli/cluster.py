from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes

_SHOWN = 10


@click.command("cluster")
@options.indexes
@options.out_option("FILE", "JSON Lines, one cluster a line.")
@click.option("--similarity", "--measure", metavar="NAME", help="cosine, dice or jaccard.  [default: cosine]")
@click.option("-k", "--clusters", type=int, help="At most so many.  [default: the root of the number of documents]")
@click.option("--passes", type=int, help="Of reallocation, at most.  [default: 10]")
@click.option("--threshold", type=float, help="A member must be more similar than this to its cluster.  [default: 0]")
@click.option("--field", metavar="NAME", help="Group by the class numbers in this field, not by similarity.")
@click.option("--terms", type=int, help="Telling terms for each cluster.  [default: 10]")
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
