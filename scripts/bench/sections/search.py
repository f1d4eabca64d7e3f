"""Ranked search in batches."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "Ranked search, ms a query"
METHOD = (
    "PISA is the better of maxscore and block_max_maxscore, called through _pisathon.retrieve. bm25s uses its Numba "
    "backend, and bm25q is the better of its two quantisations. Lucene times itself, after some seconds of warming, "
    "with no query cache. Neither it nor tantivy counts its matches. Only PISA makes docno strings within its time."
)


def rows(bench: Bench) -> Iterator[Row]:
    for name in bench.workloads.choose("titles", "web", "long"):
        batch = bench.workloads.ranked(name)
        for k in (1000, 10):
            yield compare(bench, name, batch, k)
