"""The bytes that a job should move are worked out from its inputs alone.

Each piece of work has a payload, and N ranks send N - 1 times that between them.
"""

from typing import Any

import numpy as np

from testbed.api.index import Index
from testbed.machine.world import world
from testbed.pipeline.prepared import prepare
from testbed.pipeline.scoring import most_results
from testbed.pipeline.settings import RUN
from testbed.pipeline.stage import EVERY
from testbed.pipeline.topics import read_batch
from testbed.storage.duplicates import LOG_ROW

_STATISTICS_BYTES = 3 * 8  # A term has its cf, df and maximum tf.


def search_payload(index: Index, topics: dict[str, str], settings: dict[str, Any]) -> float:
    """The topics are broadcast. Statistics and results are all-reduced: each goes in once and comes out once."""
    prepared, batch = prepare(index.snapshot, settings, RUN, topics, read_batch)
    queries = prepared.queries(batch).queries
    terms = {term for query in queries for term in query.terms}
    longest_docno = int(world().maximum(np.array([index.snapshot.shard.longest_docno]))[0])
    result_bytes = 8 * (2 + -(-longest_docno // 8))
    results = len(topics) * most_results(prepared.context.corpus, queries, prepared.settings.get("k") or EVERY)
    text_bytes = sum(len(f"{topic} {text}".encode()) for topic, text in topics.items())
    return text_bytes + 2 * (len(terms) * _STATISTICS_BYTES + results * result_bytes)


def build_payload(documents: int) -> float:
    """To find repeated docnos, a rank sends each of its documents' hashes to the rank that the hash names."""
    return documents * LOG_ROW.itemsize / world().size
