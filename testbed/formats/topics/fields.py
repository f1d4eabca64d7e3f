"""A choice of fields gives each topic its text."""

import re
from collections.abc import Iterable

from testbed.errors import UserError, notes, some_of
from testbed.formats.topics.table import FIELD_NAMES, TopicTable, field_name, join_columns

# These say nothing of what is sought, or give away the answer, so they are searched only when asked for by name.
_BOOKKEEPING = re.compile(
    r"head|note|source|citations|lang(uage)?|date|time(stamp)?|query(tweet)?time|answers?|link|.*(docno|url)s?"
    r"|(.*(doc|document|passage|article|paper|page|tweet|source|user|topic|query)|p|pmc?|u|uu|)ids?"
)
_CODE = re.compile(r"(?=.*[\d/])[!-~]+|")
_STAND_INS = {"title": "text", "text": "title"}  # Formats disagree on what to call a topic's one short text.


def split_fields(fields: str | int | Iterable[str | int] | None) -> list[str]:
    """Return the names or column numbers that the `fields` option lists."""
    listed = str(fields) if isinstance(fields, str | int) else ",".join(map(str, fields or ()))
    return [name.strip() for name in re.split("[,+]", listed) if name.strip()]


def choose_text(table: TopicTable, asked: list[str]) -> list[str]:
    if not table.ids:
        return []
    names = _resolve(table, asked) if asked else [_find_default(table)]
    texts = join_columns([table.columns[name] for name in names])
    if len(table.columns) > 1 and not all(texts):
        lacking = some_of(topic for topic, text in zip(table.ids, texts, strict=True) if not text)
        notes.warning("%s: no %s in topics %s; --fields chooses others", table.origin, " or ".join(names), lacking)
    return texts


def _list_content(table: TopicTable) -> list[str]:
    content = [name for name in table.columns if not _BOOKKEEPING.fullmatch(name)]
    if not content:
        only = f", only {', '.join(table.columns)}" if table.columns else ""
        raise UserError(f"{table.place(0)}: no topic has any text to search for{only}; give each a title")
    return content


def _find_default(table: TopicTable) -> str:
    for name in (table.default, *_STAND_INS):
        if name in table.columns:
            return name
    name, *others = content = _list_content(table)
    if others:
        raise UserError(f"{table.origin}: the topics have no title; choose among {', '.join(content)} with --fields")
    if name not in FIELD_NAMES and all(map(_CODE.fullmatch, table.columns[name])):
        raise UserError(f"{table.origin}: the topics have only {name}, which holds codes; --fields {name} searches it")
    return name


def _resolve(table: TopicTable, asked: list[str]) -> list[str]:
    names = []
    for written in asked:
        name = field_name(written)
        if name == "all":
            names += _list_content(table)
        elif name in table.columns or (name := _STAND_INS.get(name, "")) in table.columns:
            names.append(name)
        else:
            raise UserError(
                f"{table.origin}: no topic has the field {written!r}; "
                f"give --fields some of those found: {', '.join(_list_content(table))}"
            )
    return list(dict.fromkeys(names))
