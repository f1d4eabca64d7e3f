import re

import click

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes


@click.command("delete")
@click.argument("index")
@click.argument("docnos", nargs=-1, metavar="[DOCNO]...")
@click.option("--from", "file", metavar="FILE", help="A file with one docno a line.")
@options.encoding
@options.ranks
def command(index: str, docnos: tuple[str, ...], file: str | None, encoding: str, encoding_errors: str) -> None:
    """Delete documents from an index."""
    from testbed.formats.files import Decoding, read_text
    from testbed.machine.world import world

    if not docnos and not file:
        raise click.UsageError("Name the docnos, or a file of them with --from.")
    text = world().on_root(lambda: read_text(file, Decoding(encoding, encoding_errors))) if file else ""
    listed = re.findall(r"[^\0- ]+", text)  # A docno may hold a no-break space, at which str.split would cut.
    opened = testbed.open(index)
    deleted = opened.delete([*docnos, *listed])
    notes.info(f"Deleted {deleted:,}: {index} has {count_noun(len(opened), 'document')}.")
