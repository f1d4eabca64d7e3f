"""Writing tables, pages and plots: once, whole, and never over an input."""

from collections.abc import Callable

from testbed.formats.compressing import write_as_named
from testbed.formats.files import PathLike
from testbed.machine.world import world


def write_once(path: PathLike, content: Callable[[], str | bytes]) -> None:
    """All ranks call this, and the first makes the content."""

    def write() -> None:
        made = content()
        with write_as_named(path) as file:
            file.write(made if isinstance(made, bytes) else f"{made}\n".encode(errors="replace"))

    world().once(write)
