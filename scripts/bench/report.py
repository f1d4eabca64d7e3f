"""The figures as Markdown, printed as they come, and as JSON."""

import json
import os
import platform
from collections import defaultdict
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from types import ModuleType
from typing import Any

from scripts.bench import engines, hardware, timing
from scripts.bench.bench import Bench, Settings
from scripts.bench.rows import Row
from scripts.bench.workloads import SampledWorkloads


class Report:
    def __init__(self, settings: Settings, skipped: dict[str, str]) -> None:
        versions = [engines.load(name).version() for name in settings.engines]
        versions += [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in ("numba", "numpy"))]
        self.path = settings.work / "results" / f"{datetime.now():%Y%m%d-%H%M%S}.json"
        self.about = {
            "Hardware": hardware.describe(),
            "Load at the start": f"{os.getloadavg()[0]:.2f}",
            "Versions": ", ".join(versions),
            **{f"Skipped {name}": reason for name, reason in skipped.items()},
            "Queries": (settings.workloads or SampledWorkloads).description,
            "Method": timing.METHOD.format(repeats=settings.repeats),
        }
        self.corpora: dict[str, dict[str, Any]] = {}
        self._explained: set[ModuleType] = set()
        self._ratios: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
        _paragraph("# Benchmark")
        _paragraph("\n".join(f"- **{name}:** {text}" for name, text in self.about.items()))

    def add_corpus(self, bench: Bench) -> None:
        corpus = bench.corpus
        self.corpora[corpus.name] = {
            "text_bytes": corpus.text_bytes,
            "engines": bench.engine_names,
            "notes": bench.notes,
            "tables": {},
        }
        _paragraph(f"## {corpus.name} ({corpus.text_bytes / 1e6:,.0f} MB)")
        for note in bench.notes:
            _paragraph(note)

    def add_skip(self, section: ModuleType, reason: str) -> None:
        _paragraph(f"### {section.TITLE}")
        _paragraph(f"This was skipped: {reason}.")

    def add_table(self, corpus: str, section: ModuleType, rows: list[Row]) -> None:
        _paragraph(f"### {section.TITLE}")
        if section not in self._explained:
            self._explained.add(section)
            _paragraph(section.METHOD)
        _paragraph(_markdown(_columns(rows)))
        name = section.__name__.rpartition(".")[2]
        for row in rows:
            if row.peer:
                self._ratios[name, row.work, "lead"][corpus] = f"{_number(row.lead, '×')} {row.peer}{_caveat(row)}"
            elif row.baseline:
                self._ratios[name, row.work, f"cost over {row.baseline}"][corpus] = _number(row.cost)
        records = [asdict(row) | {"peer": row.peer, "lead": row.lead, "cost": row.cost} for row in rows]
        self.corpora[corpus]["tables"][section.TITLE] = records
        # The file is saved after every table, so that an interrupted run keeps what it measured.
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(json.dumps({"about": self.about, "corpora": self.corpora}, indent=1))

    def add_summary(self) -> None:
        """Print every ratio again, with a column for each corpus."""
        if self._ratios:
            columns = dict(zip(("Section", "Work", "Ratio"), map(list, zip(*self._ratios, strict=True)), strict=True))
            columns |= {corpus: [cells.get(corpus, "") for cells in self._ratios.values()] for corpus in self.corpora}
            _paragraph("## All ratios")
            _paragraph(_markdown(columns))


def _paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def _columns(rows: list[Row]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for row in rows for name in row.figures)
    return {
        "Work": [row.work for row in rows],
        **{name: [_number(row.figures.get(name)) for row in rows] for name in names},
        "Lead": [_number(row.lead, "×") for row in rows],
        "Over": [row.peer or "" for row in rows],
        "Cost": [_number(row.cost) for row in rows],
        "Overlap": [f"{min(row.overlaps.values()):.0%}{_caveat(row)}" if row.overlaps else "" for row in rows],
    }


def _caveat(row: Row) -> str:
    return f" (unlike results from {', '.join(row.disagreeing)})" if row.disagreeing else ""


def _markdown(columns: dict[str, list[str]]) -> str:
    """Lay out the columns that are not empty."""
    padded = []
    for heading, cells in columns.items():
        if any(cells):
            width = max(map(len, [heading, *cells]))
            padded.append([cell.ljust(width) for cell in (heading, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def _number(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    return f"{value:.0f}{unit}" if value >= 100 else f"{value:.3g}{unit}"
