"""Work on many documents is divided into parts of bounded memory, and among the ranks."""

from collections.abc import Iterable, Iterator

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import values_of
from testbed.engine.vectors import DocumentVectors, local_vectors, stack
from testbed.machine.parcels import own_slice, owners_of, send_items
from testbed.machine.world import world
from testbed.strings import offsets_of

_WORDS_AT_ONCE = 1 << 24  # One scan of the postings fetches documents of this many words.
_OVERHEAD = 16  # A document costs as much as this many more words.


def split_by_size(sizes: Iterable[int], most: int) -> Iterator[slice]:
    """Yield slices of consecutive items whose sizes add up to `most` at most. A larger item is a slice by itself."""
    start = end = held = 0
    for end, size in enumerate(sizes, 1):
        if held and held + size > most:
            yield slice(start, end - 1)
            start, held = end - 1, 0
        held += size
    if start < end:
        yield slice(start, end)


def split_topics(corpus: Corpus, documents: list[np.ndarray]) -> Iterator[slice]:
    """Given each topic's documents, yield slices of the topics that one scan of the postings can serve.

    The true lengths count, since top results may be far longer than the mean. A shared document counts once.
    """
    offsets = offsets_of(np.array(list(map(len, documents)), np.int64))
    numbers = np.concatenate([np.zeros(0, np.int64), *documents])
    words, start = values_of(corpus, corpus.shard.sizes, numbers) + _OVERHEAD, 0
    while start < len(documents):
        first = offsets[start]
        unseen = np.zeros(len(numbers) - first, bool)
        unseen[np.unique(numbers[first:], return_index=True)[1]] = True
        totals = offsets_of(words[first:] * unseen)[offsets[start + 1 :] - first]
        end = start + max(int(np.searchsorted(totals, _WORDS_AT_ONCE, "right")), 1)
        yield slice(start, end)
        start = end


def split_documents(corpus: Corpus, documents: np.ndarray) -> list[np.ndarray]:
    """Split some of this rank's documents into one or more parts, each of which one scan can fetch."""
    words = np.cumsum(corpus.shard.sizes[documents] + _OVERHEAD, dtype=np.int64)
    return np.split(documents, np.flatnonzero(np.diff(words // _WORDS_AT_ONCE)) + 1)


class Fetch:
    """Each topic has an owner, which alone is sent its documents. All ranks are given every topic's documents."""

    def __init__(self, corpus: Corpus, documents: list[np.ndarray]) -> None:
        sizes, numbers = np.array(list(map(len, documents)), np.int64), np.concatenate(documents)
        self.topics, offsets = own_slice(len(documents)), offsets_of(sizes)
        bounds = offsets[self.topics.start : self.topics.stop + 1]
        # An owner gets its distinct documents in ascending order. These are each of its topics' rows among them.
        distinct, rows = np.unique(numbers[bounds[0] : bounds[-1]], return_inverse=True)
        self.rows = np.split(rows, bounds[1:] - bounds[0])[:-1]
        if world().size == 1:
            self.local = distinct
            return
        local, owners = numbers - corpus.shard.first, np.repeat(owners_of(np.arange(len(sizes)), len(sizes)), sizes)
        pairs = np.unique((owners << 32 | local)[(local >= 0) & (local < corpus.shard.size)])
        # This rank reads its documents `local`, and sends the one at sent[i] to receivers[i].
        (self.local, self.sent), self.receivers = np.unique(pairs & 0xFFFFFFFF, return_inverse=True), pairs >> 32


def fetch_vectors(corpus: Corpus, documents: list[np.ndarray]) -> DocumentVectors:
    """Given the documents that each rank wants, return a row for each of this rank's."""
    fetch = Fetch(corpus, documents)
    with world().local_section():
        mine = local_vectors(corpus, fetch.local)
    if world().size > 1:
        mine = stack(send_items(fetch.receivers, lambda items: mine.rows(fetch.sent[items]).drop_unused_terms()))
    return mine.rows(fetch.rows[0])


def allgather_arrays(*arrays: np.ndarray) -> list[np.ndarray]:
    """Join each array with those of the other ranks, in rank order."""
    parts = world().allgather(arrays)
    return list(arrays) if len(parts) == 1 else [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
