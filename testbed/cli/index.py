import time
from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes


@click.command("index")
@click.argument("index")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--case",
    type=click.Choice(["fold", "keep", "exact"]),
    help="Fold or keep case and accents. exact takes terms as they are.  [default: fold; exact for term vectors]",
)
@click.option("--language", metavar="NAME", help="A language, such as fr or french.  [default: en]")
@click.option(
    "--stem",
    metavar="NAME",
    help="The stemmer: porter, lucene, none or a Snowball language.  [default: the language's]",
)
@options.list_option(
    "--fields", metavar="head,text", help="Index only these fields.  [default: all but labels and ids]"
)
@options.reading
@click.option("--store-text", is_flag=True, help="Keep the text, for `show`, snippets and reranking.")
@click.option(
    "--positions/--no-positions",
    default=None,
    help="Keep word positions, which phrases and fields need.  [default: on]",
)
@click.option("--overwrite", is_flag=True, help="Replace INDEX if it exists.")
@options.ranks
def command(index: str, sources: tuple[str, ...], **settings: Any) -> None:
    """Build an index from files and folders of documents."""
    start = time.perf_counter()
    stats = testbed.build(index, list(sources), **options.given(settings)).stats()
    size = "of weighted terms" if stats.get("content") == "weights" else f"and {count_noun(stats['words'], 'word')}"
    counts = f"{count_noun(stats['documents'], 'document')} {size}"
    notes.info(f"Indexed {counts} in {time.perf_counter() - start:.1f} s: {index}, {stats['bytes'] / 1e6:,.2f} MB.")
