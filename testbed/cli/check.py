import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun


@click.command("check")
@click.argument("index")
@options.ranks
def command(index: str) -> None:
    """Verify every checksum and count of an index."""
    opened = testbed.open(index)
    opened.check()
    print(f"{index} is sound: {count_noun(len(opened), 'document')}.")
