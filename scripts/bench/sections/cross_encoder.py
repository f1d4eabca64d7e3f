"""Rescoring with a cross-encoder, beside sentence-transformers alone."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import testbed
from scripts.bench.bench import Bench
from scripts.bench.engines import OURS
from scripts.bench.rows import Row
from scripts.bench.timing import time_in_turns

MODEL, TOPICS, DEPTH, PEER = "cross-encoder/ms-marco-MiniLM-L6-v2", 5, 50, "sentence-transformers"
TITLE = f"Rescoring the top {DEPTH} of {TOPICS} long queries with ms-marco-MiniLM-L6-v2 on two cores, seconds"
METHOD = (
    "This needs the extra [neural]. The peer has loaded the model, and scores a list of pairs in memory on two "
    "threads. The test-bed searches, reads the texts from an index and scores them, on two ranks. "
    "The better of two passes counts."
)


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.require_extra("sentence_transformers")
    import torch
    from sentence_transformers import CrossEncoder

    torch.set_num_threads(2)
    topics = {
        str(at): text for at, text in enumerate(bench.workloads.as_written(*bench.workloads.choose("long"))[:TOPICS])
    }
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as folder:
        index, model = testbed.build(Path(folder, "index"), bench.corpus.files[0], store_text=True), CrossEncoder(MODEL)
        run = index.run(topics, k=DEPTH)
        pairs = [(topics[topic], text) for topic in run for text in index.texts(list(dict(run[topic])))]
        with testbed.open(index.paths, ranks=2) as two:
            rescore = partial(two.run, topics, k=DEPTH, rescore=f"{MODEL}:depth={DEPTH}")
            seconds = time_in_turns({OURS: rescore, PEER: partial(model.predict, pairs)})
    yield Row("two ranks", seconds)
