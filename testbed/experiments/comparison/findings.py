"""What a comparison finds, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from testbed.experiments.comparison.contrast import Contrast
from testbed.experiments.figures import Figures
from testbed.experiments.table_formats import format_of
from testbed.experiments.tables import Cell, Number, Table, figure
from testbed.keywords import checked_methods
from testbed.printing import printable

if TYPE_CHECKING:
    import pandas

ALPHA = 0.05


@checked_methods
@dataclass(repr=False)
class Findings:
    figures: dict[str, Figures]
    contrasts: dict[tuple[str, str], Contrast]
    measures: list[str]
    baseline: str
    untested: list[str]  # These runs were made with the judgments that score them.
    title: str = "Comparison of runs"
    published: Mapping[tuple[str, str], float] = field(default_factory=dict)  # These are others' figures.
    reused: list[str] = field(default_factory=list)  # An experiment did not have to make these runs again.

    @property
    def topics(self) -> list[str]:
        return list(self.figures[self.baseline].per_topic[self.measures[0]])

    def _published(self, run: str, measure: str) -> Cell:
        return figure(self.published[run, measure]) if (run, measure) in self.published else ""

    def details(self) -> Table:
        """Return a row for each measure and run."""
        rows = []
        for measure in self.measures:
            for run, figures in self.figures.items():
                published = [self._published(run, measure)] if self.published else []
                contrast = self.contrasts.get((run, measure))
                tests = contrast.cells() if contrast else [""] * len(Contrast._fields)
                rows.append([measure, run, figure(figures[measure]), *published, *tests])
        return Table(["measure", "run", "mean", *["published"] * bool(self.published), *Contrast._fields], rows)

    def summary(self) -> Table:
        """Return a row for each run, as a paper would print it."""
        columns: dict[str, list[Cell]] = {"run": list(map(self._label, self.figures))}
        for measure in self.measures:
            columns[measure] = [self._mark(run, measure) for run in self.figures]
            if any(published := [self._published(run, measure) for run in self.figures]):
                columns[f"{measure}, published"] = published
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def _label(self, run: str) -> str:
        return f"{run} (saw its judgments)" if run in self.untested else run

    def _mark(self, run: str, measure: str) -> Number:
        mean, contrast = self.figures[run][measure], self.contrasts.get((run, measure))
        means = [figures[measure] for name, figures in self.figures.items() if name not in self.untested]
        best = run not in self.untested and mean == (min if measure == "fallout" else max)(means)
        significant = contrast is not None and contrast.p_rand_holm < ALPHA
        return figure(mean)._replace(best=best, significant=significant)

    @property
    def key_to_details(self) -> str:
        count = len(self.topics)
        return (
            f"{count:,} topic{'s' * (count > 1)}; the baseline is {printable(self.baseline)}. p_t: paired t-test; "
            "p_rand: randomisation test; both two-sided.\nholm: corrected for the runs compared on that measure."
        ) + self._key_to_untested("\n")

    @property
    def key_to_summary(self) -> str:
        return (
            f"Bold: the best. A dagger: differs from the baseline, which is the first row, at p < {ALPHA} "
            "(two-sided randomisation test, Holm-corrected)."
        ) + self._key_to_untested(" ")

    def _key_to_untested(self, separator: str) -> str:
        if not self.untested:
            return ""
        return f"{separator}Not tested: a run that was made with the judgments that score it, or any run against it."

    def table(self, format: str = "text") -> str:
        """Return every test as "text" or "csv", or the means with significance marks as "latex" or "markdown"."""
        match format_of(None, format):
            case "csv":
                return self.details().csv()
            case "latex":
                return f"% {self.key_to_summary}\n{self.summary().latex()}"
            case "markdown":
                return f"{self.summary().markdown()}\n\n{self.key_to_summary}"
        return f"{self.details().text()}\n\n{self.key_to_details}"

    def __repr__(self) -> str:
        return self.table()

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        header, rows = self.details()
        values = [[cell.value if isinstance(cell, Number) else cell or None for cell in row] for row in rows]
        return pandas.DataFrame(values, columns=header)
