"""JSON topics: one object a line, as BEIR, Anserini and ir_datasets write them, or one array or object."""

import json
from collections.abc import Sequence
from typing import Any

import orjson

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.topics.fields import FIELD_NAMES, field_name
from testbed.formats.topics.ids import id_position
from testbed.formats.topics.table import BREAK, Record, TopicTable, bare_queries, tabulate

_REMEDY = 'write one object a line, such as {"id": "1", "text": "..."}'


def read(text: str, path: str) -> TopicTable:
    numbers, lines = content_lines(text)
    if lines and (lines[0].lstrip().startswith("[") or not lines[0].rstrip().endswith("}") or len(lines) == 1):
        return _from_document("\n".join(lines), path, numbers)
    numbered = zip(numbers, lines, strict=True)
    return tabulate(path, [_record(_parsed(line, path, [number]), path, number) for number, line in numbered])


def _parsed(text: str, path: str, numbers: Sequence[int]) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        line = numbers[min(error.lineno, len(numbers)) - 1]
        raise UserError(f"{path}:{line}: not JSON ({error.msg}); {_REMEDY}") from None


def _from_document(text: str, path: str, numbers: Sequence[int]) -> TopicTable:
    """One JSON value, however it is laid out: an array of topics, an object from id to topic, or a single topic."""
    whole, first = _parsed(text, path, numbers), numbers[0]
    if isinstance(whole, list):
        if all(isinstance(topic, str) for topic in whole):
            return bare_queries(path, (), whole)
        return tabulate(path, [_record(topic, path, first, f", item {at}") for at, topic in enumerate(whole, 1)])
    names = list(map(field_name, whole))
    by_id = id_position(names) is None and FIELD_NAMES.keys().isdisjoint(names)
    if not by_id or not all(isinstance(topic, str | dict) for topic in whole.values()):
        return tabulate(path, [_record(whole, path, first)])
    if len(json.loads(text, object_pairs_hook=list)) > len(whole):  # orjson keeps the last of a repeated key
        raise UserError(f"{path}: a topic's id comes twice as a key; remove one")
    topics = {key: topic if isinstance(topic, dict) else {"title": topic} for key, topic in whole.items()}
    return tabulate(path, [_record(topic | {"qid": key}, path, first) for key, topic in topics.items()])


def _record(topic: Any, path: str, number: int, item: str = "") -> Record:
    if not isinstance(topic, dict):
        raise UserError(f"{path}:{number}{item}: not a JSON object; {_REMEDY}")
    names = list(map(field_name, topic))
    values = list(topic.values())
    at = id_position(names)
    if at is None or type(values[at]) not in (str, int):
        raise UserError(f"{path}:{number}{item}: no id that is a string or a whole number; {_REMEDY}")
    del names[at]
    return number, values.pop(at), list(zip(names, map(_text, values), strict=True))


def _text(value: Any) -> str:
    """Nested objects, such as BEIR's metadata, are no part of the query."""
    if isinstance(value, list):
        return BREAK.join(item for item in value if isinstance(item, str))
    return value.strip() if isinstance(value, str) else ""
