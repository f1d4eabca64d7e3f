"""What hooks over positions, passages, priors and filters cost."""

import math
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.testbed_engine import PARAMETERS
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, enter, race
from testbed.models.builtin import bm25, bm25tp

K = 1000
TITLE = "Hooks, passages, priors and filters, ms a query"
METHOD = (
    f"k is {K}. A user's ip is an occurrence hook with no bound, and a user's BM25TP is the built-in's file, run as a "
    "user's code. Lucene runs plain BM25, so results are not compared. The prior is the log of a random value with a "
    "Pareto distribution, and the filters select at random. Both values come from files, by --values."
)
BM25, IP, BM25TP, PARAGRAPH = "BM25", "ip", "BM25TP", "best paragraph"
BASELINES = {
    "a user's ip": IP,
    "a user's BM25TP": BM25TP,
    "a prior": BM25,
    "a filter that keeps 50%": BM25,
    "a filter that keeps 1%": BM25,
}


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    (name,) = bench.workloads.choose("long")
    batch, ours = bench.workloads.ranked(name), bench.open(OURS)
    entrants = enter(bench, [peer for peer in bench.engine_names if peer == "lucene"], batch, K)
    peers = dict.fromkeys(entrant.search.column for entrant in entrants)
    variants = _variants(**_write_values(bench, ours.index.documents().docnos))
    entrants += [Entrant(ours.search(label, k=K, **own), [batch.spell({})]) for label, own in variants.items()]
    times = race(name, entrants, 2 * bench.settings.repeats, check=False)
    for label in (BM25TP, PARAGRAPH):
        yield times.extract(label, peers, work=f"{label}, {name}")
    for label, baseline in BASELINES.items():
        yield times.extract(label, [baseline], work=f"{label}, {name}", baseline=baseline)


def _variants(rank: Path, share: Path) -> dict[str, dict[str, Any]]:
    with_ip, with_prior = bm25.bm25.using(), bm25.bm25.using()
    with_ip.occurrence(lambda place, doc: 1 / place.paragraph)
    with_prior.prior(lambda doc, collection: math.log(doc.rank))
    return {
        BM25: {},
        IP: {"position": "ip"},
        BM25TP: {"model": f"bm25tp:{PARAMETERS}"},
        PARAGRAPH: {"passages": "paragraph"},
        "a user's ip": {"model": with_ip},
        "a user's BM25TP": {"model": runpy.run_path(bm25tp.__file__)["bm25tp"]},
        "a prior": {"model": with_prior, "values": {"rank": rank}},
        "a filter that keeps 50%": {"where": "share < 0.5", "values": {"share": share}},
        "a filter that keeps 1%": {"where": "share < 0.01", "values": {"share": share}},
    }


def _write_values(bench: Bench, docnos: list[str]) -> dict[str, Path]:
    random = np.random.default_rng(0)
    columns = {"rank": 1 + random.pareto(1.0, len(docnos)), "share": random.random(len(docnos))}
    paths = {name: bench.settings.work / f"{bench.corpus.name}-{name}.tsv" for name in columns}
    for name, path in paths.items():
        path.write_text("".join(map("{}\t{:.6g}\n".format, sorted(docnos), columns[name].tolist())))
    return paths
