"""An output never takes the place of an input."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from testbed.errors import UserError

_MAY_NAME_FILES = ("judgments", "rerank", "stop", "thesaurus", "clusters", "profiles", "model", "position")


def inputs_of(settings: dict[str, Any], topics: Any) -> list[Any]:
    return [topics, *map(settings.get, _MAY_NAME_FILES)]


def refuse_to_overwrite(option: str, output: Any, inputs: Iterable[Any]) -> None:
    """An input is a file, perhaps followed by :function or :parameters, or a folder. Anything else is passed over."""
    if not Path(output).is_file():
        return
    named = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    paths = {Path(name.rsplit(":", cuts)[0]).resolve() for name in named for cuts in range(3)}
    if not paths.isdisjoint([target := Path(output).resolve(), target.parent]):
        raise UserError(f"{option} {output} would overwrite an input; choose another name")
