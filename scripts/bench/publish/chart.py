"""The README's chart: our speed over the fastest peer's, on each corpus."""

from pathlib import Path

from matplotlib.figure import Figure as Canvas

from scripts.bench.publish.figures import Figure
from scripts.bench.publish.lines import PEERS, Line
from scripts.bench.publish.tables import mark_machines

LINES = [*PEERS, Line("Sentence proximity, beside plain BM25", "structure", "sentence proximity")]
PANELS = {"large": "2.2 GB of synthetic news", "wikipedia": "101 MB of Wikipedia", "small": "3 MB of Reuters news"}
FASTER, SLOWER = "#1f6fb2", "#d9730d"
TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
TITLE = "The test-bed's speed over that of the fastest peer (blue: faster; orange: slower)"
NOTE = (
    "The peers are Lucene, PISA, quantised PISA (PISA-q), tantivy, bm25s and bm25q. "
    "Searching uses one core. Building uses two, and is set against tantivy.\n"
    "The engine was tuned on the first two corpora, but not on these queries (TREC topics and web queries).\n"
    "Where a row has several query sets or depths, the solid bar is the worst and the pale one the best. "
)


def draw(published: list[Figure], path: Path) -> None:
    cells = {corpus: [line.select(published, corpus) for line in LINES] for corpus in PANELS}
    marks, sentence = mark_machines([cell for column in cells.values() for cell in column])
    canvas = Canvas(figsize=(11, 5.4), layout="constrained")
    for axes, (corpus, column) in zip(canvas.subplots(1, len(PANELS), sharey=True), cells.items(), strict=True):
        for place, (line, cell) in enumerate(zip(LINES, column, strict=True)):
            leads = sorted(map(line.value, cell))
            for lead, alpha in (leads[-1], 0.35), (leads[0], 1):
                axes.barh(place, lead - 1, 0.4, left=1, color=FASTER if lead >= 1 else SLOWER, alpha=alpha)
            label = line.describe(cell) + marks[cell[0].machine]
            axes.text(1.07, place - 0.23, label, fontsize=8.5, va="bottom")
        axes.set_title(PANELS[corpus], fontsize=11)
        axes.set_xscale("log")
        axes.set_xticks(TICKS, [f"{tick:g}×" if tick >= 1 else f"1/{1 / tick:g}" for tick in TICKS], fontsize=9)
        axes.set_yticks(range(len(LINES)), [line.label for line in LINES])
        axes.set(xlim=(TICKS[0], TICKS[-1]), ylim=(len(LINES) - 0.6, -0.8))
        axes.axvline(1, color="black", linewidth=0.8)
        axes.minorticks_off()
        axes.tick_params(left=False)
        axes.spines[["left", "top", "right"]].set_visible(False)
    canvas.suptitle(TITLE, fontweight="bold")
    canvas.supxlabel(NOTE + sentence, fontsize=9, color="#444444")
    canvas.savefig(path, dpi=130)
