"""Topics, from a file in any of the usual formats or from a mapping.

Each format is a module whose `read` gives a `TopicTable`.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from testbed.errors import UserError
from testbed.formats import frames
from testbed.formats.datasets import default_text, is_dataset, records
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.formats.topics import delimited, jsonl, smart, tagged
from testbed.formats.topics.fields import chosen_text, field_name, split_fields
from testbed.formats.topics.ids import check_id, check_not_merged, checked_ids, topic_id
from testbed.formats.topics.indri import unwrap_queries
from testbed.formats.topics.table import TopicTable, bare_queries, tabulate
from testbed.keywords import checked

__all__ = ["check_id", "check_not_merged", "read_topics", "read_topics_and_ids", "topic_id"]

# The first pattern that the file's opening matches names its reader. Tagged and SMART files may have a preamble.
_OPENINGS = {
    jsonl.read: r'\A(#.*\n\s*)*[{\[]|\A.*\n\{"',
    tagged.read: r"\A<|(?i:^\s*<top>)",
    smart.read: r"^ *\.I\s",
}


@checked
def read_topics(
    source: PathLike | Mapping[Any, Any] | list[str] | tuple[str, ...],
    fields: str | Iterable[str] | None = None,
    *,
    renumber: bool = False,
    delimiter: str | None = None,
    quoting: str | None = None,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
) -> dict[str, str]:
    """Return each topic's text by its id, in the order given.

    `source` is a file, `irds:NAME`, a frame, or a mapping from id to text or to {field: text}. `fields` defaults to
    the title, or to the only text; several are joined by blank lines. `renumber` names the topics 1, 2, 3...,
    as a list of strings always is. `delimiter` and `quoting` ("csv" or "none") settle how a table is read.

    >>> read_topics("topics/51-100.txt", "desc,con")["51"]
    """
    return read_topics_and_ids(
        source,
        fields,
        renumber=renumber,
        delimiter=delimiter,
        quoting=quoting,
        encoding=encoding,
        encoding_errors=encoding_errors,
    )[0]


def read_topics_and_ids(
    source: PathLike | Mapping[Any, Any] | list[str] | tuple[str, ...],
    fields: str | Iterable[str] | None = None,
    *,
    renumber: bool = False,
    delimiter: str | None = None,
    quoting: str | None = None,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
) -> tuple[dict[str, str], Sequence[object] | None]:
    """Return what `read_topics` does, and the ids as the source wrote them, or None unless every topic has one."""
    asked = split_fields(fields)
    if isinstance(source, dict | Mapping):
        table = _from_mapping(source)
    elif isinstance(source, list | tuple) and all(isinstance(text, str) for text in source):
        table, renumber = bare_queries("topics", (), list(source)), True
    elif frames.is_frame(source):
        table = _from_frame(source)
    elif not isinstance(source, str | os.PathLike):
        raise UserError(f"give topics as a file, {{id: text}}, a list of strings or a frame, not {source!r:.60}")
    elif is_dataset(source):
        table = _from_dataset(source, by_field=bool(asked))
    else:
        by_number = any(map(str.isdigit, asked))
        as_table = partial(delimited.read, delimiter=delimiter, quoting=quoting, renumber=renumber, by_number=by_number)
        table = _from_file(source, Decoding(encoding, encoding_errors), as_table, is_table=delimiter is not None)
    ids = list(map(str, range(1, len(table.ids) + 1))) if renumber else checked_ids(table)
    return dict(zip(ids, chosen_text(table, asked), strict=True)), None if None in table.ids else table.ids


def _from_file(
    path: PathLike, decoding: Decoding, as_table: Callable[[str, str], TopicTable], is_table: bool
) -> TopicTable:
    text = read_text(path, decoding)
    opening = text.lstrip()[:2000]
    readers = [read for read, pattern in _OPENINGS.items() if re.search(pattern, opening, re.MULTILINE)]
    table = (as_table if is_table or not readers else readers[0])(text, str(path))
    if not table.ids:
        raise UserError(
            f"{path}: no topics found. Give TREC <top> records, NIST XML, SMART, JSON Lines, "
            "or lines of an id, a tab and the text."
        )
    return unwrap_queries(table)


def _from_dataset(source: PathLike, by_field: bool) -> TopicTable:
    """Unless fields are asked for, a query is its `default_text()`, which is what published runs search for."""
    queries = list(records(source, "queries"))
    ids = [query.query_id for query in queries]
    if not by_field and all(hasattr(query, "default_text") for query in queries):
        return TopicTable(str(source), ids, (), {"title": list(map(default_text, queries))})
    return _from_rows(str(source), ids, [query._asdict() for query in queries])


def _from_frame(frame: Any) -> TopicTable:
    ids = frames.identifiers(frame, frames.TOPIC, "topics")
    rows = [dict(zip(frame.columns, row, strict=True)) for row in frame.itertuples(index=False)]
    if "query" in frame.columns:  # PyTerrier's is the one to search for, whatever else is there
        rows = [{name: text for name, text in row.items() if name != "title"} for row in rows]
    return _from_rows("topics", ids, rows, frames.column(frame, frames.TOPIC, "topics").name)


def _from_rows(origin: str, ids: list[str], rows: list[dict[Any, Any]], id_key: Any = "query_id") -> TopicTable:
    """Make a table of the values that are text."""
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
