"""Every source of topics is read into one table of ids and fields."""

import re
from typing import Any, NamedTuple

from testbed.errors import locate_errors
from testbed.formats.frames import is_missing
from testbed.formats.ids import RowNamer, identifiers
from testbed.formats.json_values import Decimal
from testbed.formats.records import RecordKind, Records, find, from_items
from testbed.formats.term_weights import VECTOR_KEYS, as_vector, check_weights, is_vector

BREAK = "\n\n"  # No phrase spans a blank line.

ID = ("qid", "(query|topic)id", "id", "(q|query|topic|question)?(id|num|number|no)", "topic")
TOPICS = RecordKind("topics", ("qid", "query"), (*ID, "title|query(text)?|text|desc(ription)?|question|narr(ative)?"))
_OTHER_NAMES = {
    "title": "query",
    "text": "querytext w",
    "desc": "description question",
    "narr": "narrative",
    "con": "concept concepts",
    "smry": "summary",
    "dom": "domain",
    "fac": "factor factors",
    "def": "definition definitions",
    "subtopic": "subtopics",
    "author": "authors",
}
FIELD_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in [name, *others.split()]}


class TopicTable(NamedTuple):
    """Topics are held by column, so that a long query log needs no object for each line."""

    origin: str
    ids: list[Any]  # A topic that has no id has None.
    columns: dict[str, list[str]]
    place: RowNamer
    default: str = "title"
    vectors: list[dict[str, float] | None] | None = None  # A topic that has weighted terms has them here.


def field_name(written: str) -> str:
    """Return the short name, whatever the case and punctuation: `Concept(s)` is `con`."""
    name = re.sub(r"[\W_]", "", written.lower())
    return FIELD_NAMES.get(name, name)


def tabulate(records: Records) -> TopicTable:
    """Two headings for one field give it both texts. A column that holds no text is no field."""
    at = find(records.headings, ID)
    ids = records.column_at(at or 0) if records.headings else []
    if at is None or (set(map(type, ids)) != {str} and any(map(is_missing, ids))):
        ids = [None if at is None or is_missing(one) else one for one in ids]
    else:
        ids = identifiers(ids, records.place)
    columns: dict[str, list[str]] = {}
    for position, heading in enumerate(records.headings):
        name = field_name(str(heading))
        if name and position != at and any(texts := _texts_of(records.column_at(position))):
            columns[name] = join_columns([columns[name], texts]) if name in columns else texts
    return TopicTable(records.name, ids, columns, records.place, vectors=_find_vectors(records))


def _find_vectors(records: Records) -> list[dict[str, float] | None] | None:
    at = next((at for at, heading in enumerate(records.headings) if str(heading).lower() in VECTOR_KEYS), None)
    if at is None or not any(map(is_vector, cells := records.column_at(at))):
        return None
    vectors = []
    for row, vector in enumerate(cells):
        with locate_errors(records.place(row)):
            vectors.append(None if is_missing(vector) else check_weights(as_vector(vector)))
    return vectors


def tabulate_lines(path: str, topics: list[tuple[int, dict[str, Any]]]) -> TopicTable:
    """Make a table of topics that each come with their line."""
    return tabulate(from_items([topic for _, topic in topics], TOPICS, path, lambda row: f"{path}:{topics[row][0]}"))


def _texts_of(values: list[Any]) -> list[str]:
    return list(map(str.strip if set(map(type, values)) == {str} else _text_of, values))


def _text_of(value: Any) -> str:
    """Numbers and nested objects, such as BEIR's metadata, are no part of the query."""
    if isinstance(value, list):
        return BREAK.join(item for item in value if type(item) is str and item)
    return value.strip() if isinstance(value, str) and type(value) is not Decimal else ""


def join_columns(columns: list[list[str]]) -> list[str]:
    return columns[0] if len(columns) == 1 else [BREAK.join(filter(None, row)) for row in zip(*columns, strict=True)]


def unwrap(text: str) -> str:
    """Join hard-wrapped lines with spaces, and paragraphs with one blank line."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text))
    return BREAK.join(filter(None, paragraphs))
