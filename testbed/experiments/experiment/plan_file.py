"""An experiment's TOML file as plain tables: what it includes merged in, and its variables filled in."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from testbed.errors import UserError, some_of
from testbed.formats.files import Decoding, read_text

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def merge_tables(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {key: over[key] for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)}
    return {**under, **over, **{key: merge_tables(under[key], table) for key, table in both.items()}}


def _read_tables(path: Path, decoding: Decoding, including: tuple[Path, ...] = ()) -> dict[str, Any]:
    try:
        tables = tomllib.loads(read_text(path, decoding))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f'{path}: this is not TOML: {error}. Write lines as key = "text", each key once.') from None
    if (included := tables.pop("include", None)) is None:
        return tables
    if not isinstance(included, str) or path.resolve() in including:
        raise UserError(f"{path}: include must name one other file, which does not lead back to this one")
    return merge_tables(_read_tables(path.parent / included, decoding, (*including, path.resolve())), tables)


def _convert(default: Any, given: Any) -> Any:
    """A value typed on the command line is text, unless it replaces a number or a switch."""
    if isinstance(given, str) and isinstance(default, int | float):
        try:
            return tomllib.loads(f"value = {given}")["value"]
        except tomllib.TOMLDecodeError:
            raise UserError(f"--set: {given!r} cannot replace {default!r}; give a value of that kind") from None
    return str(given) if isinstance(given, Path) else given


def _fill(value: Any, variables: Mapping[str, Any], path: Path) -> Any:
    def look_up(found: re.Match[str]) -> Any:
        if found[1] not in variables:
            raise UserError(f"{path}: {found[0]} has no value; give it one under [variables]")
        return variables[found[1]]

    if isinstance(value, dict):
        return {key: _fill(item, variables, path) for key, item in value.items()}
    if isinstance(value, list):
        items = [_fill(item, variables, path) for item in value]
        return [inner for item in items for inner in (item if isinstance(item, list) else [item])]
    if not isinstance(value, str):
        return value
    whole = _VARIABLE.fullmatch(value)  # A variable that is the whole text may stand for a list or a number.
    return look_up(whole) if whole else _VARIABLE.sub(lambda found: str(look_up(found)), value)


def read_plan_file(path: Path, given: Mapping[str, Any], decoding: Decoding) -> dict[str, Any]:
    tables = _read_tables(path, decoding)
    if not isinstance(variables := tables.pop("variables", {}), dict):
        raise UserError(f"{path}: variables must be a table; write [variables]")
    if unknown := [name for name in given if name not in variables]:
        raise UserError(f"{path} has no variable {unknown[0]!r} to set; it has {some_of(variables, 20) or 'none'}")
    return _fill(tables, variables | {name: _convert(variables[name], value) for name, value in given.items()}, path)
