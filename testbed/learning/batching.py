"""Work on many documents is divided into parts of bounded memory, and among the ranks."""

from collections.abc import Iterable, Iterator

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import local_numbers, values_of
from testbed.machine.world import world
from testbed.strings import offsets_of

_WORDS_AT_ONCE = 1 << 24  # One sweep of the postings fetches documents of this many words.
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
    """Given each topic's documents, yield slices of the topics that one sweep can serve.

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
    """Split some of this rank's documents into one or more parts, each of which one sweep can fetch."""
    words = np.cumsum(corpus.shard.sizes[documents] + _OVERHEAD, dtype=np.int64)
    return np.split(documents, np.flatnonzero(np.diff(words // _WORDS_AT_ONCE)) + 1)


def own_share(corpus: Corpus, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return this rank's distinct documents by shard number, and each given document's row among all ranks' shares."""
    distinct, rows = np.unique(documents, return_inverse=True)
    return local_numbers(corpus, distinct), rows


def allgather_arrays(*arrays: np.ndarray) -> list[np.ndarray]:
    """Join each array with those of the other ranks, in rank order."""
    parts = world().allgather(arrays)
    return list(arrays) if len(parts) == 1 else [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
