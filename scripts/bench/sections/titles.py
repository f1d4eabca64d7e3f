"""What `search` adds to `run`: the count of matches, and ten titles to show."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import Search
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race

K = 10
TITLE = "`search` with ten titles, ms a query"
METHOD = (
    "`Index.search` with its count of matches and each result's docno and title, beside `Index.run` for the same one "
    "query. With stored text, each result's best sentence is read too."
)
BASELINE = "run"
INDEXES = {OURS: "titles", "stored": "titles and sentences"}


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    (name,) = bench.workloads.choose("titles")
    calls = [[text] for text in bench.workloads.ranked(name).spell({})]
    for engine_name, shown in INDEXES.items():
        engine = bench.open(engine_name)
        searches = [Search(OURS, partial(_show, engine.index), _top_docnos), engine.search(BASELINE, k=K)]
        row = race(f"showing {shown}", [Entrant(search, calls) for search in searches], bench.settings.repeats)
        row.baseline = BASELINE
        row.figures["difference"] = row.figures[OURS] - row.figures[BASELINE]
        yield row


def _show(index: Any, texts: list[str]) -> tuple[int, list[tuple[str, str, Any]]]:
    results = index.search(texts[0], k=K, stop="none")
    return results.matches, [(hit.docno, hit.title, hit.sentence) for hit in results]


def _top_docnos(shown: tuple[int, list[tuple[str, str, Any]]], query: int) -> list[str]:
    return [docno for docno, _, _ in shown[1]]
