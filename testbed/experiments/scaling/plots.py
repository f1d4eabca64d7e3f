"""A study is drawn as its speed-up, its efficiency, the times of its phases, and its projection."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from testbed.experiments.drawing import COLOURS, MARKERS
from testbed.experiments.scaling.model import Projected
from testbed.experiments.scaling.points import WORKS, Point, Series

_GUIDE = {"color": "#999999", "linewidth": 1, "linestyle": ":"}


def _style(work: str, scaling: str) -> dict[str, Any]:
    number, line = WORKS.index(work), "-" if scaling == "strong" else "--"
    return {
        "color": COLOURS[(number + 1) % len(COLOURS)],
        "marker": MARKERS[number],
        "linestyle": line,
        "label": f"{work}, {scaling}",
    }


def _set_ticks(axis: Any, ticks: list[int]) -> None:
    axis.set_ticks(ticks, [f"{tick:,}" for tick in ticks])
    axis.set_ticks([], minor=True)


def _finish(axes: Any, counts: list[int], **labels: str) -> None:
    axes.set_xscale("log", base=2)
    _set_ticks(axes.xaxis, counts)
    axes.set(**labels)
    axes.grid()
    axes.figure.legend(loc="outside right upper", handlelength=3)


def _curves(axes: Any, series: list[Series], value: Callable[[Series, Point], float]) -> list[int]:
    """Draw a curve for each series, and return the rank counts."""
    for one in series:
        style = _style(one.work, one.scaling)
        axes.plot([point.ranks for point in one.points], [value(one, point) for point in one.points], **style)
        crowded = [point for point in one.points if point.oversubscribed]
        hollow = style | {"linestyle": "", "label": None, "markerfacecolor": "white", "zorder": 3}
        axes.plot([point.ranks for point in crowded], [value(one, point) for point in crowded], **hollow)
    if any(point.oversubscribed for point in series[0].points):
        axes.plot([], [], "o", color=COLOURS[0], markerfacecolor="white", label="oversubscribed")
    return [point.ranks for point in series[0].points]


def speedup(series: list[Series], axes: Any) -> None:
    counts = _curves(axes, series, Series.speedup)
    axes.plot(counts, counts, label="ideal", **_GUIDE)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    _finish(axes, counts, title="Measured speed-up, start-up aside", xlabel="Ranks", ylabel="Speed-up")


def efficiency(series: list[Series], axes: Any) -> None:
    counts = _curves(axes, series, Series.efficiency)
    axes.axhline(1, label="ideal", **_GUIDE)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter("{x:.0%}")
    _finish(axes, counts, title="Measured efficiency, start-up aside", xlabel="Ranks", ylabel="Efficiency")


def phases(series: Series, axes: Any) -> None:
    names = [f"{point.ranks:,}{'*' * point.oversubscribed}" for point in series.points]
    bottoms = [0.0] * len(names)
    for number, phase in enumerate(series.points[0].critical_phases):
        heights = [point.critical_phases.get(phase, 0.0) for point in series.points]
        again, colour = divmod(number, len(COLOURS))
        axes.bar(names, heights, 0.6, bottoms, color=COLOURS[colour], hatch="//" * again, label=phase)
        bottoms = [bottom + height for bottom, height in zip(bottoms, heights, strict=True)]
    note = " (* oversubscribed)" * any(point.oversubscribed for point in series.points)
    axes.set(title=f"Phases of the busiest rank: {series.work}", xlabel=f"Ranks{note}", ylabel="Seconds")
    axes.set_ylim(0, 1.05 * max(bottoms))
    axes.grid(axis="y")
    axes.figure.legend(loc="outside right upper", reverse=True)


def projection(rows: list[Projected], axes: Any) -> None:
    for kind, group in groupby(rows, lambda row: (row.work, row.scaling)):
        axes.plot(*zip(*((row.nodes, row.speedup) for row in group), strict=True), **_style(*kind) | {"marker": ""})
    counts = sorted({row.nodes for row in rows})
    axes.plot(counts, counts, label="ideal", **_GUIDE)
    axes.set_yscale("log", base=2)
    _set_ticks(axes.yaxis, counts[::2])
    title = "Projection from a cost model, not a measurement"
    _finish(axes, counts[::2], title=title, xlabel="Nodes, one rank each", ylabel="Projected speed-up")
