"""Lucene, in a Java process that times itself. `LuceneDriver.java` describes what the two say to each other."""

import os
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import ClassVar

from scripts.bench.documents import read_documents
from scripts.bench.engines.base import BUILD_THREADS, DEPTH, K1, B, Engine, Search, UnavailableError
from scripts.bench.engines.lucene_setup import JARS_VARIABLE, find_jars, find_java
from scripts.bench.queries import TITLE_WEIGHT, WINDOW, Batch, Form

DRIVER = Path(__file__).with_name("LuceneDriver.java")
# Java compiles a method well only after many calls. A new process needs longer than one that has only a new batch.
FIRST_WARMING_SECONDS, WARMING_SECONDS = 5, 2
# Where Lucene has two ways to ask the same, both are timed.
VARIANTS = {Form.DEPENDENCE: ("DEPENDENCE_BY_PHRASES", "DEPENDENCE_BY_SPANS")}


class Lucene(Engine):
    forms: ClassVar = set(Form)

    def __init__(self, index: Path) -> None:
        self.index, self.log = index, index.with_suffix(".search.log")
        self._form: Form | None = None
        self._process: subprocess.Popen[str] | None = None

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        warming = WARMING_SECONDS
        if batch.form is not self._form:
            # Code that was compiled for one kind of query is slower for the next, so each kind gets a new process.
            self._start(batch.form)
            warming = FIRST_WARMING_SECONDS
        for kind in VARIANTS.get(batch.form, (batch.form.name,)):
            timer = partial(self._time, kind, k)
            _warm(partial(timer, batch.spell({})), warming)
            yield Search("Lucene", partial(self._top, kind, k), list.__getitem__, kind.lower(), timer)

    def _start(self, form: Form) -> None:
        self.close()
        index = self.index / ("fields" if form is Form.BM25F else "plain")
        command = _command("-XX:+UseSerialGC", "search", index, K1, B, WINDOW, TITLE_WEIGHT, DEPTH)
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, encoding="utf-8"
            )
        self._form = form

    def _ask(self, *request: object) -> str:
        assert self._process and self._process.stdin and self._process.stdout
        print(*request, sep="\t", file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(f"Lucene's process has ended: see {self.log}")
        return answer.removesuffix("\n")

    def _time(self, kind: str, k: int, texts: list[str]) -> float:
        return int(self._ask("time", kind, k, *texts)) / 1e9

    def _top(self, kind: str, k: int, texts: list[str]) -> list[list[str]]:
        return [docnos.split() for docnos in self._ask("top", kind, k, *texts).split("\t")]

    def close(self) -> None:
        if self._process:
            self._process.communicate()  # It ends at the end of its input.
            self._process = self._form = None

    @classmethod
    def prepare(cls, work: Path) -> None:
        find_java()
        os.environ[JARS_VARIABLE] = str(find_jars(work))  # The process that builds finds them there too.
        cls.version()

    @classmethod
    @cache
    def version(cls) -> str:
        done = subprocess.run(_command("-XX:+UseSerialGC", "version"), capture_output=True, text=True)
        if done.returncode:
            needed = "lucene-core, lucene-analysis-common and lucene-queries of Lucene 10.5"
            raise UnavailableError(
                f"the driver does not run on the jars in {os.environ[JARS_VARIABLE]}; it needs {needed}"
            )
        return done.stdout.strip()

    @classmethod
    def index_files(cls, index: Path) -> list[Path]:
        """Leave out the second index, which is only for BM25F."""
        return super().index_files(index / "plain")


def _warm(time_pass: Callable[[], float], least_seconds: float) -> None:
    """Repeat the pass for at least that long, and until it has not become 3% faster for WARMING_SECONDS."""
    best, warm_at = float("inf"), time.monotonic() + least_seconds
    while time.monotonic() < warm_at:
        if (seconds := time_pass()) < 0.97 * best:
            best, warm_at = seconds, max(warm_at, time.monotonic() + WARMING_SECONDS)


def _command(collector: str, *arguments: object) -> list[str]:
    options = ["--add-modules", "jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED", "-Xms2g", "-Xmx2g"]
    jars = Path(os.environ[JARS_VARIABLE], "*")
    return [find_java(), *options, collector, "--class-path", *map(str, [jars, DRIVER, *arguments])]


def build(source: Path, index: Path) -> None:
    for layout in ("plain", "fields"):
        command = _command("-XX:+UseParallelGC", "build", index / layout, layout, BUILD_THREADS)
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            assert process.stdin
            for document in read_documents(source):
                process.stdin.writelines(struct.pack(">i", len(part)) + part for part in map(str.encode, document))
        if process.returncode:
            sys.exit(process.returncode)


ENGINE = Lucene

if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
