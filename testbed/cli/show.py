import textwrap

import click
import orjson

import testbed
from testbed.cli import options
from testbed.errors import count_noun, notes
from testbed.printing import harmless_json


@click.command("show")
@options.indexes
@click.argument("docno")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.ranks
def command(indexes: tuple[str, ...], docno: str, as_json: bool) -> None:
    """Print a document."""
    document = testbed.open(indexes).show(docno)
    if as_json:
        plain = document._asdict() | {"text": document.text}
        print(harmless_json(orjson.dumps(plain, option=orjson.OPT_INDENT_2).decode()))
    else:
        length = count_noun(round(document.length, 3), "word")
        print(f"docno   {document.docno}\ntitle   {document.title}\nlength  {length}")
        for name, value in document.values.items():
            print(f"{name:<7} {value}")
        for name, text in document.fields or ():
            if name != "title" and text.strip():
                print(f"\n[{name}]\n" + textwrap.dedent(text).strip("\r\n").rstrip())
    if document.fields is None:
        notes.info("The index has no more of the text. Build it with --store-text to see whole documents.")
