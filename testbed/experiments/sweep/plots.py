"""A sweep is drawn as a curve or a heat map."""

from functools import partial
from typing import Any

import numpy as np

from testbed.experiments.drawing import COLOURS, Drawing, label
from testbed.experiments.sweep.grid import spell

_MOST_TICKS = 16
_MOST_WRITTEN = 14  # With more cells along a side, a cell has no room for its figure.


def _ticks(axis: Any, name: str, values: list[Any]) -> None:
    step = (len(values) - 1) // _MOST_TICKS + 1
    names = [label(spell(value)) for value in values[::step]]
    crowded = axis.axis_name == "x" and max(map(len, names)) * len(names) > 70
    axis.set_ticks(range(0, len(values), step), names, **{"rotation": 25, "ha": "right"} if crowded else {})
    axis.set_label_text(label(name))


def _curve(name: str, values: list[Any], scores: np.ndarray, measure: str, axes: Any) -> None:
    numeric = all(type(value) in (int, float) for value in values)
    places = np.array(values if numeric else range(len(values)), np.float64)
    order, best = np.argsort(places), scores.argmax()
    axes.plot(places[order], scores[order], "o-" if numeric else "o", color=COLOURS[1], markersize=4)
    axes.plot(places[best], scores[best], "o", color=COLOURS[2], markersize=11, fillstyle="none")
    axes.set(xlabel=label(name), ylabel=measure)
    axes.grid()
    if not numeric:
        _ticks(axes.xaxis, name, values)
    elif places.min() > 0 and len(places) > 2 and np.median(places) < places.max() / 5:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")


def _heat_map(grid: dict[str, list[Any]], scores: np.ndarray, measure: str, axes: Any) -> None:
    (across, columns), (up, rows) = grid.items()
    cells = axes.imshow(scores.T, origin="lower", aspect="auto", cmap="viridis")
    axes.figure.colorbar(cells, label=measure)
    _ticks(axes.xaxis, across, columns)
    _ticks(axes.yaxis, up, rows)
    for (x, y), score in np.ndenumerate(scores) if max(scores.shape) <= _MOST_WRITTEN else ():
        colour = "black" if cells.norm(score) > 0.55 else "white"
        axes.text(x, y, f"{score:.3f}", ha="center", va="center", fontsize=7, color=colour)
    x, y = np.unravel_index(scores.argmax(), scores.shape)
    outline = x + np.array([-0.5, 0.5, 0.5, -0.5, -0.5]), y + np.array([-0.5, -0.5, 0.5, 0.5, -0.5])
    axes.plot(*outline, color=COLOURS[2], linewidth=2, clip_on=False)


def draw_scores(grid: dict[str, list[Any]], scores: np.ndarray, measure: str) -> Drawing:
    """Draw the scores over the first two names that vary. Each cell has its best score over any other names."""
    varying = [name for name, values in grid.items() if len(values) > 1] or list(grid)[:1]
    shown = {name: grid[name] for name in varying[:2]}
    scores = scores.reshape(*map(len, shown.values()), -1).max(axis=-1)
    measure += label(f", best over {', '.join(varying[2:])}") if varying[2:] else ""
    if len(shown) == 1:
        return Drawing(partial(_curve, varying[0], shown[varying[0]], scores, measure), (6, 3.6))
    return Drawing(partial(_heat_map, shown, scores, measure), (7, 4.6))
