"""testbed export"""

import click

from testbed.cli import options
from testbed.errors import notes


@click.command("export")
@options.indexes
@click.option("--out", required=True, metavar="FILE.ciff[.gz]", help="Compressed if its name ends in .gz.")
@options.ranks
def command(indexes: tuple[str, ...], out: str) -> None:
    """Write an index in the Common Index File Format, for other engines."""
    from testbed.ecosystem.ciff import export

    written = export(indexes, out)
    notes.info(f"Wrote {written.terms:,} terms and {written.documents:,} documents to {out}.")
