"""What a weighting idea costs: each model, a user's own, and the paper's heaviest variant."""

import math
import time
from collections.abc import Iterator
from typing import Any

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.queries import Batch
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race
from testbed.models.registry import find_model, model_names

TITLE = "Models and variants"
METHOD = (
    "Titles at k = 1000 unless said. A model is timed beside BM25 without pruning, after a first pass that does its "
    "once-an-index work; that first pass is also given for the cosine. A user's BM25 is the textbook formula, declared "
    "monotone, and is compiled afresh. The heaviest variant is long topics with phrases, ip and sentence proximity, "
    "as they are written, beside PISA's plain BM25 on their distinct words."
)
SCHEMES = ("atc.atc", "Lnu.ltu", "ltc.ltc")


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    titles = bench.workloads.ranked("titles")
    unpruned = testbed.weighting(find_model("bm25").parts["weight"])
    for model in [*model_names(), *(f"smart:scheme={scheme}" for scheme in SCHEMES)]:
        yield _over(bench, f"{model} / BM25 unpruned", titles, {"model": model}, {"model": unpruned}, 2)
    mine = _users_bm25(time.time())
    yield Row("a user's BM25: seconds to compile", {OURS: _first_use(bench.open(OURS).index, mine)}, at_most=5)
    yield _over(bench, "a user's BM25 / the built-in", titles, {"model": mine}, {}, 1.1)
    fresh = testbed.open(bench.index_folder(OURS))
    yield Row("cosine norms (ltc): seconds, once an index", {OURS: _first_use(fresh, "smart:scheme=ltc.ltc")})
    if "pisa" in bench.engine_names:
        yield _heaviest(bench, bench.workloads.ranked("long"))


def _users_bm25(unique: float) -> Any:
    """`unique` keeps it out of the kernel cache."""

    @testbed.weighting(monotone=True)
    def mine(tf: float, doc: Any, term: Any, collection: Any, k1: float = 1.2, b: float = 0.75) -> float:
        idf = math.log(1 + (collection.size - term.df + 0.5) / (term.df + 0.5)) if unique else 0
        return idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * doc.length / collection.mean_length))

    return mine


def _first_use(index: Any, model: Any) -> float:
    start = time.perf_counter()
    index.run({"1": "oil"}, model=model)
    return time.perf_counter() - start


def _over(bench: Bench, work: str, batch: Batch, options: dict, baseline: dict, limit: float) -> Row:
    ours, calls = bench.open(OURS), [batch.spell({})]
    searches = ours.search(**options), ours.search(**baseline)._replace(column="baseline")
    times = race(Row(work, {}), [Entrant(search, calls) for search in searches], 2 * bench.settings.repeats).figures
    return Row(work, {OURS: times[OURS] / times["baseline"]}, at_most=limit)


def _heaviest(bench: Bench, batch: Batch) -> Row:
    ours = bench.open(OURS).search(stop="english", phrases=True, position="ip", proximity="sentence")
    plain = [search for search in bench.open("pisa").searches(batch, 1000) if "quantised" not in search.column]
    entrants = [Entrant(ours, [bench.workloads.as_written("long")])]
    entrants += [Entrant(search, [batch.spell({})]) for search in plain]
    times = race(Row("", {}), entrants, bench.settings.repeats).figures
    return Row("heaviest variant / PISA's BM25", {OURS: times[OURS] / times[plain[0].column]}, at_most=2)
