"""What feedback and the preset cost."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.testbed_engine import Testbed
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race
from testbed.api.settings import PRESETS

TITLE = "Feedback and the preset, ms a query"
METHOD = (
    "The two searches of RM3 are the query for its top 10, and the expanded query, read from its saved form, for its "
    "top 1000. The preset is set against PISA's plain BM25, so their results are not compared. The warm-up numbers the "
    "collection's terms, which is done once for an opened index."
)
K = 1000


def _rm3(bench: Bench, ours: Testbed, name: str) -> Row:
    texts = bench.workloads.ranked(name).spell({})
    with TemporaryDirectory() as scratch:
        saved = Path(scratch, "expanded.tsv")
        ours.search(feedback="rm3", save_queries=saved).answer(texts)
        expanded = list(testbed.read_topics(saved).values())
    entrants = [
        Entrant(ours.search(k=K, feedback="rm3"), [texts]),
        Entrant(ours.search(k=10)._replace(column="first"), [texts]),
        Entrant(ours.search(k=K, syntax=True)._replace(column="second"), [expanded]),
    ]
    figures = race(Row(name, {}), entrants, bench.settings.repeats).figures
    searches = figures["first"] + figures["second"]
    return Row(f"RM3, {name}", {OURS: figures[OURS], "its two searches": searches}, at_most=2 * searches)


def _best(bench: Bench, ours: Testbed) -> Row:
    batch = bench.workloads.ranked("long")
    searches = [ours.search(k=K, preset="best", model=PRESETS["best"]["model"])]
    if "pisa" in bench.engine_names:
        searches += bench.open("pisa").searches(batch, K)
    entrants = [Entrant(search, [batch.spell({})]) for search in searches]
    row = race(Row("--preset best, long", {}, times=1), entrants, bench.settings.repeats)
    row.overlaps.clear()
    return row


def rows(bench: Bench) -> Iterator[Row]:
    if OURS in bench.engine_names and isinstance(ours := bench.open(OURS), Testbed):
        yield _rm3(bench, ours, "titles")
        yield _rm3(bench, ours, "long")
        yield _best(bench, ours)
