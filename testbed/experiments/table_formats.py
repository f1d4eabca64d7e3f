"""A table is written in the format that an option or the file's suffix names."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from testbed.errors import UserError
from testbed.formats.outputs import Output
from testbed.formats.outputs.suffixes import check_suffix
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords
from testbed.tabulation import Number, Table

if TYPE_CHECKING:
    import pandas

FORMATS = ("text", "csv", "latex", "markdown")
PAGE_SUFFIXES = (".html", ".htm")
_BY_SUFFIX = {".csv": "csv", ".tex": "latex", ".md": "markdown"}


def format_of(path: PathLike | None, format: str | None) -> str:
    """Return the table format that was asked for, or else the one that the file's suffix names."""
    if format not in (None, *FORMATS):
        raise UserError(f"there is no table format {format!r}; choose from {', '.join(FORMATS)}")
    suffix = check_suffix(path or "", [".txt", *_BY_SUFFIX])
    return format or _BY_SUFFIX.get(suffix, "text")


@checks_keywords
class Tabulated(ABC):
    """A result that is a table can be printed, written, or turned into a data frame."""

    @abstractmethod
    def details(self) -> Table: ...

    @abstractmethod
    def table(self, format: str = "text") -> str: ...

    def __repr__(self) -> str:
        return self.table()

    def write(self, path: PathLike, format: str | None = None) -> None:
        """Write the table. By default its format is the one that the suffix names: .csv, .tex or .md, or else text."""
        Output(path).write(lambda: self.table(format_of(path, format)))

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        header, rows, _ = self.details()
        values = [[cell.value if isinstance(cell, Number) else cell or None for cell in row] for row in rows]
        return pandas.DataFrame(values, columns=header)
