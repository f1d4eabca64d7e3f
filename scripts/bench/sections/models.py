"""What a model costs beside BM25: each built-in one, and a user's own."""

import math
import time
from collections.abc import Iterator
from typing import Any

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import K1, B
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race

K = 1000
TITLE = "Models, ms a query"
METHOD = (
    f"k is {K}. These are the models of tf alone, timed in turn with our BM25 after a first pass that does their "
    "once-an-index work. A user's BM25 is the textbook formula, declared monotone, and is compiled afresh."
)
SCHEMES = ("lnc.ltc", "ltc.ltc", "atc.atc", "Lnu.ltu")
MODELS = ["tfidf", "dirichlet", "jelinek-mercer", "dph", "pl2", "coordination", *(f"smart:scheme={s}" for s in SCHEMES)]
BASELINE = "BM25"


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    ours, mine = bench.open(OURS), _users_bm25(time.time())
    word = bench.workloads.ranked(*bench.workloads.choose("titles")).queries[0][0]
    compiling = _first_use(ours.index, mine, word)
    models = {model: model for model in MODELS} | {"a user's BM25": mine}
    searches = [ours.search(BASELINE, k=K), *(ours.search(label, k=K, model=model) for label, model in models.items())]
    for name in bench.workloads.choose("titles", "long"):
        calls = [bench.workloads.ranked(name).spell({})]
        times = race(name, [Entrant(search, calls) for search in searches], 2 * bench.settings.repeats, check=False)
        for label in models:
            yield times.extract(label, [BASELINE], work=f"{label}, {name}", baseline=BASELINE)
    yield Row("once: compiling a user's BM25, ms", {OURS: compiling})
    fresh = testbed.open(bench.index(OURS))
    yield Row("once an index: cosine norms (ltc), ms", {OURS: _first_use(fresh, "smart:scheme=ltc.ltc", word)})


def _users_bm25(unique: float) -> Any:
    """Return a model that `unique` keeps out of the kernel cache."""

    @testbed.weighting(monotone=True)
    def mine(tf: float, doc: Any, term: Any, collection: Any, k1: float = K1, b: float = B) -> float:
        idf = math.log(1 + (collection.size - term.df + 0.5) / (term.df + 0.5)) if unique else 0
        return idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * doc.length / collection.mean_length))

    return mine


def _first_use(index: Any, model: Any, word: str) -> float:
    start = time.perf_counter()
    index.run({"1": word}, model=model)
    return 1000 * (time.perf_counter() - start)
