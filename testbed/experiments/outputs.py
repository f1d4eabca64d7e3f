"""Writing tables, pages and plots: once, whole, and never over an input."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from testbed.errors import UserError
from testbed.formats.files import PathLike, write_whole
from testbed.machine.world import world

FORMATS = ("text", "csv", "latex", "markdown")
_BY_SUFFIX = {".csv": "csv", ".tex": "latex", ".md": "markdown"}


def format_of(path: PathLike | None, format: str | None) -> str:
    """The table format that was asked for, or else the one that the file's name suggests."""
    if format not in (None, *FORMATS):
        raise UserError(f"there is no table format {format!r}; choose from {', '.join(FORMATS)}")
    return format or _BY_SUFFIX.get(Path(path or "").suffix.lower(), "text")


def check_not_input(outputs: Iterable[PathLike | None], inputs: Iterable[Any]) -> None:
    read = {os.path.realpath(source) for source in inputs if isinstance(source, str | os.PathLike)}
    for output in filter(None, outputs):
        if os.path.realpath(output) in read:
            raise UserError(f"{output} is one of the inputs; write to another file")


def write_once(path: PathLike, content: Callable[[], str | bytes]) -> None:
    """All ranks call this, and the first makes the content."""

    def write() -> None:
        made = content()
        with write_whole(path) as file:
            file.write(made if isinstance(made, bytes) else f"{made}\n".encode(errors="replace"))

    world().once(write)
