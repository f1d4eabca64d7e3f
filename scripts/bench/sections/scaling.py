"""Efficiency on two ranks, and traffic against the ranks' own count, as `testbed scale` measures them."""

import csv
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row
from scripts.bench.workloads import write_topics

TITLE = "Scaling"
METHOD = (
    "`testbed scale`, start-up aside, with the long queries at k = 1000. Loss is 100% less the efficiency on 2 ranks. "
    "Traffic is what the loopback interface of a private network namespace carried during one batch, with every "
    "message sent over TCP, headers included."
)
LOOPBACK = str(Path(__file__).parents[2] / "on_loopback.sh")
TRAFFIC_RANKS = "2,3,4,8,16"


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    studies = {
        "": ["--source", str(bench.corpus.folder), "--works", "build", "--repeats", "2"],
        "long queries, ": ["--works", "search,search+write", "--repeats", "15"],
        "RM3, ": ["--works", "search", "--feedback", "rm3", "--repeats", "15"],
    }
    for label, options in studies.items():
        for point in _scale(bench, "efficiency", [], "--ranks", "1,2", "--scaling", "strong", *options):
            if point["ranks"] == "2":
                yield Row(f"{label}{point['work']}: % lost", {OURS: 100 * (1 - float(point["efficiency"]))})
    if subprocess.run([LOOPBACK, "true"], capture_output=True, check=False).returncode:
        print("Traffic was not measured: a network namespace cannot be made here.", file=sys.stderr)
        return
    for point in _scale(bench, "traffic", [LOOPBACK], "--ranks", TRAFFIC_RANKS):
        if point["work"] == "search":
            counted, measured = int(point["bytes_sent"]), int(point["network_bytes"])
            work = f"traffic on {point['ranks']} ranks: % off the counted {counted / 1e6:.1f} MB"
            yield Row(work, {OURS: 100 * abs(measured / counted - 1)})


def _scale(bench: Bench, name: str, wrapper: list[str], *options: str) -> list[dict[str, str]]:
    out = bench.settings.work / "scaling" / bench.corpus.name / name
    out.mkdir(parents=True, exist_ok=True)
    topics = write_topics(out / "topics.jsonl", bench.workloads.ranked(*bench.workloads.choose("long")).spell({}))
    arguments = [str(bench.index(OURS)), "--topics", str(topics), "--out", str(out), *options]
    subprocess.run([*wrapper, sys.executable, "-m", "testbed", "scale", *arguments], check=True, stdout=sys.stderr)
    return list(csv.DictReader((out / "scaling.csv").read_text().splitlines()))
