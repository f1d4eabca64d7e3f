"""Two-word phrases."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.queries import Form
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "Two-word phrases, ms a query"
METHOD = "Adjacent words of the queries, each pair as one phrase. Neither Lucene nor tantivy counts its matches."


def rows(bench: Bench) -> Iterator[Row]:
    for name in bench.workloads.choose("titles", "web"):
        batch = bench.workloads.pairs(name, Form.PHRASE)
        bench.require(batch.queries, "queries with two adjacent words that are not stop words")
        for k in (1000, 10):
            yield compare(bench, batch.name, batch, k)
