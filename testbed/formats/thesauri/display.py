"""A printed thesaurus has each term at the margin, and its relations indented below it.

cars
    UF  automobiles
    NT  sedans
        taxis
"""

import re

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.thesauri.links import NOTE, Link, relation_named

_TAGGED = re.compile(r"\s*(?P<tag>[A-Za-z]{2,3}):?\s+(?P<term>\S.*)")
_INDENTED_TAG = re.compile(r"^[ \t]+(USE|UF|[BNR]T):?[ \t]+\S", re.MULTILINE | re.IGNORECASE)
_TABLE_ROW = re.compile(r"^\S.*\t(UF|[BNR]T)\t", re.MULTILINE | re.IGNORECASE)


def is_display(text: str) -> bool:
    return bool(_INDENTED_TAG.search(text)) and not _TABLE_ROW.search(text)


def read(text: str, path: str) -> list[Link]:
    links: list[Link] = []
    head, relation = "", None
    for number, line in zip(*content_lines(text), strict=True):
        tagged = _TAGGED.match(line)
        named = relation_named(tagged["tag"]) if tagged else None
        if not line[0].isspace():
            head, relation = line.strip(), None
            if not (inline := re.fullmatch(r"(.+?)\s+USE:?\s+(.+)", head)):
                continue
            head, relation, line = inline[1], "USE", inline[2]
        elif tagged and named:
            relation, line = named, tagged["term"]
        if not head or not relation:
            raise UserError(f"{path}:{number}: below a term, an indented line starts with USE, UF, BT, NT, RT or SN")
        if relation != NOTE:
            links += [(head, relation, term.strip(), None) for term in line.split(";") if term.strip()]
    return links
