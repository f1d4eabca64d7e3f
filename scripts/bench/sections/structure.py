"""What position, proximity and field weights cost, against the peers' plain BM25."""

from collections.abc import Iterator
from typing import Any

from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.queries import TITLE_WEIGHT
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, enter, race

K = 1000
TITLE = "Structure against the peers' plain BM25, ms a query"
METHOD = (
    f"k is {K}. The peers have none of these variants, so results are not compared. With phrases we get the topics as "
    "they are written, since stop words and punctuation decide what is a phrase. The three together are set against "
    "exact PISA."
)
PHRASES = {"phrases": True, "stop": "english"}
FIELD_WEIGHTS, TOGETHER = "field weights", "phrases, ip and proximity"
VARIANTS: dict[str, dict[str, Any]] = {
    "ip": {"position": "ip"},
    "sentence proximity": {"proximity": "sentence"},
    FIELD_WEIGHTS: {"field_weights": {"title": TITLE_WEIGHT}},
    "phrases": PHRASES,
    TOGETHER: PHRASES | {"position": "ip", "proximity": "sentence"},
}


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    (name,) = bench.workloads.choose("long")
    batch = bench.workloads.ranked(name)
    variants = [variant for variant in VARIANTS if variant != FIELD_WEIGHTS or bench.corpus.has_titles]
    entrants = enter(bench, [peer for peer in bench.engine_names if peer != OURS], batch, K)
    peers = dict.fromkeys(entrant.search.column for entrant in entrants)
    for variant in variants:
        texts = bench.workloads.as_written(name) if "phrases" in VARIANTS[variant] else batch.spell({})
        entrants.append(Entrant(bench.open(OURS).search(variant, k=K, **VARIANTS[variant]), [texts]))
    times = race(name, entrants, bench.settings.repeats, check=False)
    for variant in variants:
        yield times.extract(variant, peers, work=f"{variant}, {name}", against="PISA" if variant == TOGETHER else None)
