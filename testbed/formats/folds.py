"""The folds of a cross-validation are read from a file, a mapping, a frame or lists of topics."""

from collections.abc import Iterable, Mapping
from typing import Any

from testbed.errors import UserError
from testbed.formats.files import Decoding, read_text
from testbed.formats.frames import is_frame
from testbed.formats.ids import topic_id
from testbed.formats.json_values import is_json, read_json
from testbed.formats.ranked_lists import topic_order
from testbed.formats.records import TOPIC, RecordKind, Records, from_frame, from_items, from_rows
from testbed.formats.tables import WHITE_SPACE, find_dialect, read_rows, split_header
from testbed.inputs import is_path

TopicFolds = dict[str, list[str]]  # Each fold's name maps to its topics.
_FOLD = ("fold", "fold(id|no|num|number)")
_KIND = RecordKind("folds", ("qid", "fold"), TOPIC + _FOLD)


def read_folds(source: Any, decoding: Decoding) -> TopicFolds:
    """Return the folds in the order of their names. No topic is in two."""
    records = _from_file(str(source), decoding) if is_path(source) else _from_object(source, "the folds")
    fold_of: dict[str, str] = {}
    for row, (topic, fold) in enumerate(zip(records.ids(TOPIC), records.ids(_FOLD), strict=True)):
        if (earlier := fold_of.setdefault(topic_id(topic), fold)) != fold:
            raise UserError(
                f"{records.place(row)}: topic {topic} is in folds {earlier} and {fold}; give each topic, then its fold"
            )
    folds: TopicFolds = {fold: [] for fold in sorted(set(fold_of.values()), key=topic_order)}
    for topic in sorted(fold_of, key=topic_order):
        folds[fold_of[topic]].append(topic)
    return folds


def _from_file(path: str, decoding: Decoding) -> Records:
    text = read_text(path, decoding)
    if not is_json(text):
        rows = read_rows(text, path, find_dialect(text, None, None, WHITE_SPACE))
        headings, rows = split_header(rows, path, _KIND.count_headings)
        return from_rows(headings or list(_KIND.columns), rows, path)
    values = [value for _, value in read_json(text, path)]
    return _from_object(values[0] if len(values) == 1 and isinstance(values[0], dict) else values, path)


def _from_object(source: Any, name: str) -> Records:
    if is_frame(source):
        return from_frame(source, name)
    is_mapping, items = hasattr(source, "items"), list[Any]()
    for key, value in source.items() if is_mapping else enumerate(source if _is_list(source) else [source], 1):
        if _is_list(value):
            items += [(topic, key) for topic in value]
        elif is_mapping != isinstance(value, Mapping):  # This is a topic's fold, or a record in a list.
            items.append((key, value) if is_mapping else value)
        else:
            raise UserError(
                f"{name}: cannot read {value!r:.60}; give a number of folds, {{topic: fold}}, {{fold: [topics]}} "
                "or a list of lists of topics"
            )
    return from_items(items, _KIND, name, lambda row: name)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
