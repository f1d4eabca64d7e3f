"""The published figures: a line of JSON for each row that the benchmark printed, with its corpus and its machine.

A time that is null was measured, but only its ratio was kept.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from scripts.bench import corpora, sections
from scripts.bench.workloads import HELD_OUT


class Figure(NamedTuple):
    section: str
    corpus: str
    work: str
    machine: str
    figures: dict[str, float | None]  # by column
    peer: str | None
    lead: float | None
    cost: float | None


def read(store: Path) -> list[Figure]:
    return [Figure(**json.loads(line)) for line in store.read_text().splitlines()]


def write(store: Path, published: list[Figure]) -> None:
    ordered = sorted(published, key=lambda figure: (figure.section, figure.corpus))
    store.write_text("".join(json.dumps(figure._asdict()) + "\n" for figure in ordered))


def merge(published: list[Figure], results: Path, machine: str) -> list[Figure]:
    """Let each table of the results replace that of its section and corpus, unless it would flatter the test-bed."""
    saved = json.loads(results.read_text())
    if saved["about"]["Queries"] != HELD_OUT.description:
        print(f"{results} is left out: it was not run with --held-out.", file=sys.stderr)
        return published
    names = {sections.load(name).TITLE: name for name in sections.NAMES}
    for corpus in saved["corpora"].keys() & corpora.MAKERS.keys():
        for title, rows in saved["corpora"][corpus]["tables"].items():
            if title not in names:
                print(f"{title} on {corpus} is left out: no section has that title.", file=sys.stderr)
                continue
            new = [_make_figure(names[title], corpus, machine, row) for row in rows]
            old = [figure for figure in published if (figure.section, figure.corpus) == (names[title], corpus)]
            if missing := _rivals(old) - _rivals(new):
                print(f"{title} on {corpus} is left out: it lacks {', '.join(sorted(missing))}.", file=sys.stderr)
            else:
                published = [figure for figure in published if figure not in old] + new
    return published


def _make_figure(section: str, corpus: str, machine: str, row: dict) -> Figure:
    def shorten(value: float | None) -> float | None:
        return value and float(f"{value:.4g}")

    times = {column: shorten(value) for column, value in row["figures"].items()}
    return Figure(section, corpus, row["work"], machine, times, row["peer"], shorten(row["lead"]), shorten(row["cost"]))


def _rivals(table: list[Figure]) -> set[str]:
    return {column for figure in table if figure.peer for column in figure.figures}
