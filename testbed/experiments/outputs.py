"""Writing tables, pages and plots: once, whole, and never over an input."""

from collections.abc import Callable
from pathlib import Path

from testbed.errors import UserError
from testbed.formats.compressing import compression_of, write_as_named
from testbed.formats.files import PathLike
from testbed.machine.world import world

FORMATS = ("text", "csv", "latex", "markdown")
_BY_SUFFIX = {".csv": "csv", ".tex": "latex", ".md": "markdown"}


def format_of(path: PathLike | None, format: str | None) -> str:
    """The table format that was asked for, or else the one that the file's name suggests."""
    if format not in (None, *FORMATS):
        raise UserError(f"there is no table format {format!r}; choose from {', '.join(FORMATS)}")
    name = Path(path or "")
    return format or _BY_SUFFIX.get(Path(name.stem if compression_of(name) else name).suffix.lower(), "text")


def write_once(path: PathLike, content: Callable[[], str | bytes]) -> None:
    """All ranks call this, and the first makes the content."""

    def write() -> None:
        made = content()
        with write_as_named(path) as file:
            file.write(made if isinstance(made, bytes) else f"{made}\n".encode(errors="replace"))

    world().once(write)
