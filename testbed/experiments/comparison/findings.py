"""A comparison's figures and tests are laid out as tables."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from testbed.errors import count_noun
from testbed.experiments.comparison.contrast import Contrast
from testbed.experiments.figures import Figures
from testbed.experiments.table_formats import Tabulated, format_of
from testbed.keywords import checks_keywords
from testbed.printing import printable
from testbed.tabulation import Cell, Table, figure

ALPHA = 0.05


@checks_keywords
@dataclass(repr=False)
class Findings(Tabulated):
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

    def details(self, published: bool = False) -> Table:
        """Return a row for each measure and run. `published` asks for that column even if it is empty."""
        published, rows = published or bool(self.published), []
        for measure in self.measures:
            others = self._published_cells(measure)
            for run, figures in self.figures.items():
                contrast = self.contrasts.get((run, measure))
                tests = contrast.cells() if contrast else [""] * len(Contrast._fields)
                rows.append([measure, run, figure(figures[measure]), *[others.get(run, "")] * published, *tests])
        return Table(["measure", "run", "mean", *["published"] * published, *Contrast._fields], rows)

    def summary(self) -> Table:
        """Return a row for each run, as a paper would print it."""
        columns = self.columns()
        rows = [
            [self.label(run, self.untested), *(cells.get(run, "") for cells in columns.values())]
            for run in self.figures
        ]
        return Table(["run", *columns], rows)

    def columns(self) -> dict[str, dict[str, Cell]]:
        """Return the summary's cells by heading and run."""
        columns: dict[str, dict[str, Cell]] = {}
        for measure in self.measures:
            means = {run: figures[measure] for run, figures in self.figures.items()}
            best = self.best_of(means, measure, self.untested)
            columns[measure] = {
                run: figure(mean)._replace(best=run in best, significant=self._differs(run, measure))
                for run, mean in means.items()
            }
            if published := self._published_cells(measure):
                columns[f"{measure}, published"] = published
        return columns

    def _published_cells(self, measure: str) -> dict[str, Cell]:
        return {run: figure(value) for (run, of), value in self.published.items() if of == measure}

    def _differs(self, run: str, measure: str) -> bool:
        return (run, measure) in self.contrasts and self.contrasts[run, measure].p_rand_holm < ALPHA

    @staticmethod
    def label(run: str, untested: Collection[str]) -> str:
        return f"{run} (saw its judgments)" if run in untested else run

    @staticmethod
    def best_of(means: dict[str, float], measure: str, untested: Collection[str]) -> list[str]:
        tested = {run: mean for run, mean in means.items() if run not in untested}
        best = (min if measure == "fallout" else max)(tested.values(), default=None)
        return [run for run, mean in tested.items() if mean == best]

    @property
    def key_to_details(self) -> str:
        return (
            f"{count_noun(len(self.topics), 'topic')}; the baseline is {printable(self.baseline)}. p_t: paired t-test; "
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
        match format := format_of(None, format):
            case "csv":
                return self.details().csv()
            case "text":
                return self.details().with_key("text", self.key_to_details)
        return self.summary().with_key(format, self.key_to_summary)

    def _repr_html_(self) -> str:
        details = f"<details><summary>Tests</summary>{self.details().notebook(self.key_to_details)}</details>"
        return self.summary().notebook(self.key_to_summary) + (details if self.contrasts else "")
