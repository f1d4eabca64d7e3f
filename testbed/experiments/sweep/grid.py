"""A grid as users write it, and the settings of each of its points."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import product
from typing import Any

from testbed.errors import UserError
from testbed.methods import parse_method, parse_pairs
from testbed.models.registry import find_model
from testbed.pipeline.settings import SETTINGS, build_pipeline
from testbed.pipeline.spelling import listed, name_of, with_option
from testbed.pipeline.stage import stage_name

Point = dict[str, Any]
GridSource = Mapping[str, Any] | str | Iterable[str]

MOST_POINTS = 100_000
_NUMBER = r"\s*[-+]?(?:\d{1,18}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?\s*"
_METHODS = [name for name, declared in SETTINGS.items() if declared.type.names == "method"]
_NONE_IS_A_NAME = ("stem", "stop")


def spell(value: Any) -> str:
    """Return a value as it is written on the command line."""
    return str(value).lower() if value is None or isinstance(value, bool) else getattr(value, "__name__", str(value))


def _value(text: str, name: str) -> Any:
    if re.fullmatch(_NUMBER, text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    words = {"true": True, "false": False} | ({} if name in _NONE_IS_A_NAME else {"none": None})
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


def points_of(grid: dict[str, list[Any]]) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _owner(parameter: str, settings: Mapping[str, Any]) -> str:
    """Return the method that a bare parameter belongs to."""
    return (
        "feedback"
        if settings.get("feedback") and parameter not in find_model(settings.get("model", "bm25")).parameters
        else "model"
    )


def options_at(point: Point, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords of `Index.run` at a point. A name is a setting, `setting.parameter` or a bare parameter."""
    chosen = {**options, **{name: value for name, value in point.items() if name in SETTINGS}}
    if "feedback" in point and point["feedback"] is None:
        chosen["feedback"] = "none"  # With judgments, None would stand for Rocchio.
    settings = build_pipeline(chosen).settings
    for name, value in point.items():
        if name in SETTINGS:
            continue
        setting, _, parameter = name.rpartition(".")
        setting = setting or _owner(parameter, settings)
        method = chosen.get(setting) or settings.get(setting)
        lists = {key: listed(chosen.get(key)) for key in ("stage", "stages")}
        if key := next((key for key in lists if stage_name(setting) in map(name_of, lists[key])), None):
            chosen[key] = [
                with_option(stage, parameter, value) if name_of(stage) == stage_name(setting) else stage
                for stage in lists[key]
            ]
        elif isinstance(method, str) and setting in _METHODS:
            parsed = parse_method(method, f"--{setting}")
            chosen[setting] = str(parsed._replace(values=parsed.values | {parameter: str(value)}))
        elif setting == "model" and method:
            chosen[setting] = find_model(chosen[setting]).using(**{parameter: value})
        elif setting == "field_weights":
            weights = parse_pairs(method, "--field-weights") if isinstance(method, str) else method
            chosen[setting] = {**(weights or {}), parameter: value}
        else:
            raise UserError(f"--grid {name}: name a method for it to vary, with one of --{', --'.join(_METHODS)}")
    return chosen
