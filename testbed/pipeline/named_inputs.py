"""A run's settings may name files, indexes, models and code, which are listed here."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from testbed.inputs import PathLike, is_path
from testbed.methods import code_file, file_and_pairs
from testbed.pipeline.settings import SETTINGS, flat_settings
from testbed.pipeline.stages.rescore import is_neural
from testbed.pipeline.value_options import value_files
from testbed.text.stop import STOP_LISTS


def _settings_naming(settings: Mapping[str, Any], kind: str, *more: str) -> Iterator[tuple[str, Any]]:
    """Yield the settings, those of listed stages included, that name this kind of thing or are among `more`."""
    for flat in flat_settings(settings):
        for name, value in flat.items():
            if value is not None and (name in more or (name in SETTINGS and SETTINGS[name].type.names == kind)):
                yield name, value


def code_files(settings: Mapping[str, Any]) -> list[str]:
    """Return the Python files that the settings name as `file.py:function`."""
    methods = [
        method for _, method in _settings_naming(settings, "method", "stage", "method") if isinstance(method, str)
    ]
    return [code_file(method) for method in methods if ".py:" in method]


def files_under(path: str) -> list[str]:
    """Return the file, or all those of the folder. A model's name on the hub has none."""
    return sorted(str(one) for one in (Path(path), *Path(path).rglob("*")) if one.is_file())


def cross_encoders(settings: Mapping[str, Any]) -> list[str]:
    """Return the cross-encoders that the settings name. Each is a folder or a name on the hub."""
    scorers = (flat.get("rescore") for flat in flat_settings(settings))
    names = (file_and_pairs(os.fspath(scorer))[0] for scorer in scorers if scorer and is_neural(scorer))
    return [name for name in names if name != "dense"]


def data_files(settings: Mapping[str, Any]) -> Iterator[str]:
    """Yield the files and data sets that the settings name, without their parameters."""
    yield from (file for name in cross_encoders(settings) for file in files_under(name))
    for name, value in _settings_naming(settings, "data", "profiles"):
        if name == "values":
            yield from value_files(value)
        elif is_path(value) and not (name == "stop" and _is_word_list(value)):
            yield file_and_pairs(os.fspath(value))[0]


def other_indexes(settings: Mapping[str, Any]) -> list[Any]:
    """Return the indexes that the settings name. Each is a path, a list of paths or an `Index`."""
    return [index for _, index in _settings_naming(settings, "index")]


def names_nothing(settings: Mapping[str, Any]) -> bool:
    """Return whether the settings are sure to mean the same later: they name no file, index or user's code."""
    data = [
        value
        for name, value in _settings_naming(settings, "data")
        if name != "stop" or value not in ("auto", *STOP_LISTS)
    ]
    return not (data or code_files(settings) or other_indexes(settings))


def _is_word_list(stop: PathLike) -> bool:
    """A built-in list wins over a file of its name, but a file wins over a language or words with commas."""
    return isinstance(stop, str) and (stop == "auto" or stop.lower() in STOP_LISTS or not os.path.exists(stop))  # noqa: PTH110
