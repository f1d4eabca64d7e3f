"""Building an index: time, memory and size."""

from collections.abc import Iterator

from scripts.bench import engines
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row

TITLE = "Building"
METHOD = (
    "The whole command, from SGML files to a finished index, start-up included, once a small build has compiled ours: "
    "2 ranks against 2 threads (bm25s has one). Peers are fed by a thread of Python that cuts the files with string "
    "searches. tantivy keeps positions of all words (en_stem), stores only the docno, has a 1 GB heap and finishes its "
    "merges. PISA and bm25s keep no positions and are built only with --rebuild; PISA's time covers its plain and its "
    "quantised index, and its size the plain one. Memory is the peak resident size of the largest process. "
    "Ratios are against tantivy."
)
RIVAL = "tantivy"


def rows(bench: Bench) -> Iterator[Row]:
    names = [name for name in bench.engine_names if name in (OURS, RIVAL, *bench.settings.rebuild)]
    if OURS in names:
        Bench("small", bench.settings).build(OURS)  # compiles the kernels
    _read_through(bench)
    costs = {name: bench.build(name) for name in names}
    yield Row("seconds", {name: cost.seconds for name, cost in costs.items()}, times=4, against=RIVAL)
    memory = {name: cost.peak_bytes / 2**20 for name, cost in costs.items()}
    yield Row("peak MiB a process", memory, at_most=1024, against=RIVAL)
    sizes = {name: 100 * _index_bytes(bench, name) / bench.text_bytes for name in names}
    target = {"at_most": 28} if bench.corpus == "large" else {"times": 1}
    yield Row("size, % of the text", sizes, against=RIVAL, **target)


def _read_through(bench: Bench) -> None:
    """Otherwise the first engine alone would wait for the disk."""
    for path in bench.source.iterdir():
        path.read_bytes()


def _index_bytes(bench: Bench, name: str) -> int:
    return sum(path.stat().st_size for path in engines.load(name).index_files(bench.index_folder(name)))
