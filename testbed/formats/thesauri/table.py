"""A table with a link a row (term, relation, term, weight), or with a term a row and a column for each relation."""

import csv
import re
from collections.abc import Iterator

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.thesauri.links import NOTE, Link, relation_named, weight_of

_RELATION_HEADINGS = {"relation", "relations", "relationship", "rel", "type", "relation type", "relation_type", "link"}
_TERM_HEADINGS = {
    "preferred term",
    *"term terms word descriptor preferred label concept entry source from subject".split(),
}
_WEIGHT_HEADINGS = {"weight", "weights", "strength", "score", "similarity"}
_SPACED = re.compile(r"(.+?)\s+((?i:USE|UF|[BNR]T|SYN))\s+(.+?)(?:\s+(\d*\.\d+|[01]))?")
_Row = tuple[int, list[str]]


def _rows(text: str, path: str) -> Iterator[_Row]:
    numbered = [(number, line) for number, line in zip(*content_lines(text), strict=True) if line[0] != "#"]
    sample = [line for _, line in numbered[:50]]
    # The first mark that most lines have: a tab is never part of a term, while a comma may be.
    delimiter = next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in sample) >= len(sample)), None)
    for number, line in numbered:
        if delimiter is None:
            spaced = _SPACED.fullmatch(line.strip())
            cells = list(spaced.groups("")) if spaced else [line]
        elif '"' in line:
            try:
                cells = next(
                    csv.reader(
                        [re.sub(r'" +(?=[,;|\t]|$)', '"', line)],
                        delimiter=delimiter,
                        skipinitialspace=True,
                        strict=True,
                    )
                )
            except csv.Error as error:
                raise UserError(f"{path}:{number}: {error}; check the quotes, and keep a row on one line") from None
        else:
            cells = line.split(delimiter)
        yield number, list(map(str.strip, cells))


def _without_empty_columns(rows: list[_Row]) -> list[_Row]:
    for column in reversed(range(min(len(rows[0][1]), 8) if rows else 0)):
        if not any(cells[column] for _, cells in rows if column < len(cells)):
            rows = [(number, cells[:column] + cells[column + 1 :]) for number, cells in rows]
    return rows


def _is_header(cells: list[str]) -> bool:
    names = [cell.lower() for cell in cells if cell]
    if len(names) > 1 and names[0] in _TERM_HEADINGS and all(map(relation_named, names[1:])):
        return True
    return not any(map(relation_named, names[1:2])) and not _RELATION_HEADINGS.isdisjoint(names) and len(names) > 2


def _by_relation(header: list[str], rows: list[_Row]) -> list[Link]:
    """A cell may list several terms."""
    relations = [None, *map(relation_named, header[1:])]
    return [
        (cells[0], relation, other.strip(), None)
        for _, cells in rows
        for relation, cell in zip(relations, cells, strict=False)
        if relation and relation != NOTE
        for other in re.split("[;|]", cell)
        if other.strip()
    ]


def _columns(header: list[str]) -> list[int]:
    """Where the term, the relation, the other term and any weight are."""
    names = [name.lower() for name in header]
    relation = next(at for at, name in enumerate(names) if name in _RELATION_HEADINGS)
    weight = [at for at, name in enumerate(names) if name in _WEIGHT_HEADINGS][:1]
    terms = [at for at, name in enumerate(names) if name not in ("", "id") and at not in (relation, *weight)]
    terms.sort(key=lambda at: (names[at] not in _TERM_HEADINGS, names[at].endswith("2")))
    return [*terms[:1], relation, *terms[1:2], *weight]


def _link(cells: list[str], path: str, number: int) -> Link:
    term, name, other, weight = (*cells, "", "", "")[:4]
    relation = relation_named(name)
    if not relation and relation_named(other):
        relation, other = relation_named(other), name
    elif not relation and not other and not weight:  # a plain pair of synonyms
        relation, other = "UF", name
    if not (term and relation and other) or (other.startswith("0.") and not weight):  # a weight in a term's place
        raise UserError(
            f"{path}:{number}: cannot read {' | '.join(cells)[:80]!r}. "
            "A row is a term, then USE, UF, BT, NT or RT, then a term, and perhaps a weight."
        )
    return term, relation, other, weight_of(weight, f"{path}:{number}") if weight else None


def read(text: str, path: str) -> list[Link]:
    rows = _without_empty_columns(list(_rows(text, path)))
    if (top := next((at for at, (_, cells) in enumerate(rows[:5]) if _is_header(cells)), None)) is not None:
        header = rows[top][1]
        rows = [row for row in rows[top + 1 :] if row[1] != header]
        if _RELATION_HEADINGS.isdisjoint(map(str.lower, header)):
            return _by_relation(header, rows)
        columns = _columns(header)
        rows = [(number, [cells[at] if at < len(cells) else "" for at in columns]) for number, cells in rows]
    links = (_link(cells, path, number) for number, cells in rows)
    return [link for link in links if link[1] != NOTE]
