"""`ranks=2` in Python against one rank."""

import shutil
import time
from collections.abc import Iterator
from itertools import cycle, islice

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row

QUERIES, K, BASELINE = 5000, 1000, "one rank"
COLUMNS = {BASELINE: 1, OURS: 2}
TITLE = "Two ranks from Python, seconds"
METHOD = (
    "`ranks=2` against `ranks=1`, taking turns; the best pass counts. Building includes starting the worker. "
    f"A batch is {QUERIES:,} queries at k = {K}, which repeat if the set has fewer, after a pass to warm up. "
    "Overlap is 1 if the two runs have the same scores and docnos."
)


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    yield _building(bench)
    path = bench.index(OURS)
    with testbed.open(path, ranks=COLUMNS[OURS]) as shared:
        indexes = {BASELINE: testbed.open(path), OURS: shared}
        for name in bench.workloads.choose("web", "long"):
            texts = list(islice(cycle(bench.workloads.ranked(name).spell({})), QUERIES))
            one, two = (index.run(texts, k=K, stop="none") for index in indexes.values())
            is_same = one.scores.tobytes() == two.scores.tobytes() and one.docnos.tolist() == two.docnos.tolist()
            del one, two
            row = Row(f"{name}, k = {K}", baseline=BASELINE, overlaps={BASELINE: float(is_same)})
            for _ in range(bench.settings.repeats):
                for column, index in indexes.items():
                    start = time.perf_counter()
                    index.run(texts, k=K, stop="none")
                    _keep_best(row, column, start)
            yield row


def _keep_best(row: Row, column: str, start: float) -> None:
    row.figures[column] = min(time.perf_counter() - start, row.figures.get(column, float("inf")))


def _building(bench: Bench) -> Row:
    row, path = Row("building", baseline=BASELINE), bench.settings.work / "ranks" / bench.corpus.name
    for _ in range(min(bench.settings.repeats, 2)):  # The first pass also loads the kernels and the files.
        for column, ranks in COLUMNS.items():
            start = time.perf_counter()
            testbed.build(path, bench.corpus.folder, overwrite=True, ranks=ranks).close()
            _keep_best(row, column, start)
            shutil.rmtree(path)
    return row
