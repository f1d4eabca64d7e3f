"""Fusing two large runs, beside ranx."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row

TOPICS, DEPTH = 5000, 1000
TITLE = f"Fusing two runs of {TOPICS:,} topics, seconds"
METHOD = (
    f"The runs are synthetic, whatever the corpus. Each has {DEPTH:,} results a topic, about "
    "half of which the other has too, with docnos of 13 bytes. Both sides start from their own runs in memory and end "
    "with a sorted run. ranx has been compiled, and uses every core; the test-bed uses one. Overlap is the share of "
    "a hundred topics whose fused scores agree."
)
METHODS = {"rrf": {"method": "rrf", "norm": None}, "combsum": {"method": "sum"}, "combmnz": {"method": "mnz"}}


def _make_run(seed: int) -> dict[str, dict[str, float]]:
    generator, docnos = np.random.default_rng(seed), [f"AP{880101 + at // 300}-{at % 300:04}" for at in range(200_000)]
    run = {}
    for topic in range(TOPICS):
        pool = np.random.default_rng([topic, 0]).choice(len(docnos), 2 * DEPTH, replace=False)
        chosen, scores = generator.choice(pool, DEPTH, replace=False), generator.choice(1 << 20, DEPTH, replace=False)
        run[str(topic)] = dict(zip(map(docnos.__getitem__, chosen), (scores / (1 << 15)).tolist(), strict=True))
    return run


def _time(fuse: Callable[[], Any]) -> tuple[float, np.ndarray]:
    """Return the seconds, and some of the fused scores."""
    start = time.perf_counter()
    run = fuse()
    seconds = time.perf_counter() - start
    return seconds, np.array([sorted(dict(run[str(topic)]).values())[-DEPTH:] for topic in range(100)])


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.require_extra("ranx")
    import ranx

    ours, theirs = zip(*((testbed.read_run(run), ranx.Run(run)) for run in map(_make_run, (1, 2))), strict=True)
    for method, options in METHODS.items():
        ranx.fuse([ranx.Run({"1": {"AP880101-0000": 2.0, docno: 1.0}}) for docno in "ab"], **options)  # to compile
        entrants = {OURS: partial(testbed.fuse, ours, method), "ranx": partial(ranx.fuse, theirs, **options)}
        row, scores = Row(method), {}
        for _ in range(bench.settings.repeats):
            for column, fuse in entrants.items():
                seconds, scores[column] = _time(fuse)
                row.figures[column] = min(seconds, row.figures.get(column, seconds))
        row.overlaps["ranx"] = float(np.isclose(scores[OURS], scores["ranx"]).all(axis=1).mean())
        yield row
