"""The sequential dependence model."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.queries import Form
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "Sequential dependence, ms a query"
METHOD = (
    "BM25 on the words (0.85), on adjacent pairs as phrases (0.1) and on those pairs within 8 words (0.05). Lucene has "
    "span queries for the windows, and the better of span and phrase queries for the phrases. It ranks a little "
    "differently: a pair's idf is the sum of its words', not from its true df, and a wide match counts for less."
)


def rows(bench: Bench) -> Iterator[Row]:
    for name in bench.workloads.choose("titles", "web"):
        batch = bench.workloads.ranked(name, Form.DEPENDENCE)
        for k in (1000, 10):
            yield compare(bench, name, batch, k)
