"""Training routing profiles by the paper's method, against building the index that they are trained on."""

import sys
from collections.abc import Iterator
from pathlib import Path

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import BUILD_THREADS
from scripts.bench.process import Cost, measure
from scripts.bench.rows import Row
from scripts.bench.sections.build import best_build

TITLE = "Routing"
METHOD = (
    f"The whole command `route train --method paper` on {BUILD_THREADS} ranks, for the words and phrases of 50 whole "
    "topics (51-100, or 151-200 in the held-out selection), the better of two passes. The corpus has no "
    "judgments, so every other one of BM25's top 400 for a topic's title counts as relevant. It is set against "
    "building the index on as many ranks."
)


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    building = best_build(bench, OURS).seconds
    training = min(_train(bench) for _ in range(2))  # The first may have to compile.
    yield Row("training, seconds", {OURS: training.seconds, "building": building}, baseline="building")
    yield Row("training, peak MiB a process", {OURS: training.peak_bytes / 2**20})


def _train(bench: Bench) -> Cost:
    index, topics = bench.index(OURS), bench.workloads.topic_file(bench.settings.work)
    qrels, profiles = index.with_name("routing-qrels.txt"), index.with_name("routing-profiles.json")
    _write_qrels(index, topics, qrels)
    arguments = [index, "--topics", topics, "--qrels", qrels, "--out", profiles, "-n", BUILD_THREADS]
    command = [sys.executable, "-m", "testbed", "route", "train", "--method", "paper", *map(str, arguments)]
    return measure(command, profiles.with_suffix(".log"))


def _write_qrels(index: Path, topics: Path, qrels: Path) -> None:
    run = testbed.open(index).run(topics, k=400)
    lines = (f"{topic} 0 {docno} {rank % 2}\n" for topic in run for rank, (docno, _) in enumerate(run[topic], 1))
    qrels.write_text("".join(lines))
