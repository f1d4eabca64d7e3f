"""What a comparison finds, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from testbed.experiments.figures import Figures
from testbed.experiments.table_formats import format_of
from testbed.experiments.tables import Cell, Number, Table, figure, printable
from testbed.formats.files import PathLike
from testbed.formats.outputs import Output

if TYPE_CHECKING:
    import pandas

ALPHA = 0.05


class Contrast(NamedTuple):
    """One run against the baseline, on one measure."""

    difference: float
    wins: int
    ties: int
    losses: int
    p_t: float
    p_t_holm: float
    p_rand: float
    p_rand_holm: float

    def cells(self) -> list[Cell]:
        counts = [figure(count, "d") for count in self[1:4]]
        return [figure(self.difference, "+.4f"), *counts, *(figure(p, ".1e" if p < 1e-4 else ".4f") for p in self[4:])]


@dataclass(repr=False)
class Comparison:
    """`figures[run][measure]` is a mean, and `contrasts[run, measure]` its test against the baseline."""

    figures: dict[str, Figures]
    contrasts: dict[tuple[str, str], Contrast]
    measures: list[str]
    baseline: str
    title: str = "Comparison of runs"
    published: Mapping[tuple[str, str], float] = field(default_factory=dict)  # others' figures, to show beside ours
    reused: list[str] = field(default_factory=list)  # the runs that an experiment did not have to make again

    @property
    def topics(self) -> list[str]:
        return list(self.figures[self.baseline].per_topic[self.measures[0]])

    def _published(self, run: str, measure: str) -> Cell:
        return figure(self.published[run, measure]) if (run, measure) in self.published else ""

    def details(self) -> Table:
        """A row for each measure and run."""
        rows = []
        for measure in self.measures:
            for run, figures in self.figures.items():
                published = [self._published(run, measure)] if self.published else []
                contrast = self.contrasts.get((run, measure))
                tests = contrast.cells() if contrast else [""] * len(Contrast._fields)
                rows.append([measure, run, figure(figures[measure]), *published, *tests])
        return Table(["measure", "run", "mean", *["published"] * bool(self.published), *Contrast._fields], rows)

    def summary(self) -> Table:
        """A row for each run, as a paper would print it."""
        columns: dict[str, list[Cell]] = {"run": list(self.figures)}
        for measure in self.measures:
            columns[measure] = [self._marked(run, measure) for run in self.figures]
            if any(published := [self._published(run, measure) for run in self.figures]):
                columns[f"{measure}, published"] = published
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def _marked(self, run: str, measure: str) -> Number:
        mean, contrast = self.figures[run][measure], self.contrasts.get((run, measure))
        best = (min if measure == "fallout" else max)(figures[measure] for figures in self.figures.values())
        significant = contrast is not None and contrast.p_rand_holm < ALPHA
        return figure(mean)._replace(best=mean == best, significant=significant)

    @property
    def key_to_details(self) -> str:
        count = len(self.topics)
        return (
            f"{count:,} topic{'s' * (count > 1)}; the baseline is {printable(self.baseline)}. p_t: paired t-test; "
            "p_rand: randomisation test; both two-sided.\nholm: corrected for the runs compared on that measure."
        )

    @property
    def key_to_summary(self) -> str:
        return (
            f"Bold: the best. A dagger: differs from the baseline, which is the first row, at p < {ALPHA} "
            "(two-sided randomisation test, Holm-corrected)."
        )

    def table(self, format: str = "text") -> str:
        """As "text" or "csv", every test. As "latex" or "markdown", the means with their significance marked."""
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

    def write(self, path: PathLike, format: str | None = None) -> None:
        """The table; by default in the format that the name ends in: .csv, .tex, .md, or else text."""
        Output(path).write(lambda: self.table(format_of(path, format)))

    def report(self, path: PathLike) -> None:
        """One HTML page that needs no other file: tables, recall-precision curves and differences by topic."""
        from testbed.experiments.comparison.report import page

        Output(path).write(lambda: page(self))
