"""Users spell a method with parameters as `name:key=value,key=value`, or as `file.py:function:key=value`."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from testbed.errors import UserError

_UP_TO_VALUE = re.compile(r"[\w+-]+:[\w-]+=(.*,[\w-]+=)?")
IN_PYTHON = "function:"  # This marks a function that was given as an object, and so cannot be found again.


class Method(NamedTuple):
    name: str
    values: dict[str, str]
    file: str | None = None

    def __str__(self) -> str:
        values = ",".join(f"{key}={value}" for key, value in self.values.items())
        return ":".join(part for part in (self.file, self.name, values) if part)


def recorded_name(value: Any) -> str:
    return IN_PYTHON + getattr(value, "__name__", str(value)) if callable(value) else str(value)


def parse_pairs(text: str, option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if "=" in pair and key and not value:
            raise UserError(f"{option}: {key} has no value")
        if not key or not value or key in pairs:
            raise UserError(f"{option}: cannot read {pair.strip()!r}; give each parameter once, as key=value")
        pairs[key] = value
    return pairs


def file_and_pairs(text: str) -> tuple[str, str]:
    """Split FILE:key=value,key=value. A file whose own name looks like that has no parameters."""
    file, colon, pairs = text.rpartition(":")
    return (file, pairs) if colon and "=" in pairs and not Path(text).exists() else (text, "")


def code_file(text: str) -> str:
    """Return the file that a method names, either for itself or in a value, as rescore:scorer=file.py:function does."""
    file = text.partition(".py:")[0] + ".py"
    return file[before.end() :] if (before := _UP_TO_VALUE.match(file)) else file


def parse_method(text: str, option: str) -> Method:
    file, found, rest = text.partition(".py:")
    is_file = found and not _UP_TO_VALUE.match(file)
    if text.endswith(".py"):
        raise UserError(f"{option}: name the function too, as {text}:function")
    if text.startswith(IN_PYTHON):
        raise UserError(f"{option}: {text} was given as a Python object; give it again")
    name, _, pairs = (rest if is_file else text).partition(":")
    return Method(name.strip(), parse_pairs(pairs, option), f"{file}.py" if is_file else None)


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}


def convert_values(values: Mapping[str, Any], defaults: Mapping[str, Any], method: str) -> dict[str, Any]:
    """Convert the values that were given for a method's parameters to the types of their defaults."""
    typed: dict[str, Any] = {}
    for written, value in values.items():
        key = written if written in defaults else written.lower().removesuffix("_")
        if key not in defaults:
            raise UserError(f"{method} has no parameter {key!r}; it has {', '.join(defaults) or 'none'}")
        if isinstance(defaults[key], str):
            typed[key] = str(value)
            continue
        try:
            number = float({"true": 1, "false": 0}.get(str(value).lower(), value))
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise UserError(f"{method}: {key} must be a number, not {value!r}")
        typed[key] = int(number) if isinstance(defaults[key], int) and number.is_integer() else number
    return typed


def unknown(option: str, name: str, known: Collection[str]) -> UserError:
    return UserError(f"{option}: there is no {name!r}; choose from {', '.join(known)}")


def choose(text: str, known: Mapping[str, Callable[..., Any]], option: str) -> partial[Any]:
    """Return one of the known functions, with the user's values for its keyword parameters."""
    method = parse_method(text, option)
    if method.file or method.name.lower() not in known:
        raise unknown(option, text if method.file else method.name, known)
    function = known[method.name.lower()]
    return partial(function, **convert_values(method.values, defaults_of(function), method.name))
