"""The whole `run` command, and first use."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.process import ROOT, measure
from scripts.bench.rows import Row

TITLE = "The whole command"
METHOD = (
    "Wall time of a new process with warm caches, the best of the passes. The floor is a script that imports Numba and "
    "calls one cached function. For the 10,000 queries of the Million Query log at k = 1000, searching is the phases "
    "in the run's record from match to reduce, and reading and writing is all the rest but the 50-topic command's "
    "start-up; the run is synced to disk. First use is the commands of `make demo` with an empty kernel cache."
)
FLOOR = "import numba\n\n@numba.njit(cache=True)\ndef one():\n    return 1\n\none()\n"
TESTBED = [sys.executable, "-m", "testbed"]
SEARCHING = ("match", "all-reduce", "prepare", "score", "reduce")


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.open(OURS)
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as name:
        folder, topics = Path(name), bench.workloads.folder

        def best(*command: object) -> float:
            passes = range(bench.settings.repeats + 1)
            return min(measure(list(map(str, command)), folder / "log").seconds for _ in passes)

        def run(topic_file: str) -> tuple[float, float]:
            options = ["--topics", topics / topic_file, "--encoding", "latin-1", "--out", folder / "run"]
            seconds = best(*TESTBED, "run", bench.index_folder(OURS), *options)
            phases = json.loads((folder / "run.json").read_text())["seconds"]
            return seconds, sum(phases[phase] for phase in SEARCHING)

        (folder / "floor.py").write_text(FLOOR)
        (few, few_searching), (many, searching) = run("topics.adhoc.51-100.txt"), run("topics.mq.1-10000.txt")
        yield Row("50 topics: seconds", {OURS: few})
        yield Row("50 topics / the floor", {OURS: few / best(sys.executable, folder / "floor.py")}, at_most=1.5)
        yield Row("10,000 topics: seconds", {OURS: many})
        rest = many - searching - (few - few_searching)
        yield Row("10,000 topics: reading and writing / searching", {OURS: rest / searching}, at_most=1)
        if bench.corpus == "small":
            yield Row("first use: seconds", {OURS: _first_use(folder)}, at_most=60)


def _first_use(folder: Path) -> float:
    cold = ["env", f"TESTBED_CACHE={folder / 'cache'}", *TESTBED]
    commands = [
        ["index", folder / "demo", ROOT / "demo/test.sgml", "--store-text", "-n", 2],
        ["run", folder / "demo", "--topics", ROOT / "topics/demo.txt", "--out", folder / "run", "-n", 2],
    ]
    return sum(measure([*cold, *map(str, command)], folder / "log").seconds for command in commands)
