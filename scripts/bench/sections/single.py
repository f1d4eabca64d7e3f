"""One query at a time, where the fixed cost of a call shows."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "One query from Python, ms"
METHOD = (
    "The calls of ranked search, with one query in each. Lucene's time is that within Java, with no call from Python."
)


def rows(bench: Bench) -> Iterator[Row]:
    for name in bench.workloads.choose("titles", "web"):
        batch = bench.workloads.ranked(name)
        for k in (1000, 10):
            yield compare(bench, name, batch, k, singly=True)
