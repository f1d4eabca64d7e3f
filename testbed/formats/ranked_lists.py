"""Results are kept in trec_eval's order: by score and then by docno, both descending."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.strings import Strings, copy_pieces, offsets_of

_ROWS_AT_ONCE = 1 << 15
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by 2**64 over the golden ratio spreads the bits of a hash.


class RankedLists(NamedTuple):
    """Topic i has rows `offsets[i]:offsets[i + 1]` of `scores` and `docnos`, best first."""

    topics: list[str]
    offsets: np.ndarray
    scores: np.ndarray
    docnos: Strings


class ResultRows(NamedTuple):
    """These results are in any order. Row i belongs to topic `topics[codes[i]]`."""

    topics: list[str]
    codes: np.ndarray
    docnos: Strings
    scores: np.ndarray


def topic_order(topic: str) -> tuple[int, str]:
    """Return a key by which topic 9 comes before topic 10."""
    return len(topic), topic


def score_keys(codes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return integers that put results in order of their topic's code, and then of descending float32 score."""
    # The bits of a negative float rise as it falls; those of a positive one do once they are flipped.
    bits = (scores + np.float32(0)).view(np.uint32)  # Adding zero makes -0 tie with 0.
    return codes.astype(np.int64) << 32 | np.where(scores < 0, bits, bits ^ np.uint32(0x7FFFFFFF))


def rank(rows: ResultRows) -> RankedLists:
    """Sort the rows. Scores become float32, as in trec_eval 9, so two that differ beyond that precision are tied."""
    with np.errstate(over="ignore"):
        scores = rows.scores.astype(np.float32) + np.float32(0)
    keys = score_keys(rows.codes, scores)
    docnos = rows.docnos
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys)
        keys, docnos, scores = keys[order], docnos.take(order), scores[order]
    offsets = np.searchsorted(keys, np.arange(len(rows.topics) + 1) << 32)
    return RankedLists(rows.topics, offsets, scores, _break_ties(keys, docnos))


def _break_ties(keys: np.ndarray, docnos: Strings) -> Strings:
    """Put the docnos of each group of equal keys in descending order."""
    same = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    own = docnos.take(tied)
    (minor, major), keys = own.sort_keys(), keys[tied]
    rising = major[:-1] < major[1:]
    if minor.any():
        rising |= (major[:-1] == major[1:]) & (minor[:-1] < minor[1:])
    if not (rising & (keys[:-1] == keys[1:])).any():
        return docnos
    # A group's docnos take the same room in any order, so no other docno moves.
    order, lengths = np.lexsort((minor, major, -keys))[::-1], np.diff(docnos.starts)
    lengths[tied] = lengths[tied[order]]
    ordered = Strings(docnos.text[docnos.starts[0] :].copy(), offsets_of(lengths))
    copy_pieces(own.text, own.starts[order], lengths[tied], ordered.text, ordered.starts[tied])
    return ordered


def topic_groups(offsets: np.ndarray) -> Iterator[tuple[int, int]]:
    """Return ranges of topics that have some thousands of results together, which is what NumPy is quickest with."""
    firsts = np.flatnonzero(np.diff(offsets[:-1] // _ROWS_AT_ONCE, prepend=-1))
    return pairwise([*firsts.tolist(), len(offsets) - 1])


def select_topics(lists: RankedLists, places: np.ndarray, depth: int | None = None) -> RankedLists:
    """Return the topics at these places, each to a depth. The place -1 gives a nameless topic with no results."""
    sizes = np.where(places < 0, 0, lists.offsets[places + 1] - lists.offsets[places])
    offsets = offsets_of(np.minimum(sizes, min(depth, sizes.max(initial=0))) if depth is not None else sizes)
    topics = [lists.topics[place] if place >= 0 else "" for place in places.tolist()]
    shifts = lists.offsets[places] - offsets[:-1]
    if len(distinct := np.unique(shifts[sizes > 0])) == 1:  # The rows are neighbours, so they need no copying.
        low, high = distinct[0], distinct[0] + offsets[-1]
        return RankedLists(topics, offsets, lists.scores[low:high], lists.docnos.between(low, high))
    rows = np.arange(offsets[-1]) + np.repeat(shifts, np.diff(offsets))
    return RankedLists(topics, offsets, lists.scores[rows], lists.docnos.take(rows))


def top_docnos(lists: RankedLists, depth: int | None = None) -> Iterator[tuple[str, list[bytes]]]:
    """Yield each topic with its docnos to a depth. Only a few topics' docnos are Python objects at any time."""
    for first, end in topic_groups(lists.offsets):
        topics, offsets, _, docnos = select_topics(lists, np.arange(first, end), depth)
        listed = docnos.tolist()
        for topic, (low, high) in zip(topics, pairwise(offsets.tolist()), strict=True):
            yield topic, listed[low:high]


def find_repeat(lists: RankedLists) -> tuple[int, bytes] | None:
    """Return a topic's number and a docno that it has twice. Only docnos whose hashes are equal are compared."""
    for first, end in topic_groups(lists.offsets):
        docnos = lists.docnos.between(lists.offsets[first], lists.offsets[end])
        codes = np.repeat(np.arange(first, end), np.diff(lists.offsets[first : end + 1]))
        hashes, prefixes = codes.astype(np.uint64) * _MIXER, docnos.prefixes()[0]
        for words in prefixes.view(np.uint64).reshape(-1, prefixes.itemsize // 8).T:
            hashes = (hashes ^ hashes >> np.uint64(32) ^ words) * _MIXER
        ordered = np.sort(hashes)
        if (shared := ordered[1:][ordered[1:] == ordered[:-1]]).size:
            rows = np.flatnonzero(np.isin(hashes, shared))
            [(pair, count)] = Counter(zip(codes[rows].tolist(), docnos.take(rows).tolist(), strict=True)).most_common(1)
            if count > 1:
                return pair
    return None
