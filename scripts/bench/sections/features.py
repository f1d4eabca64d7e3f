"""What ten features cost, beside one rescoring."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.testbed_engine import Testbed
from scripts.bench.rows import Row

TITLE = "Ten features for the top 1000, ms a query"
K = 1000
COUNTING = "bm25 bm25:k1=0.9,b=0.4 bm25+ tfidf dirichlet jelinek-mercer dph pl2 coordination smart".split()
STRUCTURAL = [*COUNTING[:-2], "bm25f", "bm25:proximity=sentence"]
METHOD = (
    "Both sides start from the topics and a BM25 run in memory. Features end as a data frame; one rescoring is "
    f"`rerank` of that run under BM25, and ends as a run. The first ten models ({', '.join(COUNTING)}) read "
    f"only counts. In the second ten, {' and '.join(STRUCTURAL[-2:])} replace the last two, and read positions."
)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _row(bench: Bench, ours: Testbed, name: str, models: list[str], work: str) -> Row:
    topics = {str(number): text for number, text in enumerate(bench.workloads.ranked(name).spell({}))}
    first = ours.index.run(topics, k=K, stop="none")
    entrants = {
        OURS: partial(ours.index.features, topics, first, models, stop="none"),
        "one rescoring": partial(ours.index.run, topics, rerank=first, stop="none"),
    }
    turns = [list(map(_seconds, entrants.values())) for _ in range(bench.settings.repeats + 1)][1:]
    best = (1000 * min(times) / len(topics) for times in zip(*turns, strict=True))
    return Row(f"{work}, {name}", dict(zip(entrants, best, strict=True)), baseline="one rescoring")


def rows(bench: Bench) -> Iterator[Row]:
    if OURS in bench.engine_names and isinstance(ours := bench.open(OURS), Testbed):
        for name in bench.workloads.choose("titles", "long"):
            yield _row(bench, ours, name, COUNTING, "Counts alone")
            yield _row(bench, ours, name, STRUCTURAL, "Two of them positional")
