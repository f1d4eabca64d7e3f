"""Documents are divided into passages: sentences, paragraphs, or windows of words that may overlap.

A shard's passages are numbered through its documents. The scorer then takes a passage's number for a document's.
"""

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.arrays import Postings, count_runs
from testbed.engine.match.boundaries import BoundaryIndex, FieldSpans, find_spans, find_units
from testbed.engine.options import Passages
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.native.buffers import Buffer, Ints, Longs, ints_of, longs_of, view_like
from testbed.native.jit import helper, inline, kernel
from testbed.native.structs import Instance, Struct, structs_of
from testbed.storage.positions import OCCURRENCE_SLACK, POSITION_MASK, read_occurrences
from testbed.storage.postings import rewind
from testbed.strings import offsets_of

_MOST_PASSAGES = (1 << 31) - 256


class PassageIndex(Struct):
    is_used: int
    size: int  # A window has this many words. Sentences and paragraphs have zero here.
    step: int
    overlap: int  # No word is in more passages than this.
    units: Buffer[BoundaryIndex]
    spans: Buffer[FieldSpans]
    first: Ints  # Document i has the passages first[i]:first[i + 1].
    documents: Ints
    starts: Ints  # This many words of the document come before the passage.
    most_in_window: int


NO_PASSAGES = Instance(PassageIndex)


@inline
def _find_windows(index: PassageIndex, occurrences: Longs, count: int, lows: Ints, highs: Ints) -> None:
    """Write the first and the last window of each occurrence."""
    find_spans(index.spans[0], occurrences, count, lows)
    for at in range(count):
        document = occurrences[at] >> 32
        word = (occurrences[at] & POSITION_MASK) - (lows[at] - index.spans[0].first[document]) - 1
        lows[at] = index.first[document] + max(word - index.size + index.step, 0) // index.step
        highs[at] = min(index.first[document] + word // index.step, index.first[document + 1] - 1)


@helper
def split_into_passages(
    index: PassageIndex, occurrences: Longs, count: int, scratch: Ints, keys: Longs, sources: Ints
) -> int:
    """List each passage's occurrences in turn, and return the length of that list.

    A key is the passage << 32, and a source is the index of the occurrence. Sources are written only if passages
    overlap. `scratch` has room for two integers an occurrence.
    """
    lows, highs = scratch, scratch + count
    if index.size:
        _find_windows(index, occurrences, count, lows, highs)
    else:
        find_units(index.units[0], occurrences, count, False, lows)
    if index.overlap == 1:
        for at in range(count):
            keys[at] = lows[at] << 32
        return count
    written = first = passage = 0
    while first < count:
        passage = max(passage, lows[first])
        at = first
        while at < count and lows[at] <= passage:
            keys[written], sources[written] = passage << 32, at
            written, at = written + 1, at + 1
        passage += 1
        while first < count and highs[first] < passage:
            first += 1
    return written


@kernel
def _postings(
    indexes: np.ndarray, cursors: np.ndarray, space: np.ndarray, room: np.ndarray, out: Postings, ends: np.ndarray
) -> None:
    occurrences, scratch, keys, sources = longs_of(room[0]), longs_of(room[1]), longs_of(room[2]), longs_of(room[3])
    documents, counts = ints_of(out.documents), ints_of(out.frequencies)
    for number in range(len(cursors)):
        cursor, done = structs_of(cursors)[number], ends[number]
        rewind(cursor)
        count = read_occurrences(cursor, cursor.low, cursor.high, occurrences, structs_of(space)[0])
        count = split_into_passages(
            structs_of(indexes)[0], occurrences, count, view_like(scratch, counts), keys, view_like(sources, counts)
        )
        ends[number + 1] = done + count_runs(keys, count, documents + done, counts + done)


@kernel
def _add_up_lengths(first: np.ndarray, lengths: np.ndarray, starts: np.ndarray) -> None:
    for document in range(len(first) - 1):
        words = 0
        for passage in range(first[document], first[document + 1]):
            starts[passage], words = words, words + lengths[passage]


class PassageTable:
    """It builds a PassageIndex, and lets Python query it. All ranks make it together."""

    def __init__(self, corpus: Corpus, passages: Passages) -> None:
        self._shard, self._layout, self._reader = corpus.shard, corpus.layout, corpus.reader  # The corpus keeps this.
        self.overlap = -(-passages.size // passages.step) if passages.size else 1
        self.struct = Instance(PassageIndex, is_used=True, size=passages.size, step=passages.step, overlap=self.overlap)
        with world().local_section():
            if passages.size:
                self._cut_windows(passages)
            else:
                self._take_units(passages.unit)
            self.struct.update(first=self.first, documents=self.documents, starts=self.starts)
            live = self.lengths[corpus.shard.live[self.documents]] if corpus.shard.has_deletions.any() else self.lengths
        self.total, words = world().sum(np.array([len(live), live.sum(dtype=np.int64)])).tolist()
        self.mean_length = words / max(self.total, 1)

    def _number(self, counts: np.ndarray) -> None:
        if counts.sum(dtype=np.int64) > _MOST_PASSAGES:
            raise UserError("--passages: a rank would have over two billion. Use more ranks or a longer step.")
        self.first = offsets_of(counts).astype(np.int32)
        self.documents = np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def _cut_windows(self, passages: Passages) -> None:
        """The last window of a document is the first that reaches its end."""
        lengths = self._shard.lengths
        self._number((lengths > 0) - (-np.maximum(lengths - passages.size, 0) // passages.step))
        self.starts = (np.arange(len(self.documents), dtype=np.int32) - self.first[self.documents]) * passages.step
        self.lengths = np.minimum(lengths[self.documents] - self.starts, passages.size)
        self.struct.update(spans=self._layout.field_spans.struct)

    def _take_units(self, unit: str) -> None:
        layout, boundaries = self._layout, self._layout.boundaries(unit)
        self._number(np.diff(boundaries.first_units))
        self.lengths = layout.unit_lengths(unit)
        self.starts = np.empty_like(self.lengths)
        _add_up_lengths(self.first, self.lengths, self.starts)
        self.struct.update(units=boundaries.struct)

    def each_list(self, cursors: np.ndarray) -> tuple[Postings, np.ndarray]:
        """Do the work of `ListReader.each_list` for the whole shard, with passages in place of documents."""
        self._shard.verify_lists(cursors, positions=True)
        sizes, offsets = cursors["cf"].astype(np.int64) * self.overlap, np.zeros(len(cursors) + 1, np.int64)
        room = np.empty((4, sizes.max(initial=0) + OCCURRENCE_SLACK), np.int64)
        out = Postings(*np.empty((2, sizes.sum()), np.int32))
        _postings(self.struct.array, cursors, self._reader.space, room, out, offsets)
        return Postings(*(column[: offsets[-1]] for column in out)), offsets


def passage_table(corpus: Corpus, passages: Passages) -> PassageTable:
    return corpus.remembered(passages, lambda: PassageTable(corpus, passages))
