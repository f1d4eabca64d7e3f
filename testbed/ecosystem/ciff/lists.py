"""Each term's postings are gathered from all partitions, with the live documents numbered in docno order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.match.arrays import Postings
from testbed.engine.match.list_reader import DocRange, ListReader
from testbed.native.jit import kernel
from testbed.storage.shard import Shard
from testbed.storage.strings import gather, union_of
from testbed.strings import Strings, offsets_of, strings_of

_POSTINGS_AT_ONCE = 1 << 18
_ENTRIES_AT_ONCE = 1 << 16
_LONG_LIST = 256  # From this length on, a call of NumPy's sort costs less than it saves.


class Lists(NamedTuple):
    """Term i has postings[offsets[i]:offsets[i + 1]], ascending, each a document << 32 | tf."""

    terms: Strings
    offsets: np.ndarray
    postings: np.ndarray


def _slices(sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Divide the lists into runs that are of modest size together, or are one longer list."""
    starts = offsets_of(sizes)
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _POSTINGS_AT_ONCE))
    return pairwise(sorted({0, *cuts.tolist(), len(sizes)}))


def _read(shard: Shard, reader: ListReader, cursors: np.ndarray) -> tuple[Postings, np.ndarray]:
    return reader.each_list(cursors, int(cursors["df"].sum()), DocRange(0, shard.size))


def _live_terms(shard: Shard, segment: int) -> tuple[Strings, np.ndarray]:
    """Return the terms of the segment's live documents, and how many of those have each."""
    (terms, cursors), (partition, first, end) = shard.lexicon(segment), shard.segments[segment]
    if end - first == partition.record.documents == partition.record.stored:
        return terms, cursors["df"]
    reader, df = ListReader(), np.zeros(terms.size, np.int64)
    for low, high in _slices(shard.verify_lists(cursors)["df"]):
        postings, offsets = _read(shard, reader, cursors[low:high])
        df[low:high] = np.diff(offsets_of(shard.live[postings.documents])[offsets])
    return terms.take(np.flatnonzero(df)), df[df > 0]


def vocabulary(shard: Shard) -> tuple[Strings, np.ndarray]:
    """Return the terms of live documents, sorted, and their df. Only one partition's lexicon is unpacked at a time."""
    terms, df = strings_of([]), np.zeros(0, np.int64)
    for segment in range(len(shard.segments)):
        more, more_df = _live_terms(shard, segment)
        terms, numbers = union_of([terms, more])
        df = np.bincount(numbers, np.append(df, more_df)).astype(np.int64)
    return terms, df


@kernel
def _renumber(found: Postings, offsets: np.ndarray, numbers: np.ndarray, out: np.ndarray, ends: np.ndarray) -> None:
    """Drop deleted documents, and sort the short lists by insertion."""
    count = 0
    for term in range(len(offsets) - 1):
        is_short = offsets[term + 1] - offsets[term] < _LONG_LIST
        for index in range(offsets[term], offsets[term + 1]):
            posting, place = np.int64(numbers[found.documents[index]]) << 32 | found.frequencies[index], count
            if posting >= 0:
                while is_short and place > ends[term] and out[place - 1] > posting:
                    out[place] = out[place - 1]
                    place -= 1
                out[place] = posting
                count += 1
        ends[term + 1] = count


def read_lists(shard: Shard, terms: Strings, numbers: np.ndarray) -> Iterator[Lists]:
    """Yield the lists of some terms at a time. `numbers` renumbers the documents, and -1 drops one."""
    reader, segments = ListReader(), max(len(shard.segments), 1)
    step = _ENTRIES_AT_ONCE // segments + 1
    for start in range(0, terms.size, step):
        cursors = shard.cursors(terms.between(start, min(start + step, terms.size)).decode())
        for low, high in _slices(cursors["df"].sum(axis=1)):
            found, offsets = _read(shard, reader, cursors[low:high].reshape(-1))
            offsets = offsets[::segments].copy()
            postings, ends = np.empty(offsets[-1], np.int64), np.zeros(len(offsets), np.int64)
            _renumber(found, offsets, numbers, postings, ends)
            for term in np.flatnonzero(np.diff(offsets) >= _LONG_LIST).tolist():
                postings[ends[term] : ends[term + 1]].sort()
            yield Lists(gather(terms, np.arange(start + low, start + high)), ends, postings[: ends[-1]])
