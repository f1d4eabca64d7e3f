"""What feedback and the preset cost."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.testbed_engine import Testbed
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, enter, race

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
        Entrant(ours.search("first", k=10), [texts]),
        Entrant(ours.search("second", k=K, syntax=True), [expanded]),
    ]
    figures = race(name, entrants, bench.settings.repeats, check=False).figures
    searches = figures["first"] + figures["second"]
    return Row(f"RM3, {name}", {OURS: figures[OURS], "its two searches": searches}, baseline="its two searches")


def _best(bench: Bench, ours: Testbed, name: str) -> Row:
    batch = bench.workloads.ranked(name)
    # The preset chooses its own model, which `Testbed.search` would override.
    preset = ours.search()._replace(answer=partial(ours.retrieve, {"k": K, "preset": "best", "stop": "none"}))
    peers = enter(bench, [peer for peer in bench.engine_names if peer == "pisa"], batch, K)
    return race(
        f"--preset best, {name}", [Entrant(preset, [batch.spell({})]), *peers], bench.settings.repeats, check=False
    )


def rows(bench: Bench) -> Iterator[Row]:
    if OURS in bench.engine_names and isinstance(ours := bench.open(OURS), Testbed):
        yield from (_rm3(bench, ours, name) for name in bench.workloads.choose("titles", "long"))
        yield from (_best(bench, ours, name) for name in bench.workloads.choose("long"))
