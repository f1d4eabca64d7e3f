"""Learnt queries have thousands of phrases and zones between them, so each pass matches all of those at once.

The answers are those of `term_statistics` and of a Searcher, whose work on a phrase is that of reading both its words.
"""

import numpy as np

from testbed.engine.batch import check_sums
from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import list_query_terms, term_statistics
from testbed.engine.match.word_stream import WordStream
from testbed.engine.merge_results import merge_results
from testbed.engine.options import Scoring
from testbed.engine.ranking import Ranking, Tops, concatenate
from testbed.engine.score.method import ScoringMethod
from testbed.engine.score.query_terms import weigh_query_terms
from testbed.engine.score.shared_lists import SharedLists, can_share_lists
from testbed.engine.score.top_k import NO_CEILING, least_score, offer
from testbed.engine.searcher import Searcher
from testbed.engine.statistics.collection_scan import PostingsChunk, tally_terms
from testbed.engine.statistics.counts import MAX_TF, all_reduce_counts
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.native.buffers import floats_of, ints_of
from testbed.native.jit import kernel
from testbed.native.structs import structs_of
from testbed.query.tree import Node, Query, plain

_LONG = 256  # A Searcher screens a query that has no more terms than this.
_MOST_RESULTS = 1 << 21


def _can_stream(corpus: Corpus) -> bool:
    return corpus.as_built and corpus.shard.has_positions


def count_terms(corpus: Corpus, nodes: list[Node]) -> np.ndarray:
    """Return a (cf, df, max tf) row for each of these distinct nodes, over all ranks."""
    is_word = np.array([isinstance(node, str) for node in nodes], bool)
    words = [plain(node) for node in nodes if isinstance(node, str)]  # The index has their counts.
    if is_word.all() or not _can_stream(corpus):
        return term_statistics(corpus, words if is_word.all() else nodes)
    counts = np.empty((len(nodes), 3), np.int64)
    counts[is_word] = term_statistics(corpus, words)
    counts[~is_word] = _count_in_stream(corpus, [node for node in nodes if not isinstance(node, str)])
    return counts


def _count_in_stream(corpus: Corpus, nodes: list[Node]) -> np.ndarray:
    totals = np.zeros((len(nodes), 3), np.int64)
    with world().local_section():
        for _, parts in WordStream(nodes).blocks(corpus):
            world().stop_if_another_failed()
            for numbers, *postings in parts:
                tally_terms(
                    PostingsChunk(0, *postings), corpus.shard.live, own := np.empty((len(numbers), 3), np.int64), False
                )
                totals[numbers, :MAX_TF] += own[:, :MAX_TF]
                totals[numbers, MAX_TF] = np.maximum(totals[numbers, MAX_TF], own[:, MAX_TF])
    return all_reduce_counts(totals, corpus.shard)


@kernel
def _keep_best(tops: np.ndarray, method: np.ndarray, found: tuple[np.ndarray, ...], thresholds: np.ndarray) -> None:
    """A threshold is set just below the least score that is wanted, since a tie is settled by docno."""
    (queries, documents, scores), docno_ranks = found, structs_of(method)[0].docno_ranks
    for at in range(len(queries)):
        offer(
            structs_of(tops)[queries[at]], ints_of(documents) + at, floats_of(scores) + at, 1, docno_ranks, NO_CEILING
        )
    for query in range(len(tops)):
        thresholds[query] = np.nextafter(np.float64(least_score(structs_of(tops)[query])), -np.inf)


def _search_batch(corpus: Corpus, scoring: Scoring, method: ScoringMethod, queries: list[Query], k: int) -> Ranking:
    nodes, query_terms = list_query_terms(queries)
    statistics = count_terms(corpus, nodes).astype(np.float64, "C")
    query_terms = weigh_query_terms(query_terms, nodes, statistics, method.bound, scoring.threshold)
    tops, thresholds = Tops(len(queries), k), np.full(len(queries), -np.inf)
    with world().local_section():
        lists = SharedLists(query_terms, nodes, statistics, thresholds)
        for block in WordStream(nodes).blocks(corpus):
            world().stop_if_another_failed()
            for numbers, documents, scores in lists.score(method, *block):
                _keep_best(tops.records, method.struct.array, (numbers, documents.astype(np.int32), scores), thresholds)
        local = tops.ranking(corpus.shard)
        check_sums(tops.are_finite, method.bound.model)
    return merge_results(local, corpus.shard, k)


def search_long(corpus: Corpus, scoring: Scoring, queries: list[Query], k: int) -> Ranking:
    """Return each query's best k documents. The queries select none, and the scoring has no other statistics."""
    searcher, is_long = Searcher(corpus, scoring), any(len(query.terms) > _LONG for query in queries)
    if not (is_long and _can_stream(corpus) and can_share_lists(scoring)):
        return searcher.search(queries, k, Stopwatch())
    k = min(k, int(corpus.collection.size)) or 1
    step = max(_MOST_RESULTS // k, 1)
    batches = (queries[start : start + step] for start in range(0, len(queries), step))
    return concatenate([_search_batch(corpus, scoring, searcher.method, batch, k) for batch in batches])
