"""Topics are read from a file in any of the usual formats, or from a program's own objects."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from testbed.errors import UserError, notes
from testbed.formats import datasets, records
from testbed.formats.files import Decoding
from testbed.formats.frames import is_frame
from testbed.formats.ids import check_id, check_not_merged, everywhere, topic_id
from testbed.formats.json_values import Decimal
from testbed.formats.term_weights import VECTOR_KEYS
from testbed.formats.topics import delimited, smart, tagged
from testbed.formats.topics.fields import choose_text, split_fields
from testbed.formats.topics.table import TOPICS, TopicTable, tabulate
from testbed.inputs import PathLike, is_path
from testbed.keywords import check_keywords, keywords_of

TopicsSource = PathLike | Mapping[Any, Any] | Iterable[Any]


def read_topics(source: TopicsSource, fields: str | Iterable[str] | None = None, **options: Any) -> dict[str, str]:
    """Return each topic's text by its id, in the order given.

    `source` is a file, `irds:NAME`, a frame, or a mapping from id to text or to {field: text}. `fields` defaults to
    the title, or to the only text; several are joined by blank lines. `renumber=True` names the topics 1, 2, 3...,
    as a list of strings always is. `delimiter`, `quoting`, `encoding` and `encoding_errors` say how a file is read.

    >>> read_topics("topics/51-100.txt", "desc,con")["51"]
    """
    check_keywords(read_topics, options, keywords_of(read_topics_and_ids))
    return read_topics_and_ids(source, fields, **options)[0]


def read_topics_and_ids(
    source: TopicsSource,
    fields: str | Iterable[str] | None = None,
    *,
    renumber: bool = False,
    delimiter: str | None = None,
    quoting: str | None = None,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
) -> tuple[dict[str, str], list[Any] | None, list[dict[str, float] | None] | None]:
    """Return what `read_topics` does, the ids as the source wrote them, and each topic's weighted terms.

    The ids are None unless every topic has one, and the terms if no topic has any or `fields` asks for text.
    """
    asked, name = split_fields(fields), records.name_of(source, TOPICS)
    if isinstance(source, list | tuple) and all(isinstance(text, str) for text in source):
        table, renumber = TopicTable(name, [None] * len(source), {"title": list(source)}, everywhere(name)), True
    elif isinstance(source, dict):
        table = _from_mapping(source, name)
    elif datasets.is_dataset(source):
        table = _from_dataset(name, by_field=bool(asked))
    else:
        with records.load(source, TOPICS, Decoding(encoding, encoding_errors)) as loaded:
            if isinstance(loaded, Mapping):
                table = _from_mapping(loaded, name)
            elif isinstance(loaded, records.Records):
                if is_frame(source) and "query" in loaded.headings:  # PyTerrier searches for that alone.
                    loaded = loaded._replace(headings=["" if one == "title" else one for one in loaded.headings])
                table = tabulate(loaded)
            else:
                table = _from_text("".join(loaded), name, delimiter, quoting, renumber, any(map(str.isdigit, asked)))
    if is_path(source) and not table.ids:
        raise UserError(f"{name}: no topics found. Give TREC's <top> records, or lines of an id, a tab and the text.")
    if is_path(source):
        _drop_indri_operators(table)
    ids = list(map(str, range(1, len(table.ids) + 1))) if renumber else _check_ids(table)
    vectors = table.vectors if set(asked) <= {"all", *VECTOR_KEYS} or not table.columns else None
    texts = _describe_vectors(table, vectors) if vectors else choose_text(table, asked)
    for row, vector in enumerate(vectors if vectors and is_path(source) else ()):
        if vector is None and not texts[row]:
            raise UserError(f"{table.place(row)}: this topic has neither a vector nor a text; give it one")
    return dict(zip(ids, texts, strict=True)), None if None in table.ids else table.ids, vectors


def _describe_vectors(table: TopicTable, vectors: list[dict[str, float] | None]) -> list[str]:
    """A topic with weighted terms keeps its own text, as for a cross-encoder. If it has none, its terms stand in."""
    texts = next(filter(None, map(table.columns.get, ("title", "text", "contents", "content"))), [""] * len(vectors))
    return [text or " ".join(vector or ()) for text, vector in zip(texts, vectors, strict=True)]


def _from_text(text: str, path: str, delimiter: str | None, *table_options: Any) -> TopicTable:
    """Tagged and SMART files may have a preamble."""
    opening = "" if delimiter else text.lstrip()[:2000]
    if re.search(r"\A<|^\s*<top>", opening, re.MULTILINE | re.IGNORECASE):
        return tagged.read(text, path)
    if re.search(r"^ *\.I\s", opening, re.MULTILINE):
        return smart.read(text, path)
    return delimited.read(text, path, delimiter, *table_options)


def _from_dataset(name: str, by_field: bool) -> TopicTable:
    """Unless fields are asked for, a query is its `default_text()`, which is what published runs search for."""
    queries = list(datasets.records(name, "queries"))
    if not by_field and all(hasattr(query, "default_text") for query in queries):
        texts = list(map(datasets.default_text, queries))
        return TopicTable(name, [query.query_id for query in queries], {"title": texts}, everywhere(name))
    return tabulate(records.from_items(queries, TOPICS, name, everywhere(name)))


def _from_mapping(topics: Mapping[Any, Any], name: str) -> TopicTable:
    texts = list(topics.values())
    if all(isinstance(text, str) for text in texts):
        return TopicTable(name, list(topics), {"title": texts}, everywhere(name))
    items = []
    for key, topic in topics.items():
        if not isinstance(topic, str | Mapping):
            raise UserError(
                f"{name}: topic {key} is {topic!r:.60}; give a string, {{field: string}} or {{term: weight}}"
            )
        if isinstance(topic, str):
            topic = {"title": topic}
        elif not any(isinstance(one, str | dict | list) and type(one) is not Decimal for one in topic.values()):
            topic = {"vector": topic}  # It has no text, so its keys are terms and not fields.
        items.append({**topic, "qid": key})
    return tabulate(records.from_items(items, TOPICS, name, lambda row: f"{name}, topic {items[row]['qid']}"))


def _drop_indri_operators(table: TopicTable) -> None:
    """Indri's and Galago's files wrap plain words in `#combine( )`. Their other operators get a warning."""
    texts = table.columns.get("text", [])
    texts[:] = [re.sub(r"\A#combine\s*\(([^#()]*)\)\Z", lambda words: words[1].strip(), text) for text in texts]
    if found := re.search(r"#\w[\w:=.]{0,80}\(", " ".join(texts)):
        notes.warning("%s: operators such as %s) are Indri's, and are searched for as words", table.origin, found[0])


def _check_ids(table: TopicTable) -> list[str]:
    """Return the table's ids, and refuse any that is missing, repeated or unfit for a run."""
    if None in table.ids:
        row = table.ids.index(None)
        text = next((column[row] for column in table.columns.values() if column[row]), "")
        raise UserError(f"{table.place(row)}: the topic {text[:60]!r} has no id; give each one, or use --renumber")
    ids = list(map(topic_id, table.ids))
    distinct, joined = set(ids), "".join(ids)
    if len(distinct) == len(ids) and distinct.isdisjoint(("", "#")) and joined.isprintable() and " " not in joined:
        return ids
    check_not_merged(table.ids, table.origin)
    rows: dict[str, int] = {}
    for row, topic in enumerate(ids):
        check_id(topic, table.place(row))
        if rows.setdefault(topic, row) != row:
            problem = f"topic {topic} comes twice (first in {table.place(rows[topic])})"
            raise UserError(f"{table.place(row)}: {problem}; remove one, or use --renumber")
    return ids
