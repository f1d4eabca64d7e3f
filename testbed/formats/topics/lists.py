"""TIPSTER's topics have numbered lists of concepts and definitions."""

import re

from testbed.formats.topics.table import BREAK, unwrap

_NUMBER = re.compile(r"^[ \t]*\(?\d{1,2}[.)](?!\d)", re.MULTILINE)
# One NOT covers a series ("NOT sale, purchase, or merger"), so a comma does not end it.
_NEGATED = re.compile(r" ?\(NOT\b[^()]*\)| ?\bNOT\b[^;]*;?")


def list_items(text: str) -> list[str]:
    """Return the items, without their numbers."""
    return [item for item in unwrap(_NUMBER.sub(BREAK, text)).split(BREAK) if item]


def concepts(text: str) -> list[str]:
    """Return the items of a concept list, less what they negate."""
    if not _NUMBER.search(text):
        text = re.sub(r"\n(?=\S)", BREAK, text)  # With no numbers, only an indent continues an item.
    wanted = (_NEGATED.sub(",", item).replace(",,", ",").strip(" ,;") for item in list_items(text))
    return list(filter(None, wanted))
