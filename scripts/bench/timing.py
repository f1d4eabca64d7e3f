"""Times a batch on every engine by one rule, and checks that they found much the same."""

import time
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from scripts.bench import engines
from scripts.bench.bench import Bench
from scripts.bench.engines.base import DEPTH, Search
from scripts.bench.queries import Batch, Form
from scripts.bench.rows import LEAST_OVERLAP, Row

METHOD = (
    "Queries are timed on one thread, from text to the engine's own results, with BM25 (k1 1.2, b 0.75). Every engine "
    "gets the same words: stop words, repeated stems, numbers and abbreviations are taken out first. After one pass to "
    "warm up, the engines take turns for {repeats} passes and each one's best counts. Ratio is the best peer's figure "
    f"over ours. Overlap is the mean share of the first column's top {DEPTH} that a peer also returns, for the peer "
    f"that agrees least; below {LEAST_OVERLAP:.0%} the row is not judged."
)


class Entrant(NamedTuple):
    search: Search
    calls: list[list[str]]  # the query texts of each call


def compare(bench: Bench, work: str, batch: Batch, k: int, times: float, singly: bool = False) -> Row:
    """The row for a batch, from every engine that has queries of its form."""
    entrants = []
    for name in bench.engine_names:
        templates = engines.load(name).templates
        if batch.form is Form.RANKED or batch.form in templates:
            texts = batch.spell(templates)
            calls = [[text] for text in texts] if singly else [texts]
            entrants += [Entrant(search, calls) for search in bench.open(name).searches(batch, k)]
    return race(Row(f"{work}, k = {k}", {}, times), entrants, bench.settings.repeats)


def race(row: Row, entrants: Sequence[Entrant], repeats: int) -> Row:
    """Fill in the row with milliseconds a query."""
    tops = [_tops(entrant) for entrant in entrants]  # also the warm-up
    for _ in range(repeats):
        # Taking turns spreads a noisy spell over all of them.
        for entrant, top in zip(entrants, tops, strict=True):
            column, milliseconds = entrant.search.column, 1000 * _seconds(entrant) / len(top)
            if milliseconds < row.figures.get(column, float("inf")):
                row.figures[column] = milliseconds
                row.variants[column] = entrant.search.variant
                if column != entrants[0].search.column:
                    row.overlaps[column] = _overlap(tops[0], top)
    return row


def _seconds(entrant: Entrant) -> float:
    answer = entrant.search.answer
    start = time.perf_counter()
    results = [answer(texts) for texts in entrant.calls]
    seconds = time.perf_counter() - start
    del results  # freeing PISA's million strings is not searching
    return seconds


def _tops(entrant: Entrant) -> list[set[str]]:
    tops = []
    for texts in entrant.calls:
        results = entrant.search.answer(texts)
        tops += [set(entrant.search.top_docnos(results, query)) for query in range(len(texts))]
    return tops


def _overlap(first: list[set[str]], second: list[set[str]]) -> float:
    shares = [len(a & b) / max(len(a), len(b)) for a, b in zip(first, second, strict=True) if a or b]
    return fmean(shares) if shares else 0.0
