"""Settings are nested tables and lists, and any text in them may name a file, an index or code."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from testbed.inputs import is_path


def map_texts(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def texts_in(value: Any) -> Iterator[str]:
    if is_path(value):
        yield os.fspath(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
