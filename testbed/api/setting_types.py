"""The types of value that each setting takes, whether it comes from Python, a grid, an experiment file or a record."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from testbed.errors import UserError
from testbed.inputs import is_path


class Type(NamedTuple):
    accepts: Callable[[Any], bool]
    description: str


def _is_switch(value: Any) -> bool:
    return isinstance(value, np.bool_ | Integral) and value in (0, 1)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | Real) and not isinstance(value, bool) and value == value


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _is_words(value: Any) -> bool:
    return isinstance(value, str) or (_is_collection(value) and all(isinstance(word, str) for word in value))


def _is_index(value: Any) -> bool:
    return is_path(value) or hasattr(value, "snapshot") or (_is_collection(value) and all(map(is_path, value)))


def _is_weights(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Mapping) and _is_words(value))


def whole_number(least: int, most: float = math.inf) -> Type:
    bounds = f"from {least} up" if most == math.inf else f"from {least} to {most:,}"
    return Type(
        lambda value: _is_number(value) and least <= value <= most and value % 1 == 0, f"a whole number {bounds}"
    )


def number(least: float, most: float, description: str) -> Type:
    return Type(lambda value: _is_number(value) and least <= value <= most, description)


def either(first: Type, second: Type, description: str) -> Type:
    return Type(lambda value: first.accepts(value) or second.accepts(value), description)


SWITCH = Type(_is_switch, "True or False")
TEXT = Type(lambda value: isinstance(value, str), "a string")
FILE = Type(is_path, "the name of a file")
DATA = Type(lambda value: is_path(value) or _is_collection(value), "a file, a mapping or a frame")
METHOD = Type(lambda value: isinstance(value, str) or callable(value), "a name, file.py:function or a function")
NAMES = Type(_is_words, "one or more names")
STOP_LIST = either(FILE, NAMES, "the name of a list, a file or some words")
INDEX = Type(_is_index, "an index, or the path of one")
WEIGHTS = Type(_is_weights, "title=2 or a mapping like it")

# Runs and clustering both have these settings.
ANALYSIS = {"stop": STOP_LIST, **dict.fromkeys(("case", "stem", "encoding", "encoding_errors"), TEXT)}


def reusable(options: Mapping[str, Any]) -> dict[str, Any]:
    """Make a list of each iterator, which a check or a first run would otherwise use up."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}


def check_types(options: Mapping[str, Any], types: Mapping[str, Type]) -> dict[str, Any]:
    """Return the options made `reusable`, or refuse the first wrong value. None is always accepted."""
    checked = reusable(options)
    for name, value in checked.items():
        if value is not None and not types[name].accepts(value):
            raise UserError(f"{name} must be {types[name].description}, not {value!r:.80}")
    return checked
