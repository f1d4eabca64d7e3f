"""Many models score each query's listed documents in one pass.

Finding a term's frequencies in the documents costs more than weighing them, so that is done once for all the models.
The weights are then added as the engine adds them, and so each score is the one that a run gives.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from testbed.engine.batch import Batch, check_sums
from testbed.engine.match.arrays import lower_bound
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.terms import MatchedTerms
from testbed.engine.options import Scoring
from testbed.engine.score.method import ScoringMethod
from testbed.engine.score.term_scorer import add_weights, finish
from testbed.models.calling import Rows, weigh
from testbed.native.buffers import doubles_of, floats_of, ints_of
from testbed.native.jit import kernel
from testbed.native.structs import Instance, structs_of
from testbed.storage.postings import SLACK, probe, rewind
from testbed.storage.weights import weight_of, weights_of

_PLAIN_PARTS = {"weight", "bound", "bound_factor", "norm", "addend", "query_weights", "query_terms"}


class ListedDocuments(NamedTuple):
    """Query i has documents[offsets[i]:offsets[i + 1]], which are ascending numbers in this rank's shard."""

    offsets: np.ndarray
    documents: np.ndarray  # int32


class Hits(NamedTuple):
    """Term i of the batch's queries has hits bounds[i]:bounds[i + 1], one for each listed document that holds it."""

    bounds: np.ndarray
    places: np.ndarray  # These index the listing's documents.
    documents: np.ndarray
    tf: np.ndarray


@kernel
def _probe_lists(
    listing: ListedDocuments,
    terms: tuple[np.ndarray, np.ndarray],
    cursors: np.ndarray,
    hits: Hits,
    first: int,
    space: np.ndarray,
) -> int:
    """Fill in the hits of the terms from `first` on. Stop at one that is no plain word, and return its index."""
    (queries, rows), wanted, segments = terms, ints_of(listing.documents), cursors.shape[1]
    for term in range(first, len(rows)):
        if rows[term] < 0:
            return term
        at, start, end = hits.bounds[term], listing.offsets[queries[term]], listing.offsets[queries[term] + 1]
        for segment in range(segments):
            cursor = structs_of(cursors)[rows[term] * segments + segment]
            low, high = lower_bound(wanted, start, end, cursor.low), lower_bound(wanted, start, end, cursor.high)
            if cursor.df and low < high:
                rewind(cursor)
                places, documents, tf = ints_of(hits.places) + at, ints_of(hits.documents) + at, floats_of(hits.tf) + at
                found = probe(cursor, wanted + low, high - low, places, documents, structs_of(space)[0].block)
                for hit in range(found):  # The probe has left the frequencies where the documents go.
                    tf[hit], places[hit] = weight_of(documents[hit]), low + places[hit]
                    documents[hit] = wanted[places[hit]]
                at += found
        hits.bounds[term + 1] = at
    return len(rows)


def _find_hits(matched: MatchedTerms, queries: np.ndarray, listing: ListedDocuments) -> Hits:
    nodes, room = matched.query_terms.nodes, int(np.diff(listing.offsets)[queries].sum()) + SLACK
    columns = (np.empty(room, kind) for kind in (np.int32, np.int32, np.float32))
    hits, term = Hits(np.zeros(len(nodes) + 1, np.int64), *columns), 0
    terms, space = (queries, matched.sources[nodes]), matched.corpus.reader.space
    while (term := _probe_lists(listing, terms, matched.cursors, hits, term, space)) < len(nodes):
        start, end = listing.offsets[queries[term] : queries[term] + 2]
        wanted = listing.documents[start:end]
        documents, tf, _ = matched.arrays(nodes[term], DocRange(0, matched.corpus.shard.size, wanted))
        places = np.searchsorted(documents, wanted)
        found = np.flatnonzero(documents.take(places, mode="clip") == wanted) if len(documents) else places[:0]
        hits.bounds[term + 1] = hits.bounds[term] + len(found)
        own = slice(*hits.bounds[term : term + 2])
        hits.places[own], hits.documents[own] = start + found, wanted[found]
        hits.tf[own] = weights_of(tf[places[found]])
        term += 1
    return hits


@kernel
def _weigh_hits(
    model: tuple[np.ndarray, np.ndarray],
    terms: tuple[np.ndarray, np.ndarray, np.ndarray],
    hits: Hits,
    scratch: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Add the terms' weights in their order. Return the index of one whose weight is not finite, or else -1."""
    part, rows, (numbers, statistics, weights) = structs_of(model[0])[0], structs_of(model[1])[0], terms
    sums, out = floats_of(scores), floats_of(scratch)
    for term in range(len(numbers)):
        start, weight = hits.bounds[numbers[term]], weights[term]
        count, places = hits.bounds[numbers[term] + 1] - start, ints_of(hits.places) + start
        rows.term = doubles_of(statistics) + 3 * term
        if not weigh(part, rows, ints_of(hits.documents) + start, floats_of(hits.tf) + start, count, out):
            return term
        add_weights(sums, places, out, count, weight)
    return -1


@kernel
def _finish(
    listing: ListedDocuments, totals: np.ndarray, scales: np.ndarray, addends: np.ndarray, scores: np.ndarray
) -> None:
    for query in range(len(totals)):
        for at in range(listing.offsets[query], listing.offsets[query + 1]):
            document = listing.documents[at]
            scores[at] = finish(scores[at], scales[document], totals[query], addends[document])


def can_share(scoring: Scoring) -> bool:
    """Return whether a score is a plain sum over the terms' counts, with the collection's own statistics."""
    plain = Scoring(scoring.model, doc_length=scoring.doc_length, threshold=scoring.threshold)
    plain = plain._replace(values=scoring.values, where=scoring.where)  # The filter allows every listed document.
    return scoring == plain and scoring.model.parts.keys() <= _PLAIN_PARTS


def score_listed(
    batch: Batch, methods: Sequence[tuple[Scoring, ScoringMethod]], listing: ListedDocuments
) -> np.ndarray:
    """Return a row of scores for each model, with a column for each listed document. It needs no other rank."""
    matched, count = batch.matched, len(batch.queries)
    queries = np.repeat(np.arange(count), np.diff(matched.query_terms.starts))
    hits, keys = _find_hits(matched, queries, listing), queries * len(matched.nodes) + matched.query_terms.nodes
    by_key, rows = np.argsort(keys), Instance(Rows)
    scores = np.zeros((len(methods), len(listing.documents)), np.float32)
    scratch = np.empty(int(np.diff(listing.offsets).max(initial=0)) + SLACK, np.float32)
    for (scoring, method), own in zip(methods, scores, strict=True):
        batch, bound = copy(batch), method.bound
        batch.scoring = scoring
        terms = batch.plan(method).terms()
        owners, nodes = terms["query"].astype(np.int64), terms["node"]
        numbers = by_key[np.searchsorted(keys, owners * len(matched.nodes) + nodes, sorter=by_key)]
        given = numbers, batch.statistics[nodes], terms["weight"].copy()
        if (failed := _weigh_hits((bound.parts["weight"].array, rows.array), given, hits, scratch, own)) >= 0:
            raise bound.failure("weight", rows, f"the term {matched.nodes[nodes[failed]]}")
        if bound.scales is not None:
            totals = np.bincount(owners, terms["exact_weight"], count).astype(np.float64)
            _finish(listing, totals, bound.scales, bound.addends, own)
        check_sums(bool(np.isfinite(own).all()), bound.model)
    return scores
