"""Building an index: time and memory."""

from collections.abc import Iterator

from scripts.bench import corpora
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS, SHARED_INDEXES
from scripts.bench.process import Cost
from scripts.bench.rows import Row

ENOUGH_SECONDS = 30
TITLE = "Building"
METHOD = (
    "The whole command, from the files to a finished index: 2 ranks against 2 threads (bm25s has one). The best pass "
    f"counts, and none is begun once an engine has spent {ENOUGH_SECONDS} s. Start-up is the same command on one "
    "document. Peers are fed by a thread of Python that cuts the files with string searches. tantivy keeps positions "
    "of all words (en_stem), stores only the docno, has a 1 GB heap and finishes its merges. The other peers are built "
    "only with --rebuild: PISA's time covers its plain and its quantised index, and Lucene's its plain one and that "
    "for BM25F, each merged to one segment. Memory is the peak resident size of the largest process."
)
RIVAL = "tantivy"


def rows(bench: Bench) -> Iterator[Row]:
    chosen = {OURS, RIVAL, *bench.settings.rebuild}.difference(SHARED_INDEXES)
    names = [name for name in bench.engine_names if name in chosen]
    start_up = {name: start_up_seconds(bench, name) for name in names}
    for path in bench.corpus.files:
        path.read_bytes()  # Otherwise the first engine alone would wait for the disk.
    costs = {name: best_build(bench, name) for name in names}
    yield Row("seconds", {name: cost.seconds for name, cost in costs.items()}, against=RIVAL)
    rest = {name: cost.seconds - start_up[name] for name, cost in costs.items()}
    if all(seconds > 0 for seconds in rest.values()):  # On a tiny corpus the difference is only noise.
        yield Row("seconds, start-up aside", rest, against=RIVAL)
    yield Row("peak MiB a process", {name: cost.peak_bytes / 2**20 for name, cost in costs.items()}, against=RIVAL)


def start_up_seconds(bench: Bench, name: str) -> float:
    tiny = Bench(corpora.one_document(bench.settings.work), bench.settings)
    tiny.build(name)  # This compiles our kernels.
    return best_build(tiny, name).seconds


def best_build(bench: Bench, name: str) -> Cost:
    costs: list[Cost] = []
    while len(costs) < bench.settings.repeats and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS:
        costs.append(bench.build(name))
    return min(costs)
