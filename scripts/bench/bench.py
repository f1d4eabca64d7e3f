"""What a section works with: one corpus, its indexes in the work folder, and the queries.

An index is built again when its corpus or its engine's version changes, and ours after any edit to the package.
"""

import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from scripts.bench import engines
from scripts.bench.corpora import MAKERS, Corpus
from scripts.bench.engines.base import Engine
from scripts.bench.hardware import memory_bytes
from scripts.bench.process import Cost, measure
from scripts.bench.workloads import SampledWorkloads, Workloads

BUILD_MEMORY_SHARE = 0.65  # A peer that would need more of the machine's memory than this is not run.


class SkippedError(Exception):
    """A section cannot be timed here. The report gives the reason, and the benchmark goes on."""


@dataclass(frozen=True)
class Settings:
    work: Path
    engines: tuple[str, ...]
    rebuild: tuple[str, ...]
    workloads: Workloads | None  # With none, queries are cut from each corpus.
    repeats: int


class Bench:
    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self.corpus = corpus
        self.settings = settings
        self.notes: list[str] = []
        self._to_rebuild = set(map(_builder, settings.rebuild))
        self._opened: dict[str, Engine] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._opened:
            self._opened.popitem()[1].close()

    @cached_property
    def workloads(self) -> Workloads:
        return self.settings.workloads or SampledWorkloads(self.corpus.folder)

    def require(self, condition: object, need: str) -> None:
        """Skip the section unless the condition holds."""
        if not condition:
            raise SkippedError(f"it needs {need}")

    def require_extra(self, module: str) -> None:
        """Skip a section with its own data and peer, unless the peer is installed and this corpus is the one for it."""
        self.require(find_spec(module), f"the module {module}, which is not installed")
        if self.corpus.name in MAKERS.keys() - {"small"}:
            raise SkippedError("of the named corpora, it is timed only with `small`")

    @cached_property
    def engine_names(self) -> list[str]:
        """The engines asked for, less any that cannot index this corpus on this machine."""
        names = []
        for name in self.settings.engines:
            needed = engines.load(name).build_memory_per_text_byte * self.corpus.text_bytes
            if self._is_current(name) or needed <= BUILD_MEMORY_SHARE * memory_bytes():
                names.append(name)
            else:
                self.notes.append(f"{name} was not run: building would take an estimated {needed / 1e9:.0f} GB.")
        return names

    def index(self, name: str) -> Path:
        """Return the folder of that engine's index, having built it unless a current one is kept."""
        if not self._is_current(name):
            self.build(name)
        return self._folder(name)

    def open(self, name: str) -> Engine:
        if name not in self._opened:
            self._opened[name] = engines.load(name)(self.index(name))
        return self._opened[name]

    def build(self, name: str) -> Cost:
        """Build that engine's index afresh."""
        name, folder = _builder(name), self._folder(name)
        print(f"Building {name} on {self.corpus.name}", file=sys.stderr)
        self._receipt(name).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        cost = measure(engines.load(name).build_command(self.corpus.folder, folder), folder.with_suffix(".log"))
        self._receipt(name).write_text(self._stamp(name))  # It comes last, so an interrupted build is not reused.
        self._to_rebuild.discard(name)
        return cost

    def _is_current(self, name: str) -> bool:
        name, receipt = _builder(name), self._receipt(name)
        is_kept = name not in self._to_rebuild and receipt.exists() and self._folder(name).exists()
        return is_kept and receipt.read_text() == self._stamp(name)

    def _stamp(self, name: str) -> str:
        return f"{engines.load(name).version()}\n{self.corpus.stamp}\n"

    def _folder(self, name: str) -> Path:
        return self.settings.work / "indexes" / self.corpus.name / _builder(name)

    def _receipt(self, name: str) -> Path:
        return self._folder(name).with_suffix(".built")


def _builder(name: str) -> str:
    return engines.SHARED_INDEXES.get(name, name)
