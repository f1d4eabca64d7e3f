"""An output never takes the place of an input."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from testbed.errors import UserError


def check_not_input(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """An input is a file, perhaps followed by :function or :parameters, or a folder. Anything else is passed over."""
    named = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    paths = {Path(os.path.realpath(name.rsplit(":", cuts)[0])) for name in named for cuts in range(3)}
    for output in filter(None, outputs):
        target = Path(output).resolve()
        if target.is_file() and not paths.isdisjoint([target, target.parent]):
            raise UserError(f"{output} is one of the inputs, and will not be overwritten; write to another file")
