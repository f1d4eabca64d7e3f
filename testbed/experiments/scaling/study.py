"""What a scaling study found is written as tables and plots.

`startup_seconds` is the rest of a job: launching, imports, loading the kernels and ending. `bytes_sent` is the ranks'
own count of every message, without MPI's headers. `network_bytes` is what Linux counted on the hosts' interfaces, so it
leaves out shared memory and RDMA and includes other programs; scripts/on_loopback.sh makes it exact. `files_opened`
counts opened files and listed folders, but not calls of `stat`. `peak_memory` is resident bytes, with mapped files,
whatever earlier works left behind, and the compiler if the kernel cache was cold.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from testbed.experiments.drawing import Drawing
from testbed.experiments.older_outputs import older_study_files
from testbed.experiments.scaling import plots
from testbed.experiments.scaling.model import MOST_NODES, Network, fit_model
from testbed.experiments.scaling.points import Counts, Point, Series, group_series, largest_counts
from testbed.formats.outputs.folder import OutputFolder
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords
from testbed.tabulation import Cell, Table, figure

_TABLES = ("scaling", "counts", "phases", "model", "projection")
_PLOTS = ("speedup", "efficiency", "phases-build", "phases-search", "projection")
FILES = [*(f"{name}.csv" for name in _TABLES), *(f"{name}.png" for name in _PLOTS)]
_COUNTS = " ".join(Counts._fields)
_INCHES = (7, 4)


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return figure(value, "," if isinstance(value, int) else ".2g" if 0 < value < 0.01 else ".3f")
    return value or ""


def _table(header: str, rows: Iterable[Iterable[Any]]) -> Table:
    return Table(header.split(), [list(map(_cell, row)) for row in rows])


def _row(series: Series, point: Point) -> list[Any]:
    return [
        *(point.work, point.scaling, point.ranks, point.seconds, series.speedup(point), series.efficiency(point)),
        *(point.imbalance, point.startup, point.oversubscribed, point.bytes_sent),
        *(point.network_bytes, point.hosts, point.answer),
    ]


@checks_keywords
class Study:
    """`series` holds the measurements, and `projection` what the cost model makes of them."""

    def __init__(self, points: list[Point], bandwidth: float = 10.0, latency: float = 2.0) -> None:
        self.points, self.series, self.network = points, group_series(points), Network(bandwidth, latency)
        works = dict.fromkeys(series.work for series in self.series)
        self.models = [model for work in works if (model := fit_model([p for p in points if p.work == work]))]
        self.projection = [row for model in self.models for row in model.projection(self.network)]

    def table(self) -> Table:
        return _table(
            "work scaling ranks seconds speedup efficiency imbalance startup_seconds oversubscribed bytes_sent "
            "network_bytes hosts answer",
            (_row(series, point) for series in self.series for point in series.points),
        )

    def _projection_table(self, least_nodes: int = 1) -> Table:
        return _table(
            "work scaling nodes projected_seconds projected_speedup projected_efficiency largest_phase "
            "projected_bytes projected_messages",
            (row for row in self.projection if row.nodes >= least_nodes),
        )

    def counts(self) -> Table:
        """Return, for each point, the most that any rank counted."""
        points = (point for series in self.series for point in series.points)
        return _table(f"work scaling ranks {_COUNTS}", ((*one[:3], *largest_counts(one.counts)) for one in points))

    def _limits(self) -> Iterator[str]:
        """Say what would take the longest on the most nodes."""
        for model in self.models:
            for scaling, share in ("strong", 1 / MOST_NODES), ("weak", 1):
                phases = model.phases(MOST_NODES, share, self.network)
                shown = [name for name in sorted(phases, key=phases.__getitem__, reverse=True)[:3] if phases[name]]
                parts = ", ".join(f"{name} {phases[name] / sum(phases.values()):.0%}" for name in shown)
                yield f"  {model.work}, {scaling}: {parts}"

    def __repr__(self) -> str:
        measured = self.table()
        shown = Table(measured.header[:-4], [row[:-4] for row in measured.rows]).text()
        counts = self.counts().text()
        shown += f"\n\nThe most that one rank used to open the index and do the work, with memory in bytes:\n{counts}"
        if not self.models:
            return f"{shown}\n\nNo projection: it takes two rank counts at which every rank has a core."
        fitted = sorted({point.ranks for point in self.points if not point.oversubscribed})
        network = f"{self.network.bandwidth:g} GB/s per node and {self.network.latency:g} µs per message"
        return "\n".join(
            [
                f"{shown}\n\nProjection, not measured (fitted on {fitted[0]}-{fitted[-1]} ranks, assuming {network}):",
                self._projection_table(MOST_NODES).text(),
                "Each node runs one rank, and speed-ups are over one node. In weak scaling, the collection grows too.",
                f"\nWhat would limit {MOST_NODES:,} nodes, by its share of the projected time:",
                *self._limits(),
            ]
        )

    def _tables(self) -> dict[str, Table]:
        phases = (
            (point.work, point.scaling, point.ranks, rank, *timed, point.oversubscribed)
            for series in self.series
            for point in series.points
            for rank, seconds in enumerate(point.phases)
            for timed in seconds.items()
        )
        counts = (
            (*point[:3], rank, *own)
            for series in self.series
            for point in series.points
            for rank, own in enumerate(point.counts)
        )
        tables = {
            "scaling.csv": self.table(),
            "counts.csv": _table(f"work scaling ranks rank {_COUNTS}", counts),
            "phases.csv": _table("work scaling ranks rank phase seconds oversubscribed", phases),
        }
        if self.models:
            costs = ((model.work, phase, *cost) for model in self.models for phase, cost in model.costs.items())
            tables["model.csv"] = _table("work phase a_divided b_fixed c_talking", costs)
            tables["projection.csv"] = self._projection_table()
        return tables

    def _plots(self) -> dict[str, Any]:
        drawings = {f"{draw.__name__}.png": partial(draw, self.series) for draw in (plots.speedup, plots.efficiency)}
        for series in self.series:
            if series.scaling == "strong" and series.work in ("build", "search", "search+write"):
                # If both searches were timed, the one that writes comes later and takes the name.
                drawings[f"phases-{series.work.partition('+')[0]}.png"] = partial(plots.phases, series)
        return drawings | ({"projection.png": partial(plots.projection, self.projection)} if self.models else {})

    def write(self, folder: PathLike) -> None:
        contents: dict[str, Any] = {name: table.csv for name, table in self._tables().items()}
        contents |= {name: partial(Drawing(draw, _INCHES).image, "png") for name, draw in self._plots().items()}
        outputs = OutputFolder(folder, older_study_files)
        outputs.check(FILES)
        for name in FILES:
            if name in contents:
                outputs.write(name, contents[name])
            else:
                outputs.remove(name)
