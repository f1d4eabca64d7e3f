"""An option such as --rescore may name a user's function, which is found here and given its parameters."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from testbed.errors import UserError
from testbed.methods import convert_values, defaults_of, parse_method
from testbed.pipeline.option import whole_number
from testbed.pipeline.stage import Stage
from testbed.user_code import load_once

if TYPE_CHECKING:
    pass


def read_count(given: Any, name: str, least: int = 1) -> int:
    count = int(given) if isinstance(given, str) and given.isdecimal() else given
    if not whole_number(least).accepts(count):
        raise UserError(f"{name} must be a whole number from {least} up, not {given!r:.60}")
    return int(count)


def find_function(method: Any, option: str) -> tuple[Any, dict[str, Any]]:
    """Return the user's function that a method is or names, or None if it is built in, and the values that it gives."""
    function, values = method if callable(method) else None, dict[str, Any]()
    if isinstance(method, str) and ("=" in method or ".py" in method):
        name, values, file = parse_method(method, option)
        function = file and load_once(file, name)
    if isinstance(function, type) and issubclass(function, Stage):
        raise UserError(f"{option} takes a function, and {function.__name__} is a stage; give it with --stage")
    return function, dict(values)


def bind_function(
    function: Callable[..., Any], values: dict[str, Any], count: str, usual: int, least: int = 1
) -> tuple[partial[Any], int]:
    """Give a user's function its parameters. `count` names one that the stage reads, whether or not it has that."""
    if isinstance(function, partial) and count in function.keywords:
        function = partial(function)  # This is a copy.
        values = {count: function.keywords.pop(count)} | values
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    defaults = {count: usual} | (own := {} if inspect.isbuiltin(function) else defaults_of(function))
    values = convert_values(values, defaults, name)
    number = read_count(values.pop(count, defaults[count]), f"{name}: {count}", least)
    return partial(function, **values, **{count: number} if count in own else {}), number
