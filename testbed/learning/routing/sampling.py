"""A topic learns from documents that are chosen by a hash of the docno, so no partitioning affects them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import local_numbers, values_of
from testbed.learning.routing.training import Topic, Training
from testbed.machine.parcels import send_parcels
from testbed.machine.world import world

# These limits are in words, and bound the memory. A collection that fits the first is used whole.
BACKGROUND = 2_000_000
RELEVANT = 500_000
AGAINST = 250_000  # This limits the documents judged not relevant, and again those that the topic retrieves wrongly.
AT_ONCE = 6_000_000  # This limits the samples that one rank holds together.
LONGEST = 100_000  # A longer document is left out.
_RANGE_SHIFT = 19
_LEAST_LENGTH = 50  # A shorter document is charged this.


class Sample(NamedTuple):
    topic: Topic
    documents: np.ndarray  # These are in the order of their hashes.


class HashSampler:
    """The sampler orders documents by a hash of their docnos, and takes them in that order."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, shard = corpus, corpus.shard
        with world().local_section():
            hashes = np.fromiter(map(xxh3_64_intdigest, shard.docnos.tolist()), np.uint64, shard.size)
            self._hashes, self._lengths = (hashes >> 1).astype(np.int64), np.maximum(shard.sizes, _LEAST_LENGTH)

    def hashes(self, documents: np.ndarray) -> np.ndarray:
        return values_of(self._corpus, self._hashes, documents)

    def words(self, documents: np.ndarray) -> int:
        return world().total(self._lengths[local_numbers(self._corpus, documents)].sum())

    def shuffle(self, documents: np.ndarray) -> np.ndarray:
        documents = np.unique(documents)
        return documents[np.argsort(self.hashes(documents))]

    def first(self, documents: np.ndarray, words: int) -> np.ndarray:
        return documents[_fit_budget(values_of(self._corpus, self._lengths, documents), words)]

    def background(self) -> np.ndarray:
        """The ranks first count their words by range of hashes, so that they send few more than are taken."""
        shard = self._corpus.shard
        live = np.flatnonzero(shard.live & (self._lengths <= LONGEST))
        # The leading bits of a float divide its values into ranges of a sixteenth each, however small they are.
        ranges = (self._hashes[live].astype(np.float32).view(np.int32) >> _RANGE_SHIFT).astype(np.int64)
        words = world().sum(np.bincount(ranges, self._lengths[live], 1 << 31 - _RANGE_SHIFT).astype(np.int64))
        mine = live[ranges <= np.searchsorted(np.cumsum(words), BACKGROUND)] + shard.first
        return self.first(self.shuffle(np.concatenate(world().allgather(mine))), BACKGROUND)


def _fit_budget(lengths: np.ndarray, words: int) -> np.ndarray:
    """Mark the documents that start within that many words."""
    lengths = np.where(lengths <= LONGEST, lengths, 0)
    return (lengths > 0) & (np.cumsum(lengths) - lengths < words)


def samples(training: Training, sampler: HashSampler) -> Iterator[list[Sample]]:
    """Yield the samples of as many topics at a time as their owners can hold. Ranks own a group's topics in turn."""
    background, topics, ranks = sampler.background(), training.topics, world().size
    retrieved = training.retrieve([topic.terms for topic in topics], [topic.depth for topic in topics])
    group: list[Sample] = []
    held: dict[int, np.ndarray] = {}
    for topic, (found, _) in zip(topics, retrieved, strict=True):
        own = [
            sampler.first(sampler.shuffle(topic.relevant), RELEVANT),
            sampler.first(sampler.shuffle(topic.rejected), AGAINST),
            sampler.first(found[~np.isin(found, topic.relevant)], AGAINST),
        ]
        documents = sampler.shuffle(np.concatenate([background, *own]))
        owner = len(group) % ranks
        held[owner] = np.union1d(held.get(owner, documents), documents)
        if len(group) >= ranks and sampler.words(held[owner]) > AT_ONCE:
            yield group
            group, held = [], {0: documents}
        group.append(Sample(topic, documents))
    yield group


def send_to_owners(group: list[Sample], documents: np.ndarray, rows: np.ndarray, *columns: np.ndarray) -> list:
    """Send each item to the ranks whose topics have sampled its document, which is a row of the sorted `documents`.

    Return the rows and the columns of the items that came here, in rank order.
    """
    ranks, parcels = world().size, {}
    for owner in range(min(ranks, len(group))):
        is_wanted = np.isin(documents, np.concatenate([sample.documents for sample in group[owner::ranks]]))[rows]
        parcels[owner] = [array if is_wanted.all() else array[is_wanted] for array in (rows, *columns)]
    parts = list(send_parcels(parcels).values()) or [[array[:0] for array in (rows, *columns)]]
    return parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))
