"""Times a batch on every engine by one rule, and checks that they found much the same.

The overlap falls short of 100% because tokenisers, idf formulas and the order of ties differ, and because Lucene and
tantivy round lengths to one byte. PISA and tantivy may also split other scripts differently.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from scripts.bench import engines
from scripts.bench.bench import Bench
from scripts.bench.engines.base import DEPTH, K1, B, Search
from scripts.bench.queries import Batch
from scripts.bench.rows import Row

METHOD = (
    f"Queries are timed on one thread, from text to the engine's own results, with BM25 (k1 {K1}, b {B}). Every engine "
    "gets the same words: stop words, repeated stems, numbers and abbreviations are taken out first. After one pass to "
    "warm up, the engines take turns for {repeats} passes and each one's best counts. Lead is the peer's figure over "
    "ours, so more is better. Cost is our figure over the baseline's, so less is better. Overlap is the mean share of "
    f"our top {DEPTH} that a peer also returns, for the peer that agrees least."
)


class Entrant(NamedTuple):
    search: Search
    calls: list[list[str]]  # the query texts of each call


def enter(bench: Bench, names: Sequence[str], batch: Batch, k: int, singly: bool = False) -> list[Entrant]:
    """Return every way that those engines have to answer a batch of this form."""
    entrants = []
    for name in names:
        if batch.form in (engine := engines.load(name)).forms:
            texts = batch.spell(engine.templates)
            calls = [[text] for text in texts] if singly else [texts]
            entrants += [Entrant(search, calls) for search in bench.open(name).searches(batch, k)]
    return entrants


def compare(bench: Bench, work: str, batch: Batch, k: int, singly: bool = False) -> Row:
    """Return the row for a batch, from every engine that has queries of its form."""
    entrants = enter(bench, bench.engine_names, batch, k, singly) if batch.queries else []
    return race(f"{work}, k = {k}", entrants, bench.settings.repeats)


def race(work: str, entrants: Sequence[Entrant], repeats: int, check: bool = True) -> Row:
    """Return a row of milliseconds a query. With `check`, each entrant's results are compared with the first's."""
    row = Row(work)
    tops = [_tops(entrant) for entrant in entrants]  # This also warms them up.
    for _ in range(repeats):
        # Taking turns spreads a noisy spell over all of them.
        for entrant, top in zip(entrants, tops, strict=True):
            column, milliseconds = entrant.search.column, 1000 * _seconds(entrant) / len(top)
            if milliseconds < row.figures.get(column, float("inf")):
                row.figures[column] = milliseconds
                row.variants[column] = entrant.search.variant
                if check and column != entrants[0].search.column:
                    row.overlaps[column] = _overlap(tops[0], top)
    return row


def time_in_turns(works: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Return the seconds of each work's better pass of two."""
    seconds = dict.fromkeys(works, float("inf"))
    for name in [*works] * 2:
        start = time.perf_counter()
        works[name]()
        seconds[name] = min(time.perf_counter() - start, seconds[name])
    return seconds


def _seconds(entrant: Entrant) -> float:
    if entrant.search.time:
        return entrant.search.time([text for texts in entrant.calls for text in texts])
    answer = entrant.search.answer
    start = time.perf_counter()
    results = [answer(texts) for texts in entrant.calls]
    seconds = time.perf_counter() - start
    del results  # Freeing PISA's million strings is not searching.
    return seconds


def _tops(entrant: Entrant) -> list[set[str]]:
    tops = []
    for texts in entrant.calls:
        results = entrant.search.answer(texts)
        tops += [set(entrant.search.top_docnos(results, query)) for query in range(len(texts))]
    return tops


def _overlap(first: list[set[str]], second: list[set[str]]) -> float:
    # Two engines that both find nothing for a whole batch agree.
    return fmean([len(a & b) / max(len(a), len(b)) for a, b in zip(first, second, strict=True) if a or b] or [1])
