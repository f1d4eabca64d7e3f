"""A thesaurus is read as links between terms. Each format is a module whose `read` gives them."""

import re

from testbed.errors import UserError
from testbed.formats.files import Decoding, read_text
from testbed.formats.thesauri import display, skos, table
from testbed.formats.thesauri.links import Link
from testbed.inputs import PathLike

# Each syntax of RDF, under rdflib's name for it, opens in this way.
_RDF_OPENINGS = {
    "xml": r"\s*<(\?xml|!|[\w:]+\s)",
    "json-ld": r'\s*(\[\s*)?\{\s*"',
    "turtle": r"(\s*#.*\n)*\s*(@prefix\s|@base\s|(?i:prefix\s+[\w-]*:|base\s+<)|<\w+:\S*>|_:\w)",
}


def read_thesaurus(
    path: PathLike, decoding: Decoding, language: str = "", delimiter: str | None = None, quoting: str | None = None
) -> list[Link]:
    """Return the links that the file states, without their inverses. `language` chooses among SKOS labels."""
    text = read_text(path, decoding)
    if syntax := next((name for name, opening in _RDF_OPENINGS.items() if re.match(opening, text)), None):
        links = skos.read(text, str(path), syntax, language)
    elif not delimiter and display.is_display(text):
        links = display.read(text, str(path))
    else:
        links = table.read(text, str(path), delimiter, quoting)
    if not links:
        raise UserError(f"{path}: no links found. Give lines of a term, a relation and a term, or SKOS concepts.")
    return links
