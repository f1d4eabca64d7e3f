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

TITLE = "Routing"
METHOD = (
    f"The whole command `route train --method paper` on {BUILD_THREADS} ranks, for the words and phrases of 50 whole "
    "topics (51-100, or 151-200 in the held-out selection), once a small run has compiled it. The corpus has no "
    "judgments, so every other one of BM25's top 400 for a topic's title counts as relevant. The target is twice the "
    "time of building the index on as many ranks."
)


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    _train(Bench("small", bench.settings))  # compiles the kernels
    building = bench.build(OURS).seconds
    training = _train(bench)
    yield Row("building the index, seconds", {OURS: building})
    yield Row("training, seconds", {OURS: training.seconds}, at_most=round(2 * building, 1))
    yield Row("training, peak MiB a process", {OURS: training.peak_bytes / 2**20})


def _train(bench: Bench) -> Cost:
    bench.open(OURS)  # builds it if need be
    index = bench.index_folder(OURS)
    topics = bench.workloads.folder / bench.settings.selection.topic_files[0]
    qrels, profiles = index.with_name("routing-qrels.txt"), index.with_name("routing-profiles.json")
    _write_qrels(index, topics, qrels)
    arguments = [index, "--topics", topics, "--qrels", qrels, "--out", profiles, "-n", BUILD_THREADS]
    command = [sys.executable, "-m", "testbed", "route", "train", "--method", "paper", *map(str, arguments)]
    return measure(command, profiles.with_suffix(".log"))


def _write_qrels(index: Path, topics: Path, qrels: Path) -> None:
    run = testbed.open(index).run(topics, k=400)
    lines = (f"{topic} 0 {docno} {rank % 2}\n" for topic in run for rank, (docno, _) in enumerate(run[topic], 1))
    qrels.write_text("".join(lines))
