"""A report is one HTML page. It has no script, and its plots are inside it."""

from base64 import b64encode
from collections.abc import Iterator

from testbed.experiments.comparison.contrast import Contrast
from testbed.experiments.comparison.findings import Findings
from testbed.experiments.comparison.plots import MOST_CURVES, differences_by_topic, recall_precision
from testbed.experiments.drawing import Drawing
from testbed.tabulation import Table, figure, html_text
from testbed.version import __version__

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
th, td { padding: .2rem .8rem .2rem .4rem; white-space: nowrap }
td:first-child { white-space: normal; min-width: 9rem }
th { border-bottom: 1px solid #222 } tr:nth-child(even) { background: #f4f6f8 }
</style>"""


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{html_text(text)}</{tag}>"


def _table(table: Table) -> str:
    return f"<div>{table.html()}</div>"


def _image(drawing: Drawing, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(drawing.image('svg')).decode()}"
    return f'<img alt="{html_text(description)}" src="{source}">'


def _recall_and_precision(comparison: Findings) -> Iterator[str]:
    yield _text("h2", "Recall and precision")
    yield _image(recall_precision(comparison), "Recall-precision curves")
    if len(comparison.figures) > MOST_CURVES:
        yield _text(
            "p", f"The baseline, and the {MOST_CURVES - 1} other runs with the highest {comparison.measures[0]}."
        )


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
    yield _text("h2", f"Per-topic differences in {measure}")
    for run in others:
        contrast = comparison.contrasts[run, measure]
        caption = f"{run} against {baseline}: wins {contrast.wins}, ties {contrast.ties}, losses {contrast.losses}"
        image = _image(differences_by_topic(comparison, run), caption)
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
