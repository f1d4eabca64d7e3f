"""A top result gains for each query word that comes early in it, and for each pair of adjacent words that it has.

Only the top results' positions are read, so the cost does not grow with the collection, and no pair is too common.
"""

from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.arrays import lower_bound, sort_by_key
from testbed.engine.match.terms import MatchedTerms
from testbed.engine.ranking import Ranking
from testbed.engine.statistics.counts import DF, all_reduce_counts
from testbed.learning.batching import split_by_size
from testbed.learning.filters import result_keys, slice_topics
from testbed.learning.idf import idf
from testbed.learning.listed_scores import ListedDocuments
from testbed.machine.world import world
from testbed.native.buffers import Ints, Longs, ints_of, longs_of
from testbed.native.jit import helper, kernel
from testbed.native.structs import structs_of
from testbed.query.tree import Query
from testbed.storage.positions import OCCURRENCE_SLACK, POSITION_MASK, probe_occurrences
from testbed.storage.postings import PostingCursor, rewind
from testbed.strings import offsets_of

_HALF_WORTH = 20  # A word that first comes this many words into a document gains half as much as the opening word.
_MOST_UNPAIRED = 10  # Feedback adds many light words, whose positions are not worth reading.
_MOST_HITS = 1 << 20  # Queries are served together while their pairs times their documents come to this.


class _Words(NamedTuple):
    """Query i has words offsets[i]:offsets[i + 1]. A word's lists are cursors[lists[node]:lists[node + 1]]."""

    offsets: np.ndarray
    nodes: np.ndarray
    worths: np.ndarray  # A document gains this much if it opens with the word.
    lists: np.ndarray
    cursors: np.ndarray
    bounds: np.ndarray  # The kernel notes here where each word's occurrences start,
    holders: np.ndarray  # and here how many of the query's listed documents have the word.


class _Pairs(NamedTuple):
    """Query i has pairs offsets[i]:offsets[i + 1]. The kernel gives a pair one hit for each document that has it."""

    offsets: np.ndarray
    words: np.ndarray  # Each pair has a row with its two words' indexes.
    bounds: np.ndarray
    places: np.ndarray  # These index the listing's documents.
    tf: np.ndarray


@helper
def _read_word(words: _Words, word: int, wanted: Ints, count: int, out: Longs, space: np.ndarray) -> int:
    """Write the word's occurrences in the wanted documents, in order, and return their number."""
    found, is_sorted = 0, True
    for index in range(words.lists[words.nodes[word]], words.lists[words.nodes[word] + 1]):
        cursor = structs_of(words.cursors)[index]
        low, high = lower_bound(wanted, 0, count, cursor.low), lower_bound(wanted, 0, count, cursor.high)
        if cursor.df and low < high:
            rewind(cursor)
            more = probe_occurrences(cursor, wanted + low, high - low, out + found, structs_of(space)[0])
            if found and more and out[found] < out[found - 1]:  # The word has several forms in one segment.
                is_sorted = False
            found += more
    if not is_sorted:
        sort_by_key(out, out, found)
    return found


@helper
def _count_pair(words: _Words, pairs: _Pairs, pair: int, occurrences: Longs, places: np.ndarray) -> None:
    first, second, hit = pairs.words[pair, 0], pairs.words[pair, 1], pairs.bounds[pair]
    at, other = words.bounds[first], words.bounds[second]
    while at < words.bounds[first + 1] and other < words.bounds[second + 1]:
        gap = occurrences[other] - occurrences[at]
        if gap == 1:
            place = places[occurrences[at] >> 32]
            if hit == pairs.bounds[pair] or pairs.places[hit - 1] != place:
                pairs.places[hit], pairs.tf[hit] = place, 0
                hit += 1
            pairs.tf[hit - 1] += 1
        at, other = at + (gap >= 1), other + (gap < 1)
    pairs.bounds[pair + 1] = hit


@kernel
def _read_positions(
    listing: ListedDocuments, words: _Words, pairs: _Pairs, scratch: tuple[np.ndarray, ...], gains: np.ndarray
) -> None:
    """Add the words' gains, and find the pairs' hits."""
    occurrences, places, space = longs_of(scratch[0]), scratch[1], scratch[2]
    for query in range(len(listing.offsets) - 1):
        start, end = listing.offsets[query], listing.offsets[query + 1]
        for place in range(start, end):
            places[listing.documents[place]] = place
        words.bounds[words.offsets[query]] = 0
        for word in range(words.offsets[query], words.offsets[query + 1]):
            own, previous = occurrences + words.bounds[word], -1
            count = _read_word(words, word, ints_of(listing.documents) + start, end - start, own, space)
            words.bounds[word + 1] = words.bounds[word] + count
            for at in range(count):
                document, before = own[at] >> 32, (own[at] & POSITION_MASK) - 1
                is_first, previous = document != previous, document
                gains[places[document]] += is_first * words.worths[word] * _HALF_WORTH / (_HALF_WORTH + before)
                words.holders[word] += is_first
        for pair in range(pairs.offsets[query], pairs.offsets[query + 1]):
            _count_pair(words, pairs, pair, occurrences, places)


def _lists_of(matched: MatchedTerms) -> tuple[np.ndarray, np.ndarray]:
    """Return where each node's cursors start, and all the cursors."""
    if matched.corpus.as_built:
        return np.arange(len(matched.nodes) + 1) * matched.cursors.shape[1], matched.cursors.ravel()
    terms = [str(node).encode("utf-8", "replace") for node in matched.nodes]
    lists = [word.cursors for word in matched.corpus.words_between(terms, [term + b"\0" for term in terms])]
    return offsets_of(np.array(list(map(len, lists)))), np.concatenate(lists, dtype=PostingCursor.dtype)


def _list_pairs(queries: list[Query], sizes: np.ndarray) -> _Pairs:
    """List the pairs whose words are both in their query, with room for a hit in each of its `sizes` documents."""
    offsets, listed, first = [0], list[tuple[int, int]](), 0
    for query in queries:
        indexes = {word: index for index, word in enumerate(query.terms, first)}
        listed += [(indexes[one], indexes[other]) for one, other in query.pairs if one in indexes and other in indexes]
        offsets.append(len(listed))
        first += len(indexes)
    room, words = int(np.diff(offsets) @ sizes), np.array(listed, np.int64).reshape(-1, 2)
    return _Pairs(np.array(offsets), words, np.zeros(len(words) + 1, np.int64), np.empty(room, int), np.empty(room))


def _boost_part(corpus: Corpus, queries: list[Query], top: Ranking, lead: float, phrases: float) -> np.ndarray:
    shard, size, ranks = corpus.shard, corpus.collection.size, world()
    matched = MatchedTerms(corpus, queries, False, 0)
    if not matched.nodes:
        return top.scores
    (offsets, nodes, weights), order = matched.query_terms, np.argsort(result_keys(top))
    df = all_reduce_counts(matched.counts, shard)[nodes, DF]
    local = top.documents[order] - shard.first
    is_mine = (local >= 0) & (local < shard.size)
    listing = ListedDocuments(offsets_of(is_mine)[top.offsets], local[is_mine].astype(np.int32))
    pairs, gains = _list_pairs(queries, np.diff(listing.offsets)), np.zeros(len(listing.documents))
    with ranks.local_section():
        lists, cursors = _lists_of(matched)
        counts = np.zeros(len(nodes) + 1, np.int64), np.zeros(len(nodes), np.int64)
        words = _Words(
            offsets, nodes, lead * weights * idf(df, size), lists, shard.verify_lists(cursors, True), *counts
        )
        # No two words share a position, so a query's occurrences are at most its documents' words.
        most = np.diff(offsets_of(shard.sizes[listing.documents])[listing.offsets]).max() + OCCURRENCE_SLACK
        scratch = corpus.reader.room(most), np.empty(shard.size, np.int32), corpus.reader.space
        _read_positions(listing, words, pairs, scratch, gains)
    # A pair's df is estimated: it is in the same share of its rarer word's documents as it is among the top results.
    hits, rarer = np.diff(pairs.bounds), pairs.words[np.arange(len(pairs.words)), df[pairs.words].argmin(axis=1)]
    with_pair, with_word = ranks.sum(np.array([hits, words.holders[rarer]]))
    worths = phrases * weights[pairs.words].min(axis=1) * idf(df[rarer] * with_pair / np.maximum(with_word, 1), size)
    places, tf = pairs.places[: hits.sum()], pairs.tf[: hits.sum()]
    gains += np.bincount(places, np.repeat(worths, hits) * 2 * tf / (tf + 1), len(gains))
    scores = np.full(len(order), -np.inf, np.float32)
    scores[order[is_mine]] = top.scores[order[is_mine]] + gains
    return ranks.maximum(scores)


def _choose_words(query: Query) -> Query:
    """Of the plain words of positive weight, keep those that are in a pair, and the heaviest of the others."""
    words = [word for word, weight in query.terms.items() if type(word) is str and weight > 0]
    paired = {word for pair in query.pairs for word in pair}
    others = sorted((word for word in words if word not in paired), key=lambda word: -query.terms[word])
    chosen = [word for word in words if word in paired] + others[:_MOST_UNPAIRED]
    return Query({word: query.terms[word] for word in chosen}, query.pairs)


def boost(corpus: Corpus, queries: list[Query], top: Ranking, lead: float, phrases: float) -> np.ndarray:
    """Return the results' new scores, none of which is lower."""
    queries = list(map(_choose_words, queries))
    costs = [(len(query.pairs) + 1) * size for query, size in zip(queries, np.diff(top.offsets).tolist(), strict=True)]
    parts = split_by_size(costs, _MOST_HITS)
    return np.concatenate(
        [
            top.scores[:0],
            *(_boost_part(corpus, queries[part], slice_topics(top, part), lead, phrases) for part in parts),
        ]
    )
