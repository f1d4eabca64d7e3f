"""What `compare` returns: its findings, and the means to write them."""

from testbed.experiments.comparison.findings import Findings
from testbed.experiments.comparison.report import page
from testbed.experiments.table_formats import PAGE_SUFFIXES, check_suffix, format_of
from testbed.formats.files import PathLike
from testbed.formats.outputs import Output
from testbed.keywords import checked_methods


@checked_methods
class Comparison(Findings):
    """`figures[run][measure]` is a mean, and `contrasts[run, measure]` is its test against the baseline."""

    def write(self, path: PathLike, format: str | None = None) -> None:
        """Write the table. By default its format is the one that the suffix names: .csv, .tex or .md, or else text."""
        Output(path).write(lambda: self.table(format_of(path, format)))

    def report(self, path: PathLike) -> None:
        """Write one HTML page that needs no other file: tables, recall-precision curves and differences by topic."""
        check_suffix(path, PAGE_SUFFIXES)
        Output(path).write(lambda: page(self))
