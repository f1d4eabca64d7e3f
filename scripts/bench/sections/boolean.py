"""Boolean and window queries."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.queries import WINDOW, Form
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "Boolean and window queries, ms a query"
METHOD = (
    f'Adjacent words of the titles; matches are ranked. tantivy runs +a +b, +a -b and "a b"~{WINDOW - 1}, without '
    "counting its matches. The last is its nearest to a window, and reaches two positions less far in reverse order. "
    "Lucene's window is an unordered span query. Both count a wide match for less, where we count all alike."
)
FORMS = {"a AND b": Form.AND, "a AND NOT b": Form.AND_NOT, f"a NEAR/{WINDOW} b": Form.NEAR}


def rows(bench: Bench) -> Iterator[Row]:
    (name,) = bench.workloads.choose("titles")
    for work, form in FORMS.items():
        batch = bench.workloads.pairs(name, form)
        bench.require(batch.queries, "queries with two adjacent words that are not stop words")
        for k in (1000, 10):
            yield compare(bench, work, batch, k)
