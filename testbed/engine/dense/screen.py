"""These kernels screen and score dense vectors.

A document is x = centre + s·c + e, with bytes c, and a query is q = t·(u + r), with bytes u. By Cauchy-Schwarz,

    q·x ≤ q·centre + t·(s·(u·c) + |r|·|s·c| + |u + r|·|e|)

A document is scored exactly unless that bound, widened for rounding, is below the query's threshold.
"""

from typing import NamedTuple

import numpy as np

from testbed.engine.score.top_k import TopK, cut, guess, key_of, least_score
from testbed.native.bit_operations import trailing_zeros
from testbed.native.buffers import Bytes, Floats, as_floats, bytes_of, floats_of, ints_of
from testbed.native.casts import float32
from testbed.native.dot_products import (
    LARGEST_QUERY_CODE,
    QUERY_GROUP,
    SUM_LANES,
    bounds_at_least,
    multiply_group,
    multiply_one,
    sum_products,
)
from testbed.native.jit import inline, kernel
from testbed.native.structs import Struct, structs_of
from testbed.storage.dense_vectors import TILE
from testbed.storage.pages import Pages, is_verified

_ROUNDING = 2.0**-18  # This is far more than the relative error of a bound in float32, or of a score in float64.


class TileSpan(Struct):
    """These are the tiles of one file that hold documents of the shard."""

    codes: Bytes
    terms: Floats
    vectors: Bytes
    pages: Pages
    first: int  # The first row would have this number in the shard.


class Queries(NamedTuple):
    vectors: np.ndarray
    codes: np.ndarray
    offsets: np.ndarray  # Stored codes are 128 too high, so each product is this much too high.
    steps: np.ndarray  # t
    factors: np.ndarray  # |r| and |u + r|
    at_centres: np.ndarray  # No less than q·centre, in a row for each span.


def quantise_queries(vectors: np.ndarray, centres: np.ndarray) -> Queries:
    exact = vectors.astype(np.float64)
    steps = np.abs(exact).max(axis=1) / LARGEST_QUERY_CODE
    steps[steps == 0] = 1
    scaled = exact / steps[:, None]
    codes = np.zeros((len(vectors), -(-vectors.shape[1] // 4) * 4), np.int8)
    codes[:, : vectors.shape[1]] = rounded = np.rint(scaled)
    norms, errors = np.linalg.norm(scaled, axis=1), np.linalg.norm(scaled - rounded, axis=1)
    factors = np.stack([errors, norms], axis=1) + _ROUNDING * (norms + errors)[:, None]
    at_centres = centres @ exact.T + _ROUNDING * np.outer(np.linalg.norm(centres, axis=1), norms * steps)
    offsets = 128 * codes.sum(axis=1, dtype=np.int64)
    return Queries(vectors, codes.view(np.uint8), offsets, steps, factors.astype(np.float32), at_centres)


@inline
def dot(vector: Floats, query: Floats, dimensions: int) -> float:
    whole = dimensions - dimensions % SUM_LANES
    total = sum_products(vector, query, whole)
    for at in range(whole, dimensions):
        total += np.float64(vector[at]) * np.float64(query[at])
    return float32(total) + float32(0)  # Adding zero makes -0 tie with 0.


@inline
def _score(span: TileSpan, row: int, query: Floats, dimensions: int) -> float:
    """Return a document's score. Its pages are only marked: a damaged number does no harm until they are verified."""
    start = span.vectors + 4 * dimensions * row
    is_verified(span.pages, start, 4 * dimensions)
    return dot(as_floats(start), query, dimensions)


@inline
def _limit(top: TopK, queries: Queries, query: int, span: int) -> float:
    """Return what the bracket of the bound must reach."""
    least = np.float64(least_score(top))
    limit = (least - abs(least) * _ROUNDING - 1e-44 - queries.at_centres[span, query]) / queries.steps[query]
    return float32(limit - abs(limit) * _ROUNDING)


@inline
def _offer(top: TopK, score: float, place: int) -> None:
    key = key_of(score) | place
    top.keys[top.count] = key
    top.count += key > max(top.threshold, top.guess)
    if top.count == top.capacity:
        cut(top, top.k >> 3)


@kernel
def screen(
    spans: np.ndarray,
    tiles: np.ndarray,
    docno_ranks: np.ndarray,
    queries: Queries,
    tops: np.ndarray,
    products: np.ndarray,
    survivors: np.ndarray,
) -> None:
    """Search some tiles, each given as its span, its number there and a bit for each document that may be a result."""
    count, size = queries.codes.shape
    dimensions, codes, sums = queries.vectors.shape[1], bytes_of(queries.codes), ints_of(products)
    for at in range(len(tiles)):
        number, first_row, allowed = tiles[at, 0], TILE * tiles[at, 1], tiles[at, 2]
        span = structs_of(spans)[number]
        tile, terms = span.codes + size * first_row, span.terms + 3 * first_row
        for query in range(count):
            if query >= count - count % QUERY_GROUP:
                multiply_one(tile, codes + size * query, size, sums + TILE * (query % QUERY_GROUP))
            elif query % QUERY_GROUP == 0:
                multiply_group(tile, codes + size * query, size, sums)
            limit = _limit(structs_of(tops)[query], queries, query, number)
            first, second, own = queries.factors[query, 0], queries.factors[query, 1], TILE * (query % QUERY_GROUP)
            survivors[query] = allowed & bounds_at_least(
                sums + own, queries.offsets[query], terms, first, second, limit
            )
        for query in range(count):
            bits = survivors[query]
            while bits:
                row, bits = first_row + trailing_zeros(bits), bits & bits - 1
                score = _score(span, row, floats_of(queries.vectors) + dimensions * query, dimensions)
                _offer(structs_of(tops)[query], score, docno_ranks[span.first + row])


@kernel
def make_guesses(tops: np.ndarray, seen: float, highest: np.ndarray) -> None:
    """Guess each query's final threshold from this share of the documents, and keep the highest guess so far."""
    for query in range(len(tops)):
        top = structs_of(tops)[query]
        guess(top, seen)
        highest[query] = max(highest[query], top.guess)


@kernel
def find_thresholds(tops: np.ndarray) -> None:
    for query in range(len(tops)):
        cut(structs_of(tops)[query], 0)


@kernel
def score_pairs(
    spans: np.ndarray,
    numbers: np.ndarray,
    documents: np.ndarray,
    vectors: np.ndarray,
    queries: np.ndarray,
    out: np.ndarray,
) -> None:
    """Score each of the shard's documents, which lies in the span of its number, for the query beside it."""
    for at in range(len(documents)):
        span, query = structs_of(spans)[numbers[at]], floats_of(vectors) + vectors.shape[1] * queries[at]
        out[at] = _score(span, documents[at] - span.first, query, vectors.shape[1])


@kernel
def offer_scores(tops: np.ndarray, queries: np.ndarray, scores: np.ndarray, places: np.ndarray) -> None:
    for at in range(len(scores)):
        _offer(structs_of(tops)[queries[at]], scores[at], places[at])
