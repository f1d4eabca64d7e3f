"""A sweep against the separate runs that it stands for."""

import time
from collections.abc import Iterator

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row

TITLE = "A sweep of 100 BM25 points, seconds"
METHOD = (
    "k1 from 0.2 to 2 and b from 0.1 to 1, scored by MAP over 1,000 results. The separate runs share an open index and "
    "one Evaluator. These corpora have no judgments, so every seventh result of a default run stands in as relevant. "
    "Overlap is the share of points at which the two figures are equal."
)
GRID = {"k1": "0.2:2.0:0.2", "b": "0.1:1.0:0.1"}


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    index = bench.open(OURS).index
    for name in bench.workloads.choose("titles", "long"):
        topics = {str(number): text for number, text in enumerate(bench.workloads.ranked(name).spell({}))}
        first = index.run(topics)
        qrels = {topic: {docno: 1 for docno, _ in results[::7]} for topic, results in first.items() if results}
        topics = {topic: topics[topic] for topic in qrels}
        testbed.sweep(index, topics, qrels, {"b": GRID["b"]})  # to warm up

        start = time.perf_counter()
        sweep = testbed.sweep(index, topics, qrels, GRID)
        middle = time.perf_counter()
        evaluator = testbed.Evaluator(qrels, "map")
        models = ["bm25:k1={k1},b={b}".format(**point) for point in sweep.points]
        scores = [evaluator(index.run(topics, model=model))["map"] for model in models]
        seconds = {OURS: middle - start, "separate runs": time.perf_counter() - middle}
        overlaps = {"separate runs": float((sweep.scores == scores).mean())}
        yield Row(name, seconds, baseline="separate runs", overlaps=overlaps)
