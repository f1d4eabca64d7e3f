"""JSON topics: one object a line, as BEIR, Anserini and ir_datasets write them, or one array or object."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.topics.fields import FIELD_NAMES, field_name
from testbed.formats.topics.ids import ID_NAMES, id_position
from testbed.formats.topics.table import BREAK, Record, TopicTable, bare_queries, tabulate

_TOPIC_KEYS = {*ID_NAMES, *FIELD_NAMES}
_WRAPPERS = ("queries", "topics", "questions", "data")
_REMEDY = 'write one object a line, such as {"id": "1", "text": "..."}'


class _Digits(str):
    """A whole number as it was written, so that an id of any length is kept exactly."""


_DECODER = json.JSONDecoder(parse_int=_Digits)


def read(text: str, path: str) -> TopicTable:
    numbers, lines = content_lines(text)
    if lines and (lines[0].lstrip().startswith("[") or not lines[0].rstrip().endswith("}") or len(lines) == 1):
        return _from_document("\n".join(lines), path, numbers)
    numbered = zip(numbers, lines, strict=True)
    return tabulate(path, [_record(_parsed(line, path, [number]), path, number) for number, line in numbered])


def _parsed(text: str, path: str, numbers: Sequence[int]) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise UserError(f"{path}:{numbers[0]}: this JSON is nested too deeply; {_REMEDY}") from None
    except json.JSONDecodeError as error:
        line = numbers[min(error.lineno, len(numbers)) - 1]
        raise UserError(f"{path}:{line}: not JSON ({error.msg}); {_REMEDY}") from None


def _from_document(text: str, path: str, numbers: Sequence[int]) -> TopicTable:
    """Read one JSON value: an array of topics, an object from id to topic, or a single topic."""
    whole, first = _parsed(text, path, numbers), numbers[0]
    if isinstance(whole, dict):  # Galago and others put the array in an object, beside settings
        inner = [whole[key] for key in _WRAPPERS if isinstance(whole.get(key), list | dict)]
        whole = inner[0] if inner and id_position(list(map(field_name, whole))) is None else whole
    if isinstance(whole, list):
        if all(type(topic) is str for topic in whole):
            return bare_queries(path, (), whole)
        return tabulate(path, [_record(topic, path, first, f", item {at}") for at, topic in enumerate(whole, 1)])
    by_id = _TOPIC_KEYS.isdisjoint(map(field_name, whole))
    if not by_id or not all(type(topic) in (str, dict) for topic in whole.values()):
        return tabulate(path, [_record(whole, path, first)])
    json.loads(text, parse_int=str, object_pairs_hook=lambda pairs: _check_keys(pairs, path))
    topics = {key: topic if isinstance(topic, dict) else {"title": topic} for key, topic in whole.items()}
    return tabulate(path, [_record(topic | {"qid": key}, path, first) for key, topic in topics.items()])


def _check_keys(pairs: list[tuple[str, Any]], path: str) -> None:
    """A parser keeps only the last value of a repeated key, which would lose a topic."""
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise UserError(f"{path}: the key {key[:60]!r} comes twice; remove one")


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
