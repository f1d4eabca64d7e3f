import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes


@click.command("compact")
@click.argument("index")
@options.memory
@options.ranks
def command(index: str, **settings: str) -> None:
    """Give back the space of deleted documents, and merge small partitions."""
    opened = testbed.open(index)
    before = opened.stats()
    opened.compact(**options.given(settings))
    sizes = [
        f"{stats['bytes'] / 1e6:,.1f} MB in {count_noun(stats['partitions'], 'partition')}"
        for stats in (before, opened.stats())
    ]
    notes.info(f"Compacted {index} from {sizes[0]} to {sizes[1]}.")
