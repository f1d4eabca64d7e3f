"""A grid gives each name its values, as a list or as a range."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import product
from typing import Any

from testbed.errors import UserError

GridPoint = dict[str, Any]
GridSource = Mapping[str, Any] | str | Iterable[str]

MOST_POINTS = 100_000
_NUMBER = r"\s*[-+]?(?:\d{1,18}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?\s*"
_NONE_IS_A_NAME = ("stem", "stop", "norm")


def spell(value: Any) -> str:
    """Return a value as it is written on the command line."""
    return str(value).lower() if value is None or isinstance(value, bool) else getattr(value, "__name__", str(value))


def _value(text: str, name: str) -> Any:
    if re.fullmatch(_NUMBER, text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    words = {"true": True, "false": False} | ({} if name.rpartition(".")[2] in _NONE_IS_A_NAME else {"none": None})
    return words.get(text.lower(), text)


def _range(text: str, name: str) -> list[float]:
    """The arithmetic is decimal, so that 0.6:2.0:0.2 ends at 2.0 and has no 1.2000000000000002."""
    parts = text.split(":")
    if len(parts) == 3 and all(re.fullmatch(_NUMBER, part) for part in parts):
        first, last, step = map(Decimal, parts)
        if step and (steps := (last - first) / step) >= 0:
            _check_size(int(steps) + 1)
            kind = float if re.search("[.eE]", text) else int
            return [kind(first + step * number) for number in range(int(steps) + 1)]
    raise UserError(f"--grid {name}: cannot read the range {text!r}; write FIRST:LAST:STEP, as in 0.6:2.0:0.2")


def _values(given: Any, name: str) -> list[Any]:
    if not isinstance(given, str):
        listed = given if isinstance(given, Iterable) else [given]
        return [value.item() if hasattr(value, "item") else value for value in listed]
    values: list[Any] = []
    for text in filter(None, map(str.strip, given.split(";" if ";" in given else ","))):
        values += _range(text, name) if re.match(f"{_NUMBER}:", text) else [_value(text, name)]
    return values


def _check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise UserError(f"the grid has {points:,} points, and the most is {MOST_POINTS:,}; take larger steps")


def read_grid(source: GridSource) -> dict[str, list[Any]]:
    """Read each name's values from {"b": [0.3, 0.75]}, {"k1": "0.6:2.0:0.2"} or ["b=0.3,0.75", "k1=0.6:2.0:0.2"]."""
    written = [source] if isinstance(source, str) else source
    pairs = written.items() if isinstance(written, Mapping) else [text.partition("=")[::2] for text in written]
    grid: dict[str, list[Any]] = {}
    for spelt, given in pairs:
        name = spelt.strip().replace("-", "_")
        if name in grid:
            raise UserError(f"--grid {name} comes twice; give all its values at once")
        grid[name] = _values(given, name)
        if not name or not grid[name]:
            raise UserError(f"--grid {spelt}: give a name and its values, as in b=0.3,0.75 or k1=0.6:2.0:0.2")
    if not grid:
        raise UserError("give a grid, as in --grid k1=0.6:2.0:0.2 --grid b=0.3,0.75")
    _check_size(math.prod(map(len, grid.values())))
    return grid


def points_of(grid: dict[str, list[Any]]) -> list[GridPoint]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
