"""The comparisons on several collections make one table."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from testbed.experiments.comparison.result import Comparison
from testbed.experiments.table_formats import Tabulated, format_of
from testbed.keywords import checks_keywords
from testbed.tabulation import Cell, Table, figure


@checks_keywords
class Comparisons(Tabulated, Mapping[str, Comparison]):
    """`result["cranfield"]` is one collection's comparison. Each collection is tested by itself."""

    def __init__(self, title: str, by_collection: dict[str, Comparison]) -> None:
        self.title, self._by_collection = title, by_collection

    def __getitem__(self, collection: str) -> Comparison:
        return self._by_collection[collection]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_collection)

    def __len__(self) -> int:
        return len(self._by_collection)

    def details(self) -> Table:
        """Return a row for each collection, measure and run."""
        published = any(part.published for part in self.values())
        tables = {name: part.details(published) for name, part in self.items()}
        header = next(iter(tables.values())).header
        return Table(["collection", *header], [[name, *row] for name, table in tables.items() for row in table.rows])

    def summary(self) -> Table:
        """Return a row for each run, with each collection's columns and then the means over the collections."""
        parts = list(self.values())
        runs = list(dict.fromkeys(run for part in parts for run in part.figures))
        untested = {run for part in parts for run in part.untested}
        columns = [(name, *column) for name, part in self.items() for column in part.columns().items()]
        for measure in parts[0].measures:
            if len(parts) > 1 and all(measure in part.measures for part in parts):
                columns.append(("mean", measure, _means(parts, measure, untested)))
        groups, header, cells = zip(*columns, strict=True)
        rows = [[Comparison.label(run, untested), *(column.get(run, "") for column in cells)] for run in runs]
        return Table(["run", *header], rows, ["", *groups])

    @property
    def key_to_summary(self) -> str:
        return max((part.key_to_summary for part in self.values()), key=len) + " The means are not tested."

    def table(self, format: str = "text") -> str:
        """Return every test as "csv", or the means with significance marks as "text", "latex" or "markdown"."""
        if (format := format_of(None, format)) == "csv":
            return self.details().csv()
        key = self.key_to_summary
        return self.summary().with_key(format, key[key.index("A dagger") :] if format == "text" else key)

    def _repr_html_(self) -> str:
        return self.summary().notebook(self.key_to_summary)


def _means(parts: list[Comparison], measure: str, untested: set[str]) -> dict[str, Cell]:
    runs = [run for run in parts[0].figures if all(run in part.figures for part in parts)]
    means = {run: fmean(part.figures[run][measure] for part in parts) for run in runs}
    best = Comparison.best_of(means, measure, untested)
    return {run: figure(mean)._replace(best=run in best) for run, mean in means.items()}
