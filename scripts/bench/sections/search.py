"""Ranked search in batches."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "Ranked search, ms a query"
METHOD = (
    "PISA is the better of maxscore and block_max_maxscore, called through _pisathon.retrieve, which also makes the "
    "docno strings. bm25s uses its Numba backend. tantivy does not count its matches or fetch docnos."
)
TARGETS = {"titles": {1000: 4, 10: 2}, "web": {1000: 4, 10: 2}, "long": {1000: 2, 10: 2}}


def rows(bench: Bench) -> Iterator[Row]:
    for name, targets in TARGETS.items():
        batch = bench.workloads.ranked(name)
        for k, times in targets.items():
            yield compare(bench, name, batch, k, times)
