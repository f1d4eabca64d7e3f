"""How the cost of clustering grows."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.process import measure
from scripts.bench.rows import Row

TITLE = "Clustering"
METHOD = "The whole command on one rank, with its defaults, for every fourth file of the corpus and for all of them."


def _cost(index: Path, scratch: Path) -> tuple[int, float, float]:
    """Return the documents, seconds and peak megabytes."""
    command = [sys.executable, "-m", "testbed", "cluster", str(index), "--out", str(scratch / "clusters.jsonl")]
    cost = measure(command, scratch / "log")
    return len(testbed.open(index)), cost.seconds, cost.peak_bytes / 1e6


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.require(len(bench.corpus.files) > 1, "a corpus of several files")
    with TemporaryDirectory(dir=bench.settings.work) as folder:
        scratch = Path(folder)
        testbed.build(scratch / "quarter", bench.corpus.files[::4])
        _cost(scratch / "quarter", scratch)  # compiles the kernels
        costs = [_cost(index, scratch) for index in (scratch / "quarter", bench.index(OURS))]
    for documents, seconds, megabytes in costs:
        each = 1e6 * seconds / documents
        yield Row(f"{documents:,} documents, seconds", {OURS: seconds})
        yield Row(f"{documents:,} documents, peak MB (mapped index included)", {OURS: megabytes})
        yield Row(f"{documents:,} documents, µs each", {OURS: each})
