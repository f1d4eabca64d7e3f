"""JSON topics: one object a line, as BEIR, Anserini and ir_datasets write them, or one array or object."""

from typing import Any

from testbed.errors import UserError
from testbed.formats.json_values import json_values
from testbed.formats.topics.fields import FIELD_NAMES, field_name
from testbed.formats.topics.ids import ID_NAMES, id_position
from testbed.formats.topics.table import BREAK, Record, TopicTable, bare_queries, tabulate

_TOPIC_KEYS = {*ID_NAMES, *FIELD_NAMES}
_WRAPPERS = ("queries", "topics", "questions", "data")
_REMEDY = 'write one object a line, such as {"id": "1", "text": "..."}'


class _Digits(str):
    """A whole number as it was written, so that an id of any length is kept exactly."""


def read(text: str, path: str) -> TopicTable:
    values = list(json_values(text, path, parse_int=_Digits, parse_float=float))
    if len(values) == 1:
        return _from_document(values[0][1], path, values[0][0])
    return tabulate(path, [_record(topic, path, number) for number, topic in values])


def _from_document(whole: Any, path: str, first: int) -> TopicTable:
    """Read one JSON value: an array of topics, an object from id to topic, or a single topic."""
    if isinstance(whole, dict):  # Galago and others put the array in an object, beside settings
        inner = [whole[key] for key in _WRAPPERS if isinstance(whole.get(key), list | dict)]
        whole = inner[0] if inner and id_position(list(map(field_name, whole))) is None else whole
    if not isinstance(whole, list | dict):
        raise UserError(f"{path}:{first}: not a JSON object; {_REMEDY}")
    if isinstance(whole, list):
        if all(type(topic) is str for topic in whole):
            return bare_queries(path, (), whole)
        return tabulate(path, [_record(topic, path, first, f", item {at}") for at, topic in enumerate(whole, 1)])
    by_id = _TOPIC_KEYS.isdisjoint(map(field_name, whole))
    if not by_id or not all(type(topic) in (str, dict) for topic in whole.values()):
        return tabulate(path, [_record(whole, path, first)])
    topics = {key: topic if isinstance(topic, dict) else {"title": topic} for key, topic in whole.items()}
    return tabulate(path, [_record(topic | {"qid": key}, path, first) for key, topic in topics.items()])


def _record(topic: Any, path: str, number: int, item: str = "") -> Record:
    if not isinstance(topic, dict):
        raise UserError(f"{path}:{number}{item}: not a JSON object; {_REMEDY}")
    names = list(map(field_name, topic))
    values = list(topic.values())
    at = id_position(names)
    identifier = None if at is None else values[at]
    if not isinstance(identifier, str | None):
        raise UserError(f"{path}:{number}{item}: the id is not a string or a whole number; {_REMEDY}")
    return number, identifier, [(name, _text(values[i])) for i, name in enumerate(names) if i != at]


def _text(value: Any) -> str:
    """Nested objects, such as BEIR's metadata, are no part of the query."""
    if isinstance(value, list):
        return BREAK.join(item for item in value if type(item) is str)
    return value.strip() if type(value) is str else ""
