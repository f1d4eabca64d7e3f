"""JSON Lines topics, as BEIR, Anserini and ir_datasets write them: one object a line."""

from typing import Any

import orjson

from testbed.errors import UserError
from testbed.formats.lines import content_lines
from testbed.formats.topics.fields import field_name
from testbed.formats.topics.ids import id_position
from testbed.formats.topics.table import BREAK, Record, TopicTable, tabulate

_REMEDY = 'write one object a line, such as {"id": "1", "text": "..."}'


def read(text: str, path: str) -> TopicTable:
    lines = zip(*content_lines(text), strict=True)
    return tabulate(path, [_record(line, path, number) for number, line in lines])


def _record(line: str, path: str, number: int) -> Record:
    try:
        topic = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise UserError(f"{path}:{number}: not JSON ({error.msg}); {_REMEDY}") from None
    if not isinstance(topic, dict):
        raise UserError(f"{path}:{number}: not a JSON object; {_REMEDY}")
    names = list(map(field_name, topic))
    values = list(topic.values())
    at = id_position(names)
    if at is None or type(values[at]) not in (str, int):
        raise UserError(f"{path}:{number}: no id that is a string or a whole number; {_REMEDY}")
    del names[at]
    return number, values.pop(at), list(zip(names, map(_text, values), strict=True))


def _text(value: Any) -> str:
    """Nested objects, such as BEIR's metadata, are no part of the query."""
    if isinstance(value, list):
        return BREAK.join(item for item in value if isinstance(item, str))
    return value.strip() if isinstance(value, str) else ""
