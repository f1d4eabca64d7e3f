"""BM25F over the title and the body."""

from collections.abc import Iterator

from scripts.bench.bench import Bench
from scripts.bench.queries import TITLE_WEIGHT, Form
from scripts.bench.rows import Row
from scripts.bench.timing import compare

TITLE = "BM25F, ms a query"
METHOD = (
    f"The title has weight {TITLE_WEIGHT}. Lucene runs a CombinedFieldQuery for each word, on a second index that has "
    "the two fields apart. It ranks a little differently: it normalises by one combined length, not field by field."
)


def rows(bench: Bench) -> Iterator[Row]:
    bench.require(bench.corpus.has_titles, "documents with titles")
    for name in bench.workloads.choose("titles", "web", "long"):
        batch = bench.workloads.ranked(name, Form.BM25F)
        for k in (1000, 10):
            yield compare(bench, name, batch, k)
