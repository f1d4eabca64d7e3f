"""Changing an index, and how building grows with the text."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import BUILD_THREADS
from scripts.bench.engines.testbed_engine import Testbed
from scripts.bench.process import Cost, measure
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race

TITLE = "Changing and growing"
METHOD = (
    "Builds are whole commands on 2 ranks, less the time to index one document. What is added, from Python, is the "
    "corpus's first 1% under new docnos: at once (the best pass counts), or in 100 adds, after which every tenth docno "
    "is deleted. The fresh index is built from the documents that remain, and must give the same run. Memory is the "
    "peak resident size of the largest rank."
)
FEWEST_FILES = 100  # so that a tenth of the files is a tenth of the text
SMALL_ADDS = 100
DOCNO = re.compile(rb"<DOCNO>\s*([^\s<]+)")


def rows(bench: Bench) -> Iterator[Row]:
    files = bench.corpus.files
    if OURS in bench.engine_names:
        is_fit = len(files) >= FEWEST_FILES and files[0].suffix == ".sgml"
        bench.require(is_fit, f"{FEWEST_FILES} SGML files, as --synthetic 500M has")
        with tempfile.TemporaryDirectory(dir=bench.settings.work) as folder:
            trial = Trial(bench, files, Path(folder))
            yield from trial.growing()
            yield from trial.adding()
            yield from trial.searching()
            yield from trial.memory()


def _records(path: Path) -> list[bytes]:
    return [record + b"</DOC>" for record in path.read_bytes().split(b"</DOC>")[:-1]]


def _row(work: str, figure: float) -> Row:
    return Row(work, {OURS: figure})


class Trial:
    def __init__(self, bench: Bench, files: list[Path], folder: Path) -> None:
        self.bench, self.files, self.folder = bench, files, folder
        self.passes = range(bench.settings.repeats)
        first = [record for path in files[: len(files) // 100 + 1] for record in _records(path)]
        count = round(len(first) * bench.corpus.text_bytes / 100 / sum(map(len, first)))
        self.new = [DOCNO.sub(rb"<DOCNO>\1-new", record) for record in first[:count]]
        one = self.save("one", self.new[:1])
        self.start_up = min(self.build("scratch", [one]).seconds for _ in range(len(self.passes) + 1))
        self.whole = self.build("whole", files)

    def save(self, name: str, records: list[bytes]) -> Path:
        path = self.folder / f"{name}.sgml"
        path.write_bytes(b"".join(records))
        return path

    def command(self, *arguments: object) -> Cost:
        words = [sys.executable, "-m", "testbed", *arguments, "-n", BUILD_THREADS]
        return measure(list(map(str, words)), self.folder / "log")

    def build(self, name: str, sources: list[Path], *options: str) -> Cost:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.command("index", self.folder / name, *sources, *options)

    def copy(self, source: str, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return shutil.copytree(self.folder / source, self.folder / name, copy_function=os.link)

    def growing(self) -> Iterator[Row]:
        some, rates = self.files[: len(self.files) // 10], []
        for files, cost in ((some, self.build("scratch", some)), (self.files, self.whole)):
            size = sum(path.stat().st_size for path in files)
            rates.append((cost.seconds - self.start_up) / size * 1e9)
            yield _row(f"building {size / 1e6:,.0f} MB, seconds a GB", rates[-1])
            yield _row(f"building {size / 1e6:,.0f} MB, peak MiB", cost.peak_bytes / 2**20)
        yield _row("seconds a GB, all over a tenth", rates[1] / rates[0])

    def adding(self) -> Iterator[Row]:
        more = self.save("more", self.new)
        seconds = []
        for _ in range(len(self.passes) + 1):
            index = testbed.open(self.copy("whole", "scratch"))
            start = time.perf_counter()
            index.add(more)
            seconds.append(time.perf_counter() - start)
        yield _row("adding 1% on one rank, % of building", 100 * min(seconds) / (self.whole.seconds - self.start_up))

    def searching(self) -> Iterator[Row]:
        index = testbed.open(self.copy("whole", "changed"))
        for turn in range(SMALL_ADDS):
            index.add(self.save("small", self.new[turn::SMALL_ADDS]))
        deleted = index.documents().docnos[::10].tolist()
        index.delete(deleted)
        self._build_without({docno.encode() for docno in deleted})
        engines = {OURS: Testbed(self.folder / "changed"), "fresh": Testbed(self.folder / "fresh")}
        for name in self.bench.workloads.choose("titles", "long", "web"):
            texts = self.bench.workloads.ranked(name).spell({})
            searches = [engine.search(column, k=1000) for column, engine in engines.items()]
            if searches[0].answer(texts) != searches[1].answer(texts):
                raise SystemExit(f"the changed index and the fresh one give different runs for {name}")
            times = race(name, [Entrant(search, [texts]) for search in searches], len(self.passes)).figures
            yield _row(f"search after the changes over fresh: {name}, k = 1000", times[OURS] / times["fresh"])

    def _build_without(self, deleted: set[bytes]) -> None:
        kept = [
            self.save(f"kept-{number}", [record for record in _records(path) if DOCNO.search(record)[1] not in deleted])
            for number, path in enumerate([*self.files, self.save("more", self.new)])
        ]
        self.build("fresh", kept)
        for path in kept:
            path.unlink()

    def memory(self) -> Iterator[Row]:
        cost = self.command("compact", self.folder / "changed")
        yield _row("compacting after the changes, seconds", cost.seconds - self.start_up)
        yield _row("compacting after the changes, peak MiB", cost.peak_bytes / 2**20)
        for options in (["--memory", "512M"], ["--memory", "512M", "--store-text"]):
            cost = self.build("scratch", self.files, *options)
            yield _row(f"building with {' '.join(options)}, peak MiB", cost.peak_bytes / 2**20)
