"""Matching a batch's phrases and windows of plain words in one kernel.

These are most of the positional terms that runs have, and each is little work. Operators of any other shape go through
`matcher.py`, one at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.match.arrays import count_runs, merge_places
from testbed.engine.match.boundaries import FieldSpans, find_spans
from testbed.engine.match.matcher import Matcher
from testbed.engine.statistics.counts import CF, DF, MAX_TF
from testbed.native.buffers import Buffer, Ints, Longs, bytes_of, copy, ints_of, longs_of
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import Instance, Struct, structs_of
from testbed.query.tree import Node, Phrase, Window
from testbed.storage.positions import OCCURRENCE_SLACK, PositionSpace, probe_occurrences
from testbed.storage.postings import SLACK, PostingCursor, read_range, rewind

_PHRASE = 0  # This stands for a phrase where a window has its width.
_BEYOND = 1 << 62  # This comes after any occurrence.
_NO_SPANS = Instance(FieldSpans)


class _Room(Struct):
    cursors: Buffer[PostingCursor]  # There is a row for each word and a column for each segment.
    segments: int
    positions: Buffer[PositionSpace]
    spans: Buffer[FieldSpans]
    documents: Ints
    frequencies: Ints
    first: Longs  # These two hold the occurrences of two words.
    second: Longs
    starts: Longs
    ends: Longs


class Matches(NamedTuple):
    """Term i has the postings offsets[i, 0]:offsets[i + 1, 0], and likewise the occurrences with column 1."""

    offsets: np.ndarray
    is_kept: np.ndarray  # A term for which there was no room has no postings here.
    documents: np.ndarray
    frequencies: np.ndarray
    occurrences: np.ndarray
    counts: np.ndarray  # Each term has its cf, df and maximum tf.


NO_MATCHES = Matches(
    np.zeros((1, 2), np.int64),
    np.zeros(0, bool),
    np.zeros(0, np.int32),
    np.zeros(0, np.int32),
    np.zeros(0, np.int64),
    np.zeros((0, 3), int),
)


def is_adjacency(node: Node) -> bool:
    return isinstance(node, Phrase | Window) and all(type(part) is str for part in node.parts) and len(node.parts) > 1


@inline
def _documents_of(room: _Room, occurrences: Longs, count: int) -> int:
    return count_runs(occurrences, count, room.documents, room.frequencies)


@inline
def _read(room: _Room, cursor: PostingCursor, documents: int, out: Longs) -> int:
    """Write a word's occurrences in the first of the room's documents."""
    rewind(cursor)
    return probe_occurrences(cursor, room.documents, documents, out, room.positions[0])


@helper
def _read_pair(room: _Room, words: Longs, size: int, rarest: int, other: int) -> tuple[int, int]:
    """Read the occurrences of two of the words, in at least the documents that have both. Return their numbers."""
    rare_count = other_count = 0
    for segment in range(room.segments):
        present = True
        for word in range(size):
            present &= room.cursors[words[word] * room.segments + segment].df > 0
        if present:
            rare = room.cursors[words[rarest] * room.segments + segment]
            rewind(rare)
            first, end = read_range(rare, rare.low, rare.high, room.documents, room.frequencies)
            copy(room.documents, room.documents + first, end - first)
            others = room.second + other_count
            found = _read(room, room.cursors[words[other] * room.segments + segment], end - first, others)
            rare_count += _read(room, rare, _documents_of(room, others, found), room.first + rare_count)
            other_count += found
    return rare_count, other_count


@helper
def _followed(
    first: tuple[Longs, int], second: tuple[Longs, int], gaps: tuple[int, int], kept: Longs, nearest: Longs
) -> int:
    """Keep those of the first whose nearest of the second, at the least gap or more, is within the greatest gap.

    Write them and those nearest ones, and return their number. `kept` may be the first itself.
    """
    (starts, count), (others, size), (least, greatest), found = first, second, gaps, 0
    merge_places(others, size, starts, count, least, nearest)
    others[size] = _BEYOND
    for at in range(count):
        start, other = starts[at], others[nearest[at]]
        kept[found], nearest[found] = start, other
        found += other - start <= greatest
    return found


@inline
def _in_one_field(room: _Room, starts: Longs, count: int) -> int:
    find_spans(room.spans[0], starts, count, room.documents)
    find_spans(room.spans[0], room.ends, count, room.frequencies)
    kept = 0
    for at in range(count):
        starts[kept] = starts[at]
        kept += room.documents[at] == room.frequencies[at]
    return kept


@helper
def _window(room: _Room, left: tuple[Longs, int], right: tuple[Longs, int], width: int, ordered: bool) -> int:
    """Write the places at which a close enough pair starts."""
    starts = room.starts
    count = _in_one_field(room, starts, _followed(left, right, (1, width), starts, room.ends))
    if ordered:
        return count
    # Merge the pairs that start with the second word into these, from the back.
    more = _in_one_field(room, starts + count, _followed(right, left, (1, width), starts + count, room.ends))
    others, at, other = room.ends, count - 1, more - 1
    copy(others, starts + count, more)
    while other >= 0:
        is_own = at >= 0 and starts[at] > others[other]
        starts[at + other + 1] = starts[at] if is_own else others[other]
        at, other = at - is_own, other - (not is_own)
    return count + more


@helper
def _phrase(room: _Room, words: Longs, order: Longs, size: int, counts: tuple[int, int]) -> int:
    """Write the places at which the phrase starts. The two rarest words have been read."""
    starts, rarest = room.starts, order[0]
    gap = order[1] - rarest
    count = _followed((room.first, counts[0]), (room.second, counts[1]), (gap, gap), starts, room.ends)
    for place in range(2, size):
        documents, first, found, gap = _documents_of(room, starts, count), 0, 0, order[place] - rarest
        for segment in range(room.segments):
            cursor, end = room.cursors[words[order[place]] * room.segments + segment], first
            while cursor.df and end < documents and room.documents[end] < cursor.high:
                end += 1
            if first < end:
                rewind(cursor)
                found += probe_occurrences(
                    cursor, room.documents + first, end - first, room.second + found, room.positions[0]
                )
            first = end
        count = _followed((starts, count), (room.second, found), (gap, gap), starts, room.ends)
    for at in range(count):
        starts[at] -= rarest
    return count


@inline
def _order_by_df(words: Longs, size: int, df: Longs, order: Longs) -> None:
    for word in range(size):
        place = word
        while place and df[words[order[place - 1]]] > df[words[word]]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = word


@inline
def _keep(room: _Room, count: int, term: int, live: np.ndarray, out: Matches) -> None:
    found, first, start = _documents_of(room, room.starts, count), out.offsets[term, 0], out.offsets[term, 1]
    cf = df = max_tf = 0
    for at in range(found):
        tf = room.frequencies[at] * bytes_of(live)[room.documents[at]]
        cf, df, max_tf = cf + tf, df + (tf > 0), max(max_tf, tf)
    out.counts[term, CF], out.counts[term, DF], out.counts[term, MAX_TF] = cf, df, max_tf
    count = count if len(out.occurrences) else 0
    out.is_kept[term] = first + found <= len(out.documents) and start + count <= len(out.occurrences)
    if not out.is_kept[term]:
        found = count = 0
    copy(ints_of(out.documents) + first, room.documents, found)
    copy(ints_of(out.frequencies) + first, room.frequencies, found)
    copy(longs_of(out.occurrences) + start, room.starts, count)
    out.offsets[term + 1, 0], out.offsets[term + 1, 1] = first + found, start + count


@kernel
def _match(
    rooms: np.ndarray, terms: np.ndarray, words: np.ndarray, df: np.ndarray, live: np.ndarray, out: Matches
) -> None:
    """A term is a row: where its words start, their number, its width and whether it is ordered.

    `words` has a second row to work in. A pair of words is read once for the terms that follow one another with it.
    """
    room, order, pair, counts = structs_of(rooms)[0], longs_of(words[1]), (-1, -1), (0, 0)
    for term in range(len(terms)):
        own, size, width = longs_of(words[0]) + terms[term, 0], terms[term, 1], terms[term, 2]
        _order_by_df(own, size, longs_of(df), order)
        if size > 2 or pair != (own[0], own[1]):
            counts = _read_pair(room, own, size, order[0], order[1])
        pair = (own[0], own[1]) if size == 2 else (-1, -1)
        if width == _PHRASE:
            count = _phrase(room, own, order, size, counts)
        else:
            rare, other = (room.first, counts[0]), (room.second, counts[1])
            ordered = terms[term, 3] != 0 or own[0] == own[1]
            count = _window(room, other if order[0] else rare, rare if order[0] else other, width, ordered)
        _keep(room, count, term, live, out)


def match_adjacencies(matcher: Matcher, nodes: list[Any], with_occurrences: bool, most_kept: int) -> Matches:
    corpus, rows, cursors = matcher.corpus, matcher.rows, matcher.cursors
    terms: list[tuple[int, int, int, bool]] = []
    words: list[int] = []
    for node in nodes:
        width, ordered = (node.width, node.ordered) if isinstance(node, Window) else (_PHRASE, True)
        terms.append((len(words), len(node.parts), width, ordered))
        words += map(rows.__getitem__, node.parts)
    table, used = np.array(terms, np.int64), np.array([words, words], np.int64)
    corpus.shard.verified(cursors[used[0]], positions=True)
    df, cf = cursors["df"].sum(axis=1), cursors["cf"].sum(axis=1)
    most = int(cf[used[0]].max()) + OCCURRENCE_SLACK
    space = corpus.reader.room(8 * most + SLACK)
    integers = space[6 * most :].view(np.int32).reshape(2, -1)
    room = Instance(
        _Room,
        cursors=cursors,
        segments=cursors.shape[1],
        positions=corpus.reader.space,
        spans=corpus.layout.field_spans.struct if table[:, 2].any() else _NO_SPANS,
        documents=integers[0],
        frequencies=integers[1],
        first=space[:most],
        second=space[most : 2 * most],
        starts=space[2 * most : 4 * most],
        ends=space[4 * most : 6 * most],
    )
    size = min(int(np.minimum.reduceat(df[used[0]], table[:, 0]).sum()), most_kept)
    matches = Matches(
        np.zeros((len(nodes) + 1, 2), np.int64),
        np.empty(len(nodes), bool),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(min(int(cf[used[0]].sum()) + 1, most_kept) * with_occurrences, np.int64),
        np.empty((len(nodes), 3), np.int64),
    )
    _match(room.array, table, used, df, corpus.shard.live, matches)
    return matches
