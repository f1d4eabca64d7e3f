"""Two-word phrases."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.queries import Form
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "Two-word phrases, ms a query"
METHOD = "Adjacent words in quotes, through each engine's parser. tantivy does not count its matches (count=False)."


def rows(bench: Bench) -> Iterator[Row]:
    for name in ("titles", "web"):
        batch = bench.workloads.pairs(name, Form.PHRASE)
        for k in (1000, 10):
            yield compare(bench, batch.name, batch, k, times=2)
