"""A comparison is drawn as recall-precision curves, and as differences by topic."""

from typing import Any

import numpy as np

from testbed.experiments.comparison.findings import Findings
from testbed.experiments.drawing import COLOURS, MARKERS, Drawing, label
from testbed.experiments.measures import parse_measures

MOST_CURVES = len(COLOURS)
_MOST_NAMED_TOPICS = 60


def recall_precision(comparison: Findings) -> Drawing:
    """Draw the baseline, and as many of the best other runs as there are colours for."""
    baseline, *others = comparison.figures
    best = sorted(others, key=lambda run: -comparison.figures[run][comparison.measures[0]])[: MOST_CURVES - 1]
    levels = parse_measures("iprec_at_recall")

    def draw(axes: Any) -> None:
        for run, colour, marker in zip([baseline, *filter(best.__contains__, others)], COLOURS, MARKERS, strict=False):
            precisions = [comparison.figures[run][level.name] for level in levels]
            style = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1.3, "clip_on": False}
            axes.plot([float(level.parameter) for level in levels], precisions, label=label(run), **style)
        axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(0, 1), ylim=(0, 1))
        axes.grid()
        axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1))

    return Drawing(draw, (8, 3.8))


def differences_by_topic(comparison: Findings, run: str) -> Drawing:
    """Draw a run's gain over the baseline in the first measure. The plots of all runs have one scale."""
    measure, topics = comparison.measures[0], comparison.topics
    values = np.array([list(figures.per_topic[measure].values()) for figures in comparison.figures.values()])
    reach = 1.05 * np.abs(values - values[0]).max(initial=0.01)
    differences = values[list(comparison.figures).index(run)] - values[0]
    order = np.argsort(-differences, kind="stable")
    falling, places = differences[order], np.arange(len(topics))

    def draw(axes: Any) -> None:
        if len(topics) <= _MOST_NAMED_TOPICS:
            axes.bar(places, falling, color=np.where(falling > 0, COLOURS[1], COLOURS[2]))
            names = [label(topics[at]) for at in order]
            axes.set_xticks(places, names, rotation=90 * (max(map(len, names)) * len(names) > 110), fontsize=8)
        else:  # Thousands of bars would be slow to draw and to load, so these are two outlines.
            for part, colour in ((falling.clip(min=0), COLOURS[1]), (falling.clip(max=0), COLOURS[2])):
                axes.fill_between(places, part, step="mid", color=colour, linewidth=0)
        axes.axhline(0, color=COLOURS[0], linewidth=0.8)
        axes.set(xlabel="Topics, from gain to loss", ylabel=f"Difference in {measure}")
        axes.set(xlim=(-1, len(topics)), ylim=(-reach, reach))
        axes.grid(axis="y")

    return Drawing(draw, (9, 2.2))
