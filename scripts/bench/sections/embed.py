"""Encoding an index's documents, beside sentence-transformers alone."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import testbed
from scripts.bench.bench import Bench
from scripts.bench.documents import read_documents
from scripts.bench.engines import OURS
from scripts.bench.rows import Row
from scripts.bench.timing import time_in_turns

ENCODER, DOCUMENTS, PEER = "sentence-transformers/all-MiniLM-L6-v2", 640, "sentence-transformers"
TITLE = f"Encoding {DOCUMENTS} documents with all-MiniLM-L6-v2 on two cores, seconds"
METHOD = (
    "This needs the extra [neural], and is timed on the corpus's first documents. Both sides have "
    "loaded the model, and use batches of 32. The peer encodes a list of texts in memory, on two threads. The test-bed "
    "reads them from an index, saves checkpoints, and publishes the vectors. The better of two passes counts."
)


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.require_extra("sentence_transformers")
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(2)
    first = islice(read_documents(bench.corpus.folder), DOCUMENTS)
    documents = [{"docno": docno, "title": title, "text": text} for docno, title, text in first]
    with tempfile.TemporaryDirectory(dir=bench.settings.work) as folder:
        one = testbed.build(Path(folder, "index"), documents, store_text=True)
        model, texts = SentenceTransformer(ENCODER), one.texts(one.documents().docnos)
        with testbed.open(one.paths, ranks=2) as two:
            entrants = {
                PEER: lambda: model.encode(texts),
                "one rank": lambda: one.embed(ENCODER, overwrite=True),
                "two ranks": lambda: two.embed(ENCODER, overwrite=True),
            }
            seconds = time_in_turns(entrants)
    for work in ("one rank", "two ranks"):
        yield Row(work, {OURS: seconds[work], PEER: seconds[PEER]})
