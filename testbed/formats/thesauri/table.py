"""A table with a link a row (term, relation, term, weight), or with a term a row and a column for each relation."""

import re

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.tables import Row, find_dialect, read_rows
from testbed.formats.thesauri.links import NOTE, Link, relation_named, weight_of

# Headings are matched in lower case, without spaces or punctuation.
_RELATION = re.compile(r"(relation(s|ship)?|rel|link)(type)?|type|predicate")
_WEIGHT = re.compile(r"weights?|strength|score|similarity")
_TERM = re.compile(r"(preferred|source|from)(term)?|(terms?|word|label|concept)[1a]?|descriptor|entry|subject|head")
_OTHER_TERM = re.compile(r"(related|other|target|to)(terms?|word|concept)?|(term|word|label|concept)[2b]|object|tail")
_UNUSED = re.compile(r"|id|notes?|comments?")
_SPACED = re.compile(r"(.+?)\s+((?i:USE|UF|[BNR]T|SYN))\s+(.+?)(?:\s+(\d*\.\d+|[01]))?")


def read(text: str, path: str, delimiter: str | None = None, quoting: str | None = None) -> list[Link]:
    rows = _drop_empty_columns(_split(re.sub(r"(?m)^#.*", "", text), path, delimiter, quoting))
    for top, (number, header) in enumerate(rows[:5]):  # a caption may come before the header
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
        if (relation := _find_relation_column(names, rows[top + 1 :])) is not None:
            columns = _order_columns(names, relation, f"{path}:{number}")
            rows = [(line, _pick(cells, columns)) for line, cells in rows[top + 1 :] if cells != header]
            break
        if (term := _find_term_column(header, names)) is not None and not _has_relations(rows[top + 1 :], 1):
            rows = _unfold([row for row in rows[top + 1 :] if row[1] != header], header, names, term)
            break
    links = (_link(cells, path, number) for number, cells in rows)
    return [link for link in links if link[1] != NOTE]


def _split(text: str, path: str, delimiter: str | None, quoting: str | None) -> list[Row]:
    """Split the rows into cells. Where only spaces separate them, the relation shows where each term ends."""
    dialect = find_dialect(text, delimiter, quoting or "csv")
    numbers, lines = content_lines(text)
    sample = lines[:50]
    if dialect.delimiter != " " and 2 * sum(dialect.delimiter in line for line in sample) >= len(sample):
        return list(read_rows(text, path, dialect, option=f"{path}:quoting=none"))
    spaced = ((number, line, _SPACED.fullmatch(line.strip())) for number, line in zip(numbers, lines, strict=True))
    return [(number, list(match.groups("")) if match else [line]) for number, line, match in spaced]


def _drop_empty_columns(rows: list[Row]) -> list[Row]:
    for column in reversed(range(min(len(rows[0][1]), 8) if rows else 0)):
        if not any(cells[column] for _, cells in rows if column < len(cells)):
            rows = [(number, cells[:column] + cells[column + 1 :]) for number, cells in rows]
    return rows


def _matching(pattern: re.Pattern[str], names: list[str]) -> list[int]:
    return [at for at, name in enumerate(names) if pattern.fullmatch(name)]


def _pick(cells: list[str], columns: list[int]) -> list[str]:
    return [cells[at] if at < len(cells) else "" for at in columns]


def _find_relation_column(names: list[str], below: list[Row]) -> int | None:
    """A heading such as "type" could be a term, so there must also be relations below it."""
    for at in _matching(_RELATION, names) if len(names) > 2 else ():
        if _has_relations(below, at):
            return at
    return None


def _has_relations(rows: list[Row], column: int) -> bool:
    """Tell whether a column holds relations in at least half of the first rows."""
    cells = [_pick(cells, [column])[0] for _, cells in rows[:20]]
    return 2 * sum(map(bool, map(relation_named, cells))) >= max(len(cells), 1)


def _order_columns(names: list[str], relation: int, place: str) -> list[int]:
    """Return the columns of the term, the relation, the other term and any weight."""
    weight = _matching(_WEIGHT, names)[:1]
    free = [at for at in range(len(names)) if at not in (relation, *weight, *_matching(_UNUSED, names))]
    terms, others = ([at for at in _matching(pattern, names) if at in free] for pattern in (_TERM, _OTHER_TERM))
    unknown = [at for at in free if at not in terms + others]
    if len(free) == 2:
        chosen = terms + unknown + others
    elif terms and len(terms + others) > 1:
        chosen = [terms[0], *others, *terms[1:]]
    elif relation == 1 and free[:2] == [0, 2]:
        chosen = free
    else:
        raise UserError(f"{place}: cannot tell which two columns hold the terms; call them term and related")
    return [chosen[0], relation, chosen[1], *weight]


def _find_term_column(header: list[str], names: list[str]) -> int | None:
    """Return the term's column, if this is a header whose other columns are named after relations."""
    skipped = _matching(_UNUSED, names) + _matching(_WEIGHT, names)
    for term in sorted(_matching(_TERM, names), key=lambda at: bool(relation_named(header[at]))):
        others = [cell for at, cell in enumerate(header) if at != term and at not in skipped]
        if others and all(map(relation_named, others)):
            return term
    return None


def _unfold(rows: list[Row], header: list[str], names: list[str], term: int) -> list[Row]:
    """Make a row for each term in each relation's column. A cell may list several terms."""
    relations = [
        (at, name) for at, name in enumerate(header) if at != term and relation_named(name) not in (None, NOTE)
    ]
    weight = _matching(_WEIGHT, names)[:1]
    return [
        (number, [*_pick(cells, [term]), name, other.strip(), *_pick(cells, weight)])
        for number, cells in rows
        for at, name in relations
        for other in re.split("[;|]", _pick(cells, [at])[0])
        if other.strip()
    ]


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
