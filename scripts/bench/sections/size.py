"""The size of each index."""

from collections.abc import Iterator

from scripts.bench import engines
from scripts.bench.bench import Bench
from scripts.bench.rows import Row

TITLE = "Index size, % of the text"
METHOD = (
    "These engines keep every word with its positions, and the docnos. Ours also keeps the titles, and the bounds of "
    "fields, paragraphs and sentences. Lucene's index has one field and one segment."
)
COLUMNS = {engines.OURS: engines.OURS, "tantivy": "tantivy", "lucene": "Lucene"}


def rows(bench: Bench) -> Iterator[Row]:
    sizes = {column: _percentage(bench, name) for name, column in COLUMNS.items() if name in bench.engine_names}
    yield Row("size", sizes, against="Lucene")


def _percentage(bench: Bench, name: str) -> float:
    files = engines.load(name).index_files(bench.index(name))
    return 100 * sum(path.stat().st_size for path in files) / bench.corpus.text_bytes
