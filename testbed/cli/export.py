import click

from testbed.cli import options
from testbed.errors import count_noun, notes


@click.command("export")
@options.indexes
@click.option(
    "--out",
    required=True,
    metavar="FILE.ciff[.gz]",
    callback=options.output_file,
    help="The file to write.",
)
@options.ranks
def command(indexes: tuple[str, ...], out: str) -> None:
    """Write an index in the Common Index File Format, for other engines."""
    from testbed.ecosystem.ciff import export

    written = export(indexes, out)
    notes.info(f"Wrote {count_noun(written.terms, 'term')} and {count_noun(written.documents, 'document')} to {out}.")
