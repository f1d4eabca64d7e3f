"""`compare` returns its findings, with the means to draw them and to write a report."""

from typing import TYPE_CHECKING

from testbed.errors import UserError, some_of
from testbed.experiments.comparison.findings import Findings
from testbed.experiments.comparison.plots import differences_by_topic, recall_precision
from testbed.experiments.comparison.report import page
from testbed.experiments.table_formats import PAGE_SUFFIXES
from testbed.formats.outputs import Output
from testbed.formats.outputs.suffixes import check_suffix
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords

if TYPE_CHECKING:
    from testbed.experiments.plot import Plot


@checks_keywords
class Comparison(Findings):
    """`figures[run][measure]` is a mean, and `contrasts[run, measure]` is its test against the baseline."""

    def plot(self, path: PathLike | None = None, *, run: str | None = None) -> "Plot | None":
        """Draw recall-precision curves, or one run's differences by topic. With no path, return the figure."""
        if run not in (None, *self.figures):
            raise UserError(f"there is no run {run!r}; choose from {some_of(self.figures)}")
        return (recall_precision(self) if run is None else differences_by_topic(self, run)).show_or_write(path)

    def report(self, path: PathLike) -> None:
        """Write one HTML page that needs no other file: tables, recall-precision curves and differences by topic."""
        check_suffix(path, PAGE_SUFFIXES)
        Output(path).write(lambda: page(self))
