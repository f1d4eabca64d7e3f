"""An experiment's TOML file becomes plain tables, with its includes merged in and its variables filled in."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from testbed.errors import UserError, some_of
from testbed.experiments.experiment.nested_texts import texts_in
from testbed.formats.files import Decoding, read_text

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class PlanFile(NamedTuple):
    top: dict[str, Any]  # If there are collections, this has only the title and the folder of the whole.
    collections: dict[str, dict[str, Any]]  # Each is a whole experiment.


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
        items: list[Any] = []
        for item in value:  # A variable's list is spliced in, but one that is written here, such as a branch, stays.
            filled = _fill(item, variables, path)
            items += filled if isinstance(item, str) and isinstance(filled, list) else [filled]
        return items
    if not isinstance(value, str):
        return value
    whole = _VARIABLE.fullmatch(value)  # A variable that is the whole text may stand for a list or a number.
    return look_up(whole) if whole else _VARIABLE.sub(lambda found: str(look_up(found)), value)


def _fill_variables(tables: dict[str, Any], given: Mapping[str, Any], path: Path) -> dict[str, Any]:
    if not isinstance(variables := tables.get("variables", {}), dict):
        raise UserError(f"{path}: variables must be a table; write [variables]")
    if unknown := [name for name in given if name not in variables]:
        raise UserError(f"{path} has no variable {unknown[0]!r} to set; it has {some_of(variables, 20) or 'none'}")
    variables = variables | {name: _convert(variables[name], value) for name, value in given.items()}
    return _fill({key: tables[key] for key in tables if key != "variables"}, variables, path)


def _without_unused_indexes(tables: dict[str, Any]) -> dict[str, Any]:
    """A file may list the indexes of all its collections together, and each collection builds only its own."""
    if not isinstance(indexes := tables.get("indexes"), dict) or len(indexes) == 1:
        return tables
    used = set(texts_in([tables[key] for key in tables if key != "indexes"]))
    return tables | {"indexes": {name: own for name, own in indexes.items() if used & {name, *texts_in(own)}}}


def read_plan_file(path: Path, given: Mapping[str, Any], decoding: Decoding) -> PlanFile:
    tables = _read_tables(path, decoding)
    if (collections := tables.pop("collections", None)) is None:
        return PlanFile(_fill_variables(tables, given, path), {})
    if not (collections and isinstance(collections, dict) and all(type(own) is dict for own in collections.values())):
        raise UserError(f"{path}: give each collection a table, as in [collections.cranfield]")
    merged = {}
    for name, own in collections.items():
        if common := own.keys() & {"baseline", "out", "include", "collections"}:
            raise UserError(f"{path}: collection {name!r}: {min(common)} is for all collections; put it at the top")
        merged[name] = _without_unused_indexes(_fill_variables(merge_tables(tables, own), given, path))
    top: dict[str, Any] = {key: tables[key] for key in tables if key in ("title", "out", "variables")}
    return PlanFile(
        _fill_variables(top, {key: given[key] for key in given if key in top.get("variables", ())}, path), merged
    )
