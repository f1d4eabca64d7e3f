"""The figures as Markdown, printed as they come, and as JSON."""

import json
import os
import platform
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from types import ModuleType
from typing import Any

from scripts.bench import engines, hardware, timing
from scripts.bench.bench import Bench, Settings
from scripts.bench.rows import Row


class Report:
    def __init__(self, settings: Settings) -> None:
        packages = [*(engines.load(name).distribution for name in settings.engines), "numba", "numpy"]
        self.path = settings.work / "results" / f"{datetime.now():%Y%m%d-%H%M%S}.json"
        self.about = {
            "Hardware": hardware.describe(),
            "Load at the start": f"{os.getloadavg()[0]:.2f}",
            "Versions": ", ".join([f"Python {platform.python_version()}", *(f"{p} {version(p)}" for p in packages)]),
            "Queries": settings.selection.description,
            "Method": timing.METHOD.format(repeats=settings.repeats),
        }
        self.corpora: dict[str, dict[str, Any]] = {}
        self._explained: set[ModuleType] = set()
        _paragraph("# Benchmark")
        _paragraph("\n".join(f"- **{name}:** {text}" for name, text in self.about.items()))

    def add_corpus(self, bench: Bench) -> None:
        self.corpora[bench.corpus] = {
            "text_bytes": bench.text_bytes,
            "engines": bench.engine_names,
            "notes": bench.notes,
            "tables": {},
        }
        _paragraph(f"## {bench.corpus} ({bench.text_bytes / 1e6:,.0f} MB)")
        for note in bench.notes:
            _paragraph(note)

    def add_table(self, bench: Bench, section: ModuleType, rows: list[Row]) -> None:
        _paragraph(f"### {section.TITLE}")
        if section not in self._explained:
            self._explained.add(section)
            _paragraph(section.METHOD)
        _paragraph(_table(rows))
        records = [asdict(row) | {"ratio": row.ratio, "met": row.verdict} for row in rows]
        self.corpora[bench.corpus]["tables"][section.TITLE] = records
        # Saved after every table, so that an interrupted run keeps what it measured.
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(json.dumps({"about": self.about, "corpora": self.corpora}, indent=1))


def _paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def _table(rows: list[Row]) -> str:
    names = dict.fromkeys(name for row in rows for name in row.figures)
    columns = {
        "Work": [row.work for row in rows],
        **{name: [_number(row.figures.get(name)) for row in rows] for name in names},
        "Ratio": [_number(row.ratio, "×") for row in rows],
        "Target": [
            _number(row.times, "×") or (f"at most {_number(row.at_most)}" if row.at_most else "") for row in rows
        ],
        "Met": [row.verdict for row in rows],
        "Overlap": ["" if row.overlap is None else f"{row.overlap:.0%}" for row in rows],
    }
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
