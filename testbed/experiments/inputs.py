"""What a run is made from, when its settings come from a file or a grid and not from typed options."""

import os
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, get_args

from testbed.api.settings import Settings, settings_from
from testbed.errors import UserError

_NUMBERS = [name for name, kind in Settings.__annotations__.items() if {int, float} & {kind, *get_args(kind)}]


def _fits(name: str, value: Any) -> bool:
    default = Settings._field_defaults[name]
    if value is None:
        return default is None or name == "stop"
    if name in _NUMBERS:
        return isinstance(value, Real)
    if isinstance(default, bool):
        return isinstance(value, int)
    if Settings.__annotations__[name] in (str, str | None):
        return isinstance(value, str)
    if isinstance(value, list | dict):
        words = all(isinstance(item, str | os.PathLike) for item in value)
        return words and name not in ("model", "position") and (name != "field_weights" or isinstance(value, dict))
    return not isinstance(value, Real) or isinstance(default, Real)


def checked_settings(options: Mapping[str, Any]) -> Settings:
    """A value of the wrong kind is refused here, before it fails deep in a run or, as "false" would, counts as true."""
    for name, value in options.items():
        if name in Settings._fields and not _fits(name, value):
            is_switch = isinstance(Settings._field_defaults[name], bool)
            wanted = (
                "true or false" if is_switch else "a number" if name in _NUMBERS else "text, as `testbed run` takes"
            )
            raise UserError(f"{name} cannot be {value!r:.80}; give {wanted}")
    if options.get("save_queries") is not None:
        raise UserError("save_queries is for a single run; make that one with `testbed run`")
    return settings_from(options)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
