"""A table has a link a row (term, relation, term, weight), or a term a row and a column for each relation."""

import re
from collections.abc import Iterator

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.records import find
from testbed.formats.tables import Row, find_dialect, read_rows, split_header
from testbed.formats.thesauri.links import NOTE, Link, relation_named, weight_of

_RELATION = ("(relation(s|ship)?|rel|link)(type)?|type|predicate",)
_WEIGHT = ("weights?|strength|score|similarity",)
_TERM = ("(preferred|source|from)(term)?|(terms?|word|label|concept)[1a]?|descriptor|entry|subject|head",)
_OTHER_TERM = ("(related|other|target|to)(terms?|word|concept)?|(term|word|label|concept)[2b]|object|tail",)
_UNUSED = ("|id|notes?|comments?",)
_CODE = "(?i:USE|UF|[BNR]T|SYN)"
_SPACED = re.compile(rf"(.+?)\s+({_CODE})\s+(.+?)(?:\s+(\d*\.\d+|[01]))?")


def read(text: str, path: str, delimiter: str | None, quoting: str | None) -> list[Link]:
    text = re.sub(r"(?m)^#.*", "", text)
    if delimiter is None and (around := re.search(rf"([,;|]){_CODE}\1", text[:1024])):  # A term may hold a comma.
        delimiter = around[1]
    dialect = find_dialect(text, delimiter, quoting or "csv", {" ": rf"(?<![,;|]) {_CODE} (?![,;|])"})
    if dialect.delimiter == " ":  # The relation shows where each term ends.
        spaced = ((at, line, _SPACED.fullmatch(line.strip())) for at, line in zip(*content_lines(text), strict=True))
        rows: Iterator[Row] = ((at, list(match.groups("")) if match else [line]) for at, line, match in spaced)
    else:
        rows = read_rows(text, path, dialect, f"{path}:quoting=none")
    header, rows = split_header(rows, path, _count_headings)
    if (relation := find(header, _RELATION)) is not None:
        columns = _order_columns(header, relation, path)
        rows = ((number, [(cells + [""] * len(header))[at] for at in columns]) for number, cells in rows)
    elif header:
        rows = _unfold(header, rows)
    links = (_make_link(list(map(str.strip, cells)), f"{path}:{number}") for number, cells in rows)
    return [link for link in links if link[1] != NOTE]


def _select(header: list[str], names: tuple[str, ...]) -> list[int]:
    return [at for at, heading in enumerate(header) if find([heading], names) is not None]


def _count_headings(cells: list[str]) -> int:
    """A header has a column of relations and no code such as UF, or it has a term's column and relations' columns."""
    if find(cells, _RELATION) is not None:
        return len(cells) if len(cells) > 2 and not any(re.fullmatch(_CODE, cell.strip()) for cell in cells) else 0
    term, unused = _find_term(cells), _select(cells, _UNUSED + _WEIGHT)
    others = [cell for at, cell in enumerate(cells) if at != term and at not in unused]
    return len(cells) if term is not None and others and all(map(relation_named, others)) else 0


def _find_term(header: list[str]) -> int | None:
    """The heading "preferred term" may name the term or a relation."""
    return min(_select(header, _TERM), key=lambda at: bool(relation_named(header[at])), default=None)


def _order_columns(header: list[str], relation: int, path: str) -> list[int]:
    """Return the columns of the term, the relation, the other term and any weight."""
    weight, terms, others = (_select(header, names) for names in (_WEIGHT, _TERM, _OTHER_TERM))
    free = [at for at in range(len(header)) if at not in (relation, *weight, *_select(header, _UNUSED))]
    pair = terms + others if len(terms + others) == 2 else [0, 2] if [*free[:2], relation] == [0, 2, 1] else free
    if len(pair) != 2:
        raise UserError(f"{path}: cannot tell which two columns hold the terms; call them term and related")
    term, other = sorted(pair, key=lambda at: (at in others) - (at in terms))
    return [term, relation, other, *weight[:1]]


def _unfold(header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    """Make a row for each term in each relation's column. A cell may list several terms."""
    term, weight = _find_term(header) or 0, _select(header, _WEIGHT)
    relations = [at for at, heading in enumerate(header) if at != term and relation_named(heading)]
    for number, cells in rows:
        cells = cells + [""] * len(header)
        for at in relations:
            for other in filter(str.strip, re.split("[;|]", cells[at])):
                yield number, [cells[term], header[at], other, *(cells[column] for column in weight)]


def _make_link(cells: list[str], place: str) -> Link:
    term, name, other, weight = (*cells, "", "", "")[:4]
    relation = relation_named(name)
    if not relation and relation_named(other):
        relation, other = relation_named(other), name
    elif not relation and not other and not weight:  # This is a plain pair of synonyms.
        relation, other = "UF", name
    if not (term and relation and other) or (other.startswith("0.") and not weight):  # A weight is no term.
        raise UserError(
            f"{place}: cannot read {' | '.join(cells)[:80]!r}. "
            "A row is a term, then USE, UF, BT, NT or RT, then a term, and perhaps a weight."
        )
    return term, relation, other, weight_of(weight, place)
