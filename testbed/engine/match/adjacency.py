"""One kernel matches all of a batch's phrases and windows of plain words.

These are most of the positional terms that runs have, and each is little work. Operators of any other shape go through
`matcher.py`, one at a time.
"""

from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.arrays import count_runs, merge_places
from testbed.engine.match.boundaries import FieldSpans, find_spans
from testbed.engine.statistics.counts import CF, DF, MAX_TF
from testbed.native.buffers import Buffer, Ints, Longs, bytes_of, copy, ints_of, limit_buffer, longs_of, view_like
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import Instance, Struct, structs_of
from testbed.query.tree import Node, Phrase, Window, are_plain_words
from testbed.storage.positions import OCCURRENCE_SLACK, PositionSpace, occurrences_of_postings, probe_occurrences
from testbed.storage.postings import SLACK, PostingCursor, read_range, rewind

_PHRASE = 0  # This stands for a phrase where a window has its width.
_BEYOND = 1 << 62  # This comes after any occurrence.
_NO_SPANS = Instance(FieldSpans).array


class _MatchSpace(Struct):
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
    postings: int  # This many of each have been kept.
    occurrences: int


class AdjacencyLists(NamedTuple):
    """A term's place is its first posting, its first occurrence, and their numbers."""

    places: np.ndarray
    is_kept: np.ndarray  # A term for which there was no room has no postings here.
    documents: np.ndarray
    frequencies: np.ndarray
    occurrences: np.ndarray
    counts: np.ndarray  # Each term has its cf, df and maximum tf.


@helper
def _read_pair(room: _MatchSpace, words: Longs, size: int, rarest: int, other: int) -> tuple[int, int]:
    """Read the occurrences of two of the words, in at least the documents that have both. Return their numbers."""
    rare_count = other_count = 0
    for segment in range(room.segments):
        present = True
        for word in range(size):
            present &= room.cursors[words[word] * room.segments + segment].df > 0
        if present:
            rare = room.cursors[words[rarest] * room.segments + segment]
            common, space = room.cursors[words[other] * room.segments + segment], room.positions[0]
            rewind(rare)
            first, end = read_range(rare, rare.low, rare.high, room.documents, room.frequencies)
            rewind(common)  # If the words are the same, so are their cursors.
            wanted, holders = room.documents + first, room.frequencies
            other_count += probe_occurrences(common, wanted, end - first, room.second + other_count, space, holders)
            rewind(rare)
            rare_count += occurrences_of_postings(
                rare, (wanted, first), holders, space.holders, room.first + rare_count, space
            )
    return rare_count, other_count


@helper
def _keep_followed(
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
def _in_one_field(room: _MatchSpace, starts: Longs, count: int) -> int:
    find_spans(room.spans[0], starts, count, room.documents)
    find_spans(room.spans[0], room.ends, count, room.frequencies)
    kept = 0
    for at in range(count):
        starts[kept] = starts[at]
        kept += room.documents[at] == room.frequencies[at]
    return kept


@helper
def _window(room: _MatchSpace, left: tuple[Longs, int], right: tuple[Longs, int], width: int, ordered: bool) -> int:
    """Write the places at which a close enough pair starts."""
    starts = room.starts
    count = _in_one_field(room, starts, _keep_followed(left, right, (1, width), starts, room.ends))
    if ordered:
        return count
    # Merge the pairs that start with the second word into these, from the back.
    more = _in_one_field(room, starts + count, _keep_followed(right, left, (1, width), starts + count, room.ends))
    others, at, other = room.ends, count - 1, more - 1
    copy(others, starts + count, more)
    while other >= 0:
        is_own = at >= 0 and starts[at] > others[other]
        starts[at + other + 1] = starts[at] if is_own else others[other]
        at, other = at - is_own, other - (not is_own)
    return count + more


@helper
def _phrase(room: _MatchSpace, words: Longs, order: Longs, size: int, counts: tuple[int, int]) -> int:
    """Write the places at which the phrase starts. The two rarest words have been read."""
    starts, rarest = room.starts, order[0]
    gap = order[1] - rarest
    count = _keep_followed((room.first, counts[0]), (room.second, counts[1]), (gap, gap), starts, room.ends)
    for place in range(2, size):
        documents = count_runs(starts, count, room.documents, room.frequencies)
        first, found, gap = 0, 0, order[place] - rarest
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
        count = _keep_followed((starts, count), (room.second, found), (gap, gap), starts, room.ends)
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
def _keep(room: _MatchSpace, count: int, term: int, live: np.ndarray, out: AdjacencyLists) -> None:
    found = count_runs(room.starts, count, room.documents, room.frequencies)
    first, start = room.postings, room.occurrences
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
    place, room.postings, room.occurrences = longs_of(out.places) + 4 * term, first + found, start + count
    place[0], place[1], place[2], place[3] = first, start, found, count


@kernel
def _measure(cursors: np.ndarray, terms: np.ndarray, words: np.ndarray, df: np.ndarray) -> tuple[int, int, int]:
    """Write each word's df. Return the most occurrences of a word, and the most postings and occurrences in all."""
    segments, most, postings, occurrences = cursors.shape[1], 0, 0, 0
    for term in range(len(terms)):
        least = _BEYOND
        for word in words[terms[term, 0] : terms[term, 0] + terms[term, 1]]:
            df[word] = cf = 0
            for segment in range(segments):
                cursor = structs_of(cursors)[word * segments + segment]
                df[word], cf = df[word] + cursor.df, cf + cursor.cf
            least, most, occurrences = min(least, df[word]), max(most, cf), occurrences + cf
        postings += least
    return most + OCCURRENCE_SLACK, postings, occurrences


@kernel
def _open_room(
    rooms: np.ndarray, cursors: np.ndarray, positions: np.ndarray, spans: np.ndarray, space: np.ndarray, most: int
) -> None:
    room, free = structs_of(rooms)[0], longs_of(space)
    room.cursors, room.segments = structs_of(cursors), cursors.shape[1]
    room.positions, room.spans, room.postings, room.occurrences = structs_of(positions), structs_of(spans), 0, 0
    room.first, room.second = limit_buffer(free, most), limit_buffer(free + most, most)
    room.starts, room.ends = limit_buffer(free + 2 * most, 2 * most), limit_buffer(free + 4 * most, 2 * most)
    integers, count = view_like(free + 6 * most, room.documents), 2 * most + SLACK
    room.documents, room.frequencies = limit_buffer(integers, count), limit_buffer(integers + count, count)


@kernel
def _match(
    rooms: np.ndarray,
    terms: np.ndarray,
    words: np.ndarray,
    df: np.ndarray,
    live: np.ndarray,
    out: AdjacencyLists,
) -> None:
    """`df` has room after the words' values. A pair of words is read once for the terms that follow on with it."""
    room, order, pair, counts = structs_of(rooms)[0], longs_of(df) + (len(df) - len(words)), (-1, -1), (0, 0)
    for term in range(len(terms)):
        own, size, width = longs_of(words) + terms[term, 0], terms[term, 1], terms[term, 2]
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


class Adjacencies:
    """It collects a batch's phrases and windows, and gives each of their words a row for the caller to look up."""

    def __init__(self, rows: dict[str, int]) -> None:
        self._rows, self._words, self._has_windows = rows, list[int](), False
        # A term is where its words start, their number, its width and whether it is ordered.
        self.terms: list[tuple[int, int, int, bool]] = []

    def add(self, node: Node) -> bool:
        """Take the node if it is an adjacency, and return whether it was."""
        if not isinstance(node, (Phrase, Window)) or len(node.parts) < 2 or not are_plain_words(node.parts):
            return False
        if isinstance(node, Window):
            self.terms.append((len(self._words), 2, node.width, node.ordered))
            self._has_windows = True
        else:
            self.terms.append((len(self._words), len(node.parts), _PHRASE, True))
        for word in node.parts:
            self._words.append(self._rows.setdefault(word, len(self._rows)))  # type: ignore[arg-type]
        return True

    def match(self, corpus: Corpus, cursors: np.ndarray, with_occurrences: bool, most_kept: int) -> AdjacencyLists:
        terms, words, count = np.array(self.terms, np.int64), np.array(self._words), len(self.terms)
        corpus.shard.verify_lists(cursors.take(words, axis=0), positions=True)
        df, room = np.empty(len(cursors) + len(words), np.int64), np.empty(1, _MatchSpace.dtype)
        most, postings, occurrences = _measure(cursors, terms, words, df)
        spans = corpus.layout.field_spans.struct.array if self._has_windows else _NO_SPANS
        space = corpus.reader.room(8 * most + SLACK)
        _open_room(room, cursors, corpus.reader.space, spans, space, most)
        matches = AdjacencyLists(
            np.empty((count, 4), np.int64),
            np.empty(count, bool),
            np.empty(min(postings, most_kept), np.int32),
            np.empty(min(postings, most_kept), np.int32),
            np.empty(min(occurrences + 1, most_kept) * with_occurrences, np.int64),
            np.empty((count, 3), np.int64),
        )
        _match(room, terms, words, df, corpus.shard.live, matches)
        return matches
