"""A comparison as one HTML page. It has no script, and its plots are inside it."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from typing import Any

import numpy as np

from testbed.experiments.comparison.contrast import Contrast
from testbed.experiments.comparison.findings import Findings
from testbed.experiments.drawing import COLOURS, MARKERS, drawn, label
from testbed.experiments.measures import parse_measures
from testbed.experiments.tables import Table, figure
from testbed.printing import printable
from testbed.version import __version__

_MOST_NAMED_TOPICS = 60
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem }
div { overflow-x: auto; margin: 1rem 0 } img { max-width: 100% } figure { margin: 1rem 0 }
p { color: #555; font-size: .9rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .2rem .8rem .2rem .4rem; text-align: left; white-space: nowrap }
td:first-child { white-space: normal; min-width: 9rem }
th { border-bottom: 1px solid #222 } tr:nth-child(even) { background: #f4f6f8 }
.number { text-align: right } .mark { display: inline-block; width: 0 }
</style>"""


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{escape(printable(text))}</{tag}>"


def _table(table: Table) -> str:
    return f"<div>{table.html()}</div>"


def _image(draw: Callable[[Any], None], inches: tuple[float, float], description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(drawn(draw, inches, 'svg')).decode()}"
    return f'<img alt="{escape(printable(description))}" src="{source}">'


def _curves(comparison: Findings, runs: list[str], axes: Any) -> None:
    levels = parse_measures("iprec_at_recall")
    for run, colour, marker in zip(runs, COLOURS, MARKERS, strict=False):
        precisions = [comparison.figures[run][level.name] for level in levels]
        style = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1.3, "clip_on": False}
        axes.plot([float(level.parameter) for level in levels], precisions, label=label(run), **style)
    axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(0, 1), ylim=(0, 1))
    axes.grid()
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1))


def _differences(topics: list[str], differences: np.ndarray, measure: str, reach: float, axes: Any) -> None:
    order = np.argsort(-differences, kind="stable")
    falling, places = differences[order], np.arange(len(topics))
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


def _recall_and_precision(comparison: Findings) -> Iterator[str]:
    baseline, *others = comparison.figures
    measure, room = comparison.measures[0], len(COLOURS) - 1
    best = sorted(others, key=lambda run: -comparison.figures[run][measure])[:room]
    yield _text("h2", "Recall and precision")
    shown = [baseline, *(run for run in others if run in best)]
    yield _image(partial(_curves, comparison, shown), (8, 3.8), "Recall-precision curves")
    if len(others) > room:
        yield _text("p", f"The baseline, and the {room} other runs with the highest {measure}.")


def _significance(comparison: Findings) -> Iterator[str]:
    yield _text("h2", "Significance")
    for measure in comparison.measures:
        rows = [[run, *contrast.cells()] for (run, of), contrast in comparison.contrasts.items() if of == measure]
        yield _table(Table([measure, *Contrast._fields], rows))
    yield _text("p", comparison.key_to_details)


def _by_topic(comparison: Findings) -> Iterator[str]:
    measure, topics = comparison.measures[0], comparison.topics
    values = {run: list(figures.per_topic[measure].values()) for run, figures in comparison.figures.items()}
    baseline, *others = values
    differences = {run: np.subtract(values[run], values[baseline]) for run in others}
    reach = 1.05 * np.abs([*differences.values()]).max(initial=0.01)  # All the plots have one scale.
    yield _text("h2", f"Per-topic differences in {measure}")
    for run in others:
        contrast = comparison.contrasts[run, measure]
        caption = f"{run} against {baseline}: wins {contrast.wins}, ties {contrast.ties}, losses {contrast.losses}"
        image = _image(partial(_differences, topics, differences[run], measure, reach), (9, 2.2), caption)
        yield f"<figure>{_text('figcaption', caption)}{image}</figure>"
    rows = [[topic, *map(figure, row)] for topic, *row in zip(topics, *values.values(), strict=True)]
    yield f"<details>{_text('summary', f'{measure} for each topic')}{_table(Table(['topic', *values], rows))}</details>"


def page(comparison: Findings) -> str:
    parts = [
        *(_HEAD, _text("title", comparison.title), _text("h1", comparison.title)),
        *(_table(comparison.summary()), _text("p", comparison.key_to_summary)),
        *_recall_and_precision(comparison),
        *([*_significance(comparison), *_by_topic(comparison)] if comparison.contrasts else []),
        *(_text("p", f"Made by cm5-testbed {__version__}."), "</html>"),
    ]
    return "\n".join(parts)
