"""A parser knows where a fault is, and its caller knows in which file."""

from collections.abc import Iterator
from contextlib import contextmanager

from testbed.errors import UserError
from testbed.inputs import PathLike


class Malformed(Exception):
    """A file has a fault at an offset or a line. The reader that knows the file turns this into a `UserError`."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = int(offset)


@contextmanager
def locate_faults(path: PathLike) -> Iterator[None]:
    """Report a fault whose offset is a line of this file."""
    try:
        yield
    except Malformed as fault:
        raise UserError(f"{path}:{fault.offset}: {fault}") from None
