"""Efficiency on two ranks, and traffic against the ranks' own count, as `testbed scale` measures them."""

import csv
import multiprocessing
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier
from time import perf_counter

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row
from scripts.bench.workloads import write_topics

STUDIES, TURNS = 3, 15
TITLE = "Scaling"
METHOD = (
    "`testbed scale`, start-up aside, with the long queries at k = 1000. Loss is 100% less the efficiency on 2 ranks. "
    f"Each study is made {STUDIES} times, so that one and two ranks take turns, and the best time of each counts. "
    "Independent processes each search the whole index, so their loss is the machine's own, from shared caches. "
    "Traffic is what the loopback interface of a private network namespace carried during one batch, with every "
    "message sent over TCP, headers included."
)
LOOPBACK = str(Path(__file__).parents[2] / "on_loopback.sh")
TRAFFIC_RANKS = "2,3,4,8,16"


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    studies = {
        "": ["--source", str(bench.corpus.folder), "--works", "build", "--repeats", "1"],
        "long queries, ": ["--works", "search,search+write", "--repeats", "5"],
        "RM3, ": ["--works", "search", "--feedback", "rm3", "--repeats", "5"],
    }
    for label, options in studies.items():
        seconds = defaultdict[tuple[str, str], list[float]](list)
        for _ in range(STUDIES):
            for point in _scale(bench, "efficiency", [], "--ranks", "1,2", "--scaling", "strong", *options):
                seconds[point["work"], point["ranks"]].append(float(point["seconds"]))
        for work in dict.fromkeys(work for work, _ in seconds):
            efficiency = min(seconds[work, "1"]) / min(seconds[work, "2"]) / 2
            yield Row(f"{label}{work}: % lost", {OURS: 100 * (1 - efficiency)})
    yield Row("independent processes: % lost", {OURS: 100 * _loss_of_the_machine(bench)})
    if subprocess.run([LOOPBACK, "true"], capture_output=True, check=False).returncode:
        print("Traffic was not measured: a network namespace cannot be made here.", file=sys.stderr)
        return
    for point in _scale(bench, "traffic", [LOOPBACK], "--ranks", TRAFFIC_RANKS):
        if point["work"] == "search":
            counted, measured = int(point["bytes_sent"]), int(point["network_bytes"])
            work = f"traffic on {point['ranks']} ranks: % off the counted {counted / 1e6:.1f} MB"
            yield Row(work, {OURS: 100 * abs(measured / counted - 1)})


def _texts(bench: Bench) -> list[str]:
    return bench.workloads.ranked(*bench.workloads.choose("long")).spell({})


def _search_in_turns(path: Path, texts: list[str], barrier: Barrier, is_first: bool) -> list[float]:
    """Time the first process alone, and then both at once, in turn."""
    index, seconds = testbed.open(path), []
    index.run(topics := dict(enumerate(texts, 1)))
    for searches in [is_first, True] * TURNS:
        barrier.wait()
        start = perf_counter()
        if searches:
            index.run(topics)
        seconds.append(perf_counter() - start)
    return seconds


def _loss_of_the_machine(bench: Bench) -> float:
    processes = multiprocessing.get_context("spawn")
    with processes.Manager() as manager, ProcessPoolExecutor(2, processes) as pool:
        search = partial(_search_in_turns, bench.index(OURS), _texts(bench), manager.Barrier(2))
        seconds = list(map(max, *pool.map(search, [True, False])))
    return 1 - min(seconds[::2]) / min(seconds[1::2])


def _scale(bench: Bench, name: str, wrapper: list[str], *options: str) -> list[dict[str, str]]:
    out = bench.settings.work / "scaling" / bench.corpus.name / name
    out.mkdir(parents=True, exist_ok=True)
    topics = write_topics(out / "topics.jsonl", _texts(bench))
    arguments = [str(bench.index(OURS)), "--topics", str(topics), "--out", str(out), *options]
    subprocess.run([*wrapper, sys.executable, "-m", "testbed", "scale", *arguments], check=True, stdout=sys.stderr)
    return list(csv.DictReader((out / "scaling.csv").read_text().splitlines()))
