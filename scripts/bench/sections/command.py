"""The whole `run` command in a new process, and first use."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.bench import corpora
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.process import ROOT, measure
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race
from scripts.bench.workloads import write_topics

TITLE = "A new process, seconds"
METHOD = (
    "Wall time of `testbed run` with warm caches at k = 1000, writing and syncing the run; the best pass counts. "
    "Start-up is the same command on an index of one document, and searching is the same batch in a process that has "
    "run it before. The floor is a script that imports Numba and calls one cached function. First use is the commands "
    "of `make demo` with an empty kernel cache."
)
FLOOR = "import numba\n\n@numba.njit(cache=True)\ndef one():\n    return 1\n\none()\n"
TESTBED = [sys.executable, "-m", "testbed"]
BATCHES = {"titles": 50, "long": 50, "web": 10_000}
BASELINE = "start-up and searching"


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    index, passes = bench.index(OURS), bench.settings.repeats + 1
    tiny = Bench(corpora.one_document(bench.settings.work), bench.settings).index(OURS)
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as scratch:
        folder = Path(scratch)

        def time_best(*command: object) -> float:
            return min(measure(list(map(str, command)), folder / "log").seconds for _ in range(passes))

        def time_run(index: Path, texts: list[str]) -> float:
            topics = write_topics(folder / "topics.jsonl", texts)
            return time_best(*TESTBED, "run", index, "--topics", topics, "--out", folder / "run")

        start_up = time_run(tiny, ["oil prices"])
        (folder / "floor.py").write_text(FLOOR)
        yield Row(
            "start-up", {OURS: start_up, "floor": time_best(sys.executable, folder / "floor.py")}, baseline="floor"
        )
        for name in bench.workloads.choose(*BATCHES):
            texts = bench.workloads.texts(name)[0][: BATCHES.get(name, 50)]
            searching = _searching_seconds(bench, texts)
            figures = {OURS: time_run(index, texts), "start-up": start_up, "searching": searching}
            yield Row(f"{len(texts):,} queries, {name}", figures | {BASELINE: start_up + searching}, baseline=BASELINE)
        if bench.corpus.name == "small" or bench.corpus.is_synthetic:
            yield Row("first use", {OURS: _first_use(folder)})


def _searching_seconds(bench: Bench, texts: list[str]) -> float:
    entrant = Entrant(bench.open(OURS).search(stop="english"), [texts])
    return race("", [entrant], bench.settings.repeats, check=False).figures[OURS] * len(texts) / 1000


def _first_use(folder: Path) -> float:
    cold = ["env", f"TESTBED_CACHE={folder / 'cache'}", *TESTBED]
    commands = [
        ["index", folder / "demo", ROOT / "demo/test.sgml", "--store-text", "-n", 2],
        ["run", folder / "demo", "--topics", ROOT / "topics/demo.txt", "--out", folder / "first-run", "-n", 2],
    ]
    return sum(measure([*cold, *map(str, command)], folder / "log").seconds for command in commands)
