"""The command line, experiment files and records spell stages as text or as plain data.

`name:key=value` and `{"stage": name, key: value}` are the same stage. A user's own has the name `file.py:Class`.
"""

import dataclasses
import os
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any

from testbed.errors import UserError
from testbed.methods import IN_PYTHON, parse_method, recorded_name, unknown
from testbed.pipeline.option import ANYTHING, REQUIRED, Option, options_of
from testbed.pipeline.stage import BUILT_IN, Stage, stage_name
from testbed.user_code import explain_errors, load_once

PLAIN = frozenset([str, int, float, bool, type(None)])
PLACES = ("before", "after")  # These keys say where a stage goes in the usual list.


def as_list(stages: Any) -> list[Any]:
    """Return a list of stages, in any spelling, from one or from several."""
    return [] if stages is None else list(stages) if isinstance(stages, list | tuple) else [stages]


def as_table(spelt: str | Mapping[str, Any]) -> dict[str, Any]:
    """Return a stage's mapping. Any parameter that was written as text is still text."""
    table = {"stage": spelt} if isinstance(spelt, str) else spelt
    if not isinstance(table, Mapping) or not isinstance(table.get("stage"), str):
        raise UserError(f'a stage is an object, "name:key=value" or {{"stage": name, key: value}}, not {spelt!r:.80}')
    method = parse_method(table["stage"], "--stage")
    values = {str(key).replace("-", "_"): value for key, value in (method.values | dict(table)).items()}
    return values | {"stage": str(method._replace(values={}))}


def name_of(spelt: Any) -> str:
    """Return the name by which other stages and grids refer to this one."""
    return stage_name(spelt if isinstance(spelt, Stage) else as_table(spelt)["stage"].rpartition(":")[2])


def with_option(spelt: Any, key: str, value: Any) -> Any:
    """Return a stage, in the spelling that it had, with another value for one option."""
    if not isinstance(spelt, Stage):
        return as_table(spelt) | {key: value}
    _check_keys(type(spelt), [key])
    return dataclasses.replace(spelt, **{key: value})


def _check_keys(owner: type[Stage], keys: Any) -> None:
    options = options_of(owner)
    for key in keys:
        if key not in options:
            raise UserError(f"{owner.__name__} has no option {key!r}; it has {', '.join(options) or 'none'}")


def _find_class(name: str) -> type[Stage]:
    file, _, own = name.rpartition(":")
    if not file:
        if stage_name(name) not in BUILT_IN:
            raise unknown("--stage", name, [*sorted(BUILT_IN), "or file.py:Class"])
        return BUILT_IN[stage_name(name)]
    found = load_once(file, own)
    if not (isinstance(found, type) and issubclass(found, Stage)):
        raise UserError(f"{name} is not a stage; derive a class from QueryStage or RankingStage, or use --rescore")
    if found.__name__ == own and found not in BUILT_IN.values():
        found._file = file
    return _check_class(found)


def _check_class(owner: type[Stage]) -> type[Stage]:
    if "__dataclass_fields__" not in vars(owner) and vars(owner).get("__annotations__"):
        raise UserError(f"put @dataclass(frozen=True) before the class {owner.__name__}, so that it has options")
    return owner


def _read_value(value: Any, declared: Option) -> Any:
    if isinstance(value, Mapping) and isinstance(value.get("stage"), str):
        return make_stage(value)
    if isinstance(value, str) and (declared.type is ANYTHING or not declared.type.accepts(value)):
        for convert in (int, float, lambda text: {"true": True, "false": False}[text.lower()]):
            with suppress(ValueError, KeyError):
                return convert(value)
    return value


def make_stage(spelt: Any, ignored: tuple[str, ...] = ()) -> Stage:
    """Return the stage that is spelt so. This runs a user's file if it names one."""
    if isinstance(spelt, Stage):
        _check_class(type(spelt))
        return spelt
    if isinstance(spelt, type) and issubclass(spelt, Stage):
        raise UserError(f"give an instance of the stage, as {spelt.__name__}(), and not its class")
    values = {key: value for key, value in as_table(spelt).items() if key not in ignored}
    owner = _find_class(values.pop("stage"))
    _check_keys(owner, values)
    options = options_of(owner)
    if missing := [key for key, declared in options.items() if declared.default is REQUIRED and key not in values]:
        raise UserError(f"{owner.__name__} needs a value for {' and '.join(missing)}")
    values = {key: _read_value(value, options[key]) for key, value in values.items()}
    with explain_errors(owner._file) if owner._file else nullcontext():
        return owner(**values)


def _describe(stage: Stage) -> dict[str, Any]:
    """Return a stage as plain data. A user's defaults are left out, as they may be any object."""
    owner, name = type(stage), stage_name(stage)
    values = {key: (getattr(stage, key), declared.default) for key, declared in options_of(owner).items()}
    if BUILT_IN.get(name) is owner:
        return {"stage": name} | {key: plain(value) for key, (value, _) in values.items()}
    name = f"{owner._file}:{owner.__name__}" if vars(owner).get("_file") else IN_PYTHON + owner.__name__
    return {"stage": name} | {key: plain(value) for key, (value, usual) in values.items() if value is not usual}


def plain(value: Any) -> Any:
    """Return a value as a record holds it."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, Stage):
        return _describe(value)
    if hasattr(value, "paths"):
        return plain(value.paths)
    if hasattr(value, "lists"):  # A run has plain results already, and very many.
        return dict(value)
    if isinstance(value, Mapping):
        return {str(key)[:]: plain(item) for key, item in value.items()}  # A slice of any string is a plain one.
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in (value if isinstance(value, list | tuple) else sorted(value, key=str))]
    if type(value).__module__ == "numpy":
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else recorded_name(value)
