from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes


@click.command("add")
@click.argument("index")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--replace", is_flag=True, help="Replace documents that the index already has.")
@options.reading
@options.ranks
def command(index: str, sources: tuple[str, ...], **settings: Any) -> None:
    """Add documents to an index."""
    opened = testbed.open(index)
    read, replaced = opened.add(list(sources), **options.given(settings))
    notes.info(
        f"Added {read - replaced:,} and replaced {replaced:,}: {index} has {count_noun(len(opened), 'document')}."
    )
