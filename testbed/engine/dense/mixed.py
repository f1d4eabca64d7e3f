"""A query may have terms and a vector. A document then scores the sum of the two, so every document is scored."""

from collections.abc import Callable

import numpy as np

from testbed.engine.batch import Batch
from testbed.engine.corpus import Corpus
from testbed.engine.dense.screen import dot, offer_scores
from testbed.engine.merge_results import merge_results
from testbed.engine.options import Scoring
from testbed.engine.ranking import Ranking, Tops, concatenate
from testbed.errors import UserError
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.native.buffers import floats_of
from testbed.native.jit import kernel
from testbed.query.tree import Query

Scored = tuple[np.ndarray, np.ndarray, np.ndarray]  # These are the queries, the documents and the scores of results.
ReadVectors = Callable[[np.ndarray], np.ndarray]  # It gives the vectors of some of the shard's documents.

_MOST_SCORES, _VECTORS_AT_ONCE = 1 << 22, 1 << 8


@kernel
def _multiply(queries: np.ndarray, documents: np.ndarray, out: np.ndarray) -> None:
    for query in range(len(queries)):
        for document in range(len(documents)):
            out[query, document] = dot(floats_of(documents[document]), floats_of(queries[query]), queries.shape[1])


def add_products(by_terms: Scored, vectors: np.ndarray, read: ReadVectors, allowed: np.ndarray) -> Scored:
    """Add each query's product with each allowed document. A query whose vector is zero gets no more results."""
    (queries, documents, scores), candidates = by_terms, np.flatnonzero(allowed)
    totals = np.zeros((len(vectors), len(allowed)), np.float32)
    for start in range(0, len(candidates), _VECTORS_AT_ONCE):
        some = candidates[start : start + _VECTORS_AT_ONCE]
        _multiply(vectors, read(some), products := np.empty((len(vectors), len(some)), np.float32))
        totals[:, some] = products
    totals[queries, documents] += scores
    if not np.isfinite(totals).all():
        raise UserError("the terms and the vector of a profile give a score that is not finite")
    is_result = np.outer(vectors.any(axis=1), allowed)
    is_result[queries, documents] = True
    queries, documents = np.nonzero(is_result)
    return queries.copy(), documents, totals[is_result]


def search_mixed(
    corpus: Corpus, scoring: Scoring, read: ReadVectors, queries: list[Query], vectors: np.ndarray, k: int
) -> Ranking:
    """Return the best k documents for each query, which has a row of `vectors`. All ranks call this."""
    shard, size, rankings = corpus.shard, int(corpus.collection.size) + 1, []
    k, step = min(k, size), max(min(_MOST_SCORES * world().size // size, _MOST_SCORES // k), 1)
    for start in range(0, max(len(queries), 1), step):
        batch = Batch(corpus, queries[start : start + step], scoring, Stopwatch())
        plan, count = batch.plan(method := batch.method(scoring.model)), len(batch.queries)
        with world().local_section():
            plan.score(matches := Tops(count, shard.size + 1), {})
            offsets, scores, documents, _ = matches.ranking(shard)
            found = np.repeat(np.arange(count), np.diff(offsets)), documents, scores
            numbers, documents, scores = add_products(found, vectors[start : start + step], read, method.allowed)
            offer_scores((best := Tops(count, k)).records, numbers, scores, shard.docno_ranks[documents])
            local = best.ranking(shard)
        rankings.append(merge_results(local, shard, k))
    return concatenate(rankings)
