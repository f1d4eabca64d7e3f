"""The test-bed speaks to its user through errors, which stop the work, and notes, which do not."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from testbed.printing import harmless


def _make_harmless(note: logging.LogRecord) -> bool:
    note.msg, note.args = harmless(note.getMessage()), ()
    return True


# Warnings reach standard error unless the program configures logging otherwise; the command also shows info.
notes = logging.getLogger("testbed")
notes.addFilter(_make_harmless)


class UserError(Exception):
    """The user can put this right. The message names the place and the remedy."""

    def __str__(self) -> str:
        return harmless(super().__str__())


class DamagedIndexError(UserError):
    """An index's files are not as they were written."""


class RankCrashError(RuntimeError):
    """All ranks raise this if one of them meets an unexpected exception."""


@contextmanager
def locate_errors(place: object) -> Iterator[None]:
    """Put the place of a mistake, such as a file or an option, in front of its message."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def some_of(names: Iterable[object], most: int = 8) -> str:
    """Return a list that is short enough for a message."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def count_noun(number: float, one: str, several: str | None = None) -> str:
    """Return `1 topic` or `1,200 topics`."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"
