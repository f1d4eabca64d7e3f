"""Exact dense search, beside FAISS's flat index."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.engines.base import DEPTH, Search
from scripts.bench.engines.testbed_engine import top_docnos
from scripts.bench.rows import Row
from scripts.bench.timing import Entrant, race

DOCUMENTS, DIMENSIONS, BATCH, SINGLY = 1_000_000, 384, 200, 5
TITLE = f"Exact dense search of {DOCUMENTS:,} vectors of {DIMENSIONS} dimensions, ms a query"
METHOD = (
    "The vectors are synthetic, whatever the corpus. They are normal deviates scaled to unit "
    f"length. A batch has {BATCH} queries. Both sides start from the queries' vectors. FAISS is `IndexFlatIP`, with "
    "one thread for each of our ranks. It is made to use BLAS for the batch, which by default it does only for "
    "larger ones."
)


def _make_vectors(seed: int, count: int) -> np.ndarray:
    vectors = np.random.default_rng(seed).standard_normal((count, DIMENSIONS), np.float32)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
    return vectors


def _entrants(index: testbed.Index, flat: Any, calls: list[list[Any]], k: int) -> list[Entrant]:
    def run(queries: list[Any]) -> testbed.Run:
        return index.run(dict.fromkeys(map(str, range(len(queries))), ""), dense=True, topic_vectors=queries, k=k)

    def search(queries: list[Any]) -> np.ndarray:
        return flat.search(np.array(queries), k)[1]

    faiss = Search("faiss", search, lambda rows, query: list(map(str, rows[query, :DEPTH])))
    return [Entrant(Search(OURS, run, top_docnos), calls), Entrant(faiss, calls)]


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.require_extra("faiss")
    import faiss
    from threadpoolctl import threadpool_limits

    vectors, queries, flat = _make_vectors(1, DOCUMENTS), list(_make_vectors(2, BATCH)), faiss.IndexFlatIP(DIMENSIONS)
    flat.add(vectors)
    faiss.cvar.distance_compute_blas_threshold = BATCH // 2 * DIMENSIONS
    ways = {"batch": [queries], "one at a time": [[query] for query in queries[:SINGLY]]}
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as folder:
        documents = ({"docno": str(number), "text": "word"} for number in range(DOCUMENTS))
        testbed.build(path := Path(folder, "index"), documents).embed(vectors=vectors, docnos=range(DOCUMENTS))
        for ranks, cores in ((1, "one core"), (2, "two cores")):
            with testbed.open(path, ranks=ranks) as index, threadpool_limits(ranks):
                for (way, calls), k in product(ways.items(), (1000, 10)):
                    yield race(f"{cores}, {way}, k = {k}", _entrants(index, flat, calls, k), bench.settings.repeats)
