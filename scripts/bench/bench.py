"""What a section works with: one corpus, its indexes in the work folder, and the queries."""

import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scripts.bench import engines
from scripts.bench.corpora import corpus_folder
from scripts.bench.engines.base import Engine
from scripts.bench.hardware import memory_bytes
from scripts.bench.process import Cost, measure
from scripts.bench.workloads import Selection, Workloads

BUILD_MEMORY_SHARE = 0.65  # of the machine's memory; a peer that would need more is not run


@dataclass(frozen=True)
class Settings:
    shared: Path
    work: Path
    engines: tuple[str, ...]
    rebuild: tuple[str, ...]
    selection: Selection
    repeats: int


class Bench:
    def __init__(self, corpus: str, settings: Settings) -> None:
        self.corpus = corpus
        self.settings = settings
        self.source = corpus_folder(corpus, settings.shared, settings.work)
        self.text_bytes = sum(path.stat().st_size for path in self.source.iterdir())
        self.workloads = Workloads(settings.shared, settings.selection)
        self.notes: list[str] = []
        self._costs: dict[str, Cost] = {}
        self._opened: dict[str, Engine] = {}

    @cached_property
    def engine_names(self) -> list[str]:
        """The engines asked for, less any that cannot index this corpus on this machine."""
        names = []
        for name in self.settings.engines:
            needed = engines.load(name).build_memory_per_text_byte * self.text_bytes
            if self._is_cached(name) or needed <= BUILD_MEMORY_SHARE * memory_bytes():
                names.append(name)
            else:
                self.notes.append(f"{name} was not run: building would take an estimated {needed / 1e9:.0f} GB.")
        return names

    def index_folder(self, name: str) -> Path:
        return self.settings.work / "indexes" / self.corpus / name

    def build(self, name: str) -> Cost:
        """Build that engine's index afresh, once in a go."""
        if name not in self._costs:
            print(f"Building {name} on {self.corpus}", file=sys.stderr)
            index = self.index_folder(name)
            self._receipt(name).unlink(missing_ok=True)
            shutil.rmtree(index, ignore_errors=True)
            index.parent.mkdir(parents=True, exist_ok=True)
            command = engines.load(name).build_command(self.source, index)
            self._costs[name] = measure(command, index.with_suffix(".log"))
            self._receipt(name).touch()
        return self._costs[name]

    def open(self, name: str) -> Engine:
        if name not in self._opened:
            if not self._is_cached(name):
                self.build(name)
            self._opened[name] = engines.load(name)(self.index_folder(name))
        return self._opened[name]

    def _is_cached(self, name: str) -> bool:
        return name not in self.settings.rebuild and self._receipt(name).exists() and self.index_folder(name).exists()

    def _receipt(self, name: str) -> Path:
        """Written last, so that an interrupted build is not reused."""
        return self.index_folder(name).with_suffix(".built")
