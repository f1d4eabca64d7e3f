"""One query at a time, where the fixed cost of a call shows."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "One query from Python, ms"
METHOD = "The calls of ranked search, with one query in each."


def rows(bench: Bench) -> Iterator[Row]:
    batch = bench.workloads.ranked("titles")
    for k in (1000, 10):
        yield compare(bench, batch.name, batch, k, times=1, singly=True)
