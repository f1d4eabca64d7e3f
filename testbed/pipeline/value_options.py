"""--values and --missing are each given as NAME=FILE or NAME=NUMBER, a list of those, or a mapping from names."""

import os
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from testbed.errors import UserError
from testbed.formats.value_files import GivenValues
from testbed.formats.values import ADVICE, is_free_name, read_value, value_name, value_text
from testbed.inputs import FileSet, is_path, job_inputs
from testbed.methods import IN_PYTHON
from testbed.pipeline.spelling import as_list

_given = WeakKeyDictionary[FileSet, dict[tuple[str, int], GivenValues]]()  # A job is known by its inputs.


def pairs_in(given: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each name with what is given for it. A Series has its own name, and None stands for what is left out."""
    if isinstance(given, Mapping):
        yield from given.items()
        return
    for one in as_list(given):
        if isinstance(one, str):
            name, has_name, rest = one.partition("=")
            yield (name.strip(), rest.strip()) if has_name else (None, one)
        else:
            yield (one.name if hasattr(one, "items") and hasattr(one, "name") else None), one


def value_files(given: Any) -> list[str]:
    """Return the files that --values names."""
    sources = (os.fspath(source) for _, source in pairs_in(given) if is_path(source))
    return [file for file in sources if not file.startswith(IN_PYTHON)]


def _by_name(pairs: Iterator[tuple[Any, Any]], option: str, example: str) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, given in pairs:
        if not (name and isinstance(name, str)) or (isinstance(given, str) and not given):
            shown = name or (given if is_path(given) else type(given).__name__)
            raise UserError(f"{option}: cannot read {shown!s:.80}; give it as in {option} rank={example}")
        if name in named:
            raise UserError(f"{option}: {name} comes twice; give it once")
        named[name] = given
    return named


def _source(name: str, source: Any) -> str | GivenValues:
    if not is_free_name(name):
        raise UserError(
            f"--values: a model could not read doc.{name:.60} as a value; call it {value_name(name) or 'x'}"
        )
    if is_path(source) and not str(source).startswith(IN_PYTHON):
        return os.fspath(source)
    if is_path(source):
        raise UserError(f"--values: {name} was given as a Python object; give it again")
    if isinstance(source, GivenValues):
        return source
    if not hasattr(source, "items") or hasattr(source, "columns"):
        raise UserError(
            f"values[{name!r}] must be a file, a mapping from docnos or a Series, not {source!r:.60}. "
            "Give each value under its name, as in values={'rank': {'d1': 0.5}}."
        )
    # The points of a sweep then read it only once.
    return _given.setdefault(job_inputs(), {}).setdefault((name, id(source)), GivenValues(name, source))


def value_sources(given: Any) -> dict[str, str | GivenValues]:
    return {name: _source(name, source) for name, source in _by_name(pairs_in(given), "--values", "FILE").items()}


def default_values(given: Any) -> dict[str, float]:
    if isinstance(given, str | list | tuple):
        given = [pair for one in as_list(given) for pair in str(one).split(",")]
    defaults = {}
    for name, default in _by_name(pairs_in(given), "--missing", "0").items():
        if not (value := read_value(value_text(default))):
            raise UserError(f"--missing: {name} is {default!r:.60}; {ADVICE}")
        defaults[name] = value.number
    return defaults
