from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes


@click.command("embed")
@click.argument("index")
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--encoder", metavar="NAME", help="A Hugging Face model, or a folder.  [default: the index's]")
@click.option(
    "--from", "vectors", metavar="FILE.npy", help="Import vectors from this .npy or .npz file, one row per document."
)
@click.option("--docnos", metavar="FILE", help="The docnos of those rows, one per line or as a NumPy array.")
@click.option("--skip-unknown", is_flag=True, help="Skip rows whose docnos are not in the index.")
@click.option(
    "--similarity",
    type=click.Choice(["cosine", "dot"]),
    help="How vectors are compared.  [default: the encoder's, or else dot]",
)
@click.option("--query-prompt", metavar="TEXT", help="A prefix for topics.  [default: the encoder's]")
@click.option("--document-prompt", metavar="TEXT", help="A prefix for documents.  [default: the encoder's]")
@click.option("--batch-size", type=click.IntRange(min=1), help="Documents per batch, up to 64.  [default: 32]")
@click.option("--overwrite", is_flag=True, help="Replace all the vectors that the index has.")
@options.reading
@options.ranks
def command(index: str, sources: tuple[str, ...], **settings: Any) -> None:
    """Give a dense vector to each document that has none. If the index stores no text, name its sources too."""
    opened = testbed.open(index)
    count = opened.embed(sources=list(sources) or None, **options.given(settings))
    notes.info(f"Embedded {count_noun(count, 'document')}: {index} has {opened.snapshot.embedding}.")
    if lacking := len(opened) - opened.snapshot.describe_vectors()["embedded"]:
        notes.warning(f"It still has {count_noun(lacking, 'document')} with no vector, and --dense needs them all.")
