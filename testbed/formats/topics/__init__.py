"""Topics, from a file in any of the usual formats or from a mapping.

Each format is a module whose `read(text, path)` gives a `TopicTable`.
"""

import os
import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from testbed.errors import UserError
from testbed.formats import frames
from testbed.formats.datasets import is_dataset, records
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.formats.topics.fields import chosen_text, field_name
from testbed.formats.topics.ids import checked_ids, topic_id
from testbed.formats.topics.table import TopicTable, tabulate

__all__ = ["read_topics", "topic_id"]

# The first pattern that the file's opening matches names its module. Tagged and SMART files may have a preamble.
_OPENINGS = {
    "jsonl": r"\A(#.*\n\s*)*[{\[]",
    "tagged": r"\A<|(?i:^\s*<top>)",
    "smart": r"^ *\.I\s",
    "delimited": "",
}


def read_topics(
    source: PathLike | Mapping[Any, Any] | list[str] | tuple[str, ...],
    fields: str | Iterable[str] | None = None,
    *,
    renumber: bool = False,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
) -> dict[str, str]:
    """Each topic's text by its id, in the order given.

    `source` is a file, `irds:NAME`, a frame, or a mapping from id to text or to {field: text}. `fields` defaults to
    the title, or to the only text; several are joined by blank lines. `renumber` names the topics 1, 2, 3...,
    as a list of strings always is.

    >>> read_topics("topics/51-100.txt", "desc,con")["51"]
    """
    if isinstance(source, dict | Mapping):
        table = _from_mapping(source)
    elif isinstance(source, list | tuple) and all(isinstance(text, str) for text in source):
        table = _from_mapping(dict(enumerate(source, 1)))
    elif frames.is_frame(source):
        table = _from_frame(source)
    elif not isinstance(source, str | os.PathLike):
        raise UserError(f"give topics as a file, {{id: text}}, a list of strings or a frame, not {source!r:.60}")
    elif is_dataset(source):
        rows = [query._asdict() for query in records(source, "queries")]
        table = _from_rows(str(source), [row["query_id"] for row in rows], rows)
    else:
        table = _from_file(source, Decoding(encoding, encoding_errors))
    ids = list(map(str, range(1, len(table.ids) + 1))) if renumber else checked_ids(table)
    return dict(zip(ids, chosen_text(table, fields), strict=True))


def _from_file(path: PathLike, decoding: Decoding) -> TopicTable:
    text = read_text(path, decoding)
    opening = text.lstrip()[:2000]
    form = next(form for form, pattern in _OPENINGS.items() if re.search(pattern, opening, re.MULTILINE))
    table = import_module(f"{__name__}.{form}").read(text, str(path))
    if not table.ids:
        raise UserError(
            f"{path}: no topics found. Give TREC <top> records, NIST XML, SMART, JSON Lines, "
            "or lines of an id, a tab and the text."
        )
    return table


def _from_frame(frame: Any) -> TopicTable:
    ids = frames.identifiers(frame, frames.TOPIC, "topics")
    rows = [dict(zip(frame.columns, row, strict=True)) for row in frame.itertuples(index=False)]
    if "query" in frame.columns:  # PyTerrier's is the one to search for, whatever else is there
        rows = [{name: text for name, text in row.items() if name != "title"} for row in rows]
    return _from_rows("topics", ids, rows, frames.column(frame, frames.TOPIC, "topics").name)


def _from_rows(origin: str, ids: list[str], rows: list[dict[Any, Any]], id_key: Any = "query_id") -> TopicTable:
    """What is not text is left out."""
    texts = [{name: text for name, text in row.items() if name != id_key and isinstance(text, str)} for row in rows]
    return tabulate(origin, [(0, key, _fields_of(key, fields)) for key, fields in zip(ids, texts, strict=True)])


def _from_mapping(topics: Mapping[Any, Any]) -> TopicTable:
    texts = list(topics.values())
    if {str}.issuperset(map(type, texts)):
        return TopicTable("topics", list(topics), (), {"title": texts})
    return tabulate("topics", [(0, key, _fields_of(key, topic)) for key, topic in topics.items()])


def _fields_of(key: object, topic: object) -> list[tuple[str, str]]:
    fields: Mapping[Any, Any] = topic if isinstance(topic, Mapping) else {"title": topic}
    if not all(isinstance(text, str) for text in fields.values()):
        raise UserError(f"topic {key} is {topic!r}; give its text as a string, or as a mapping from field to string")
    return [(field_name(str(name)), text) for name, text in fields.items()]
