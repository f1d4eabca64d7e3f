"""Which documents a topic learns from. Every choice goes by a hash of the docno, so no partitioning affects it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from testbed.engine.corpus import Corpus
from testbed.learning.routing.training import Topic, Training
from testbed.machine.world import world

# Limits in words, which bound the memory. A collection that fits the first is used whole.
BACKGROUND = 2_000_000
RELEVANT = 500_000
AGAINST = 250_000  # for the documents judged not relevant, and again for those that the topic retrieves wrongly
AT_ONCE = 6_000_000
LONGEST = 100_000  # of one document
_LEAST_LENGTH = 50  # what a shorter document is charged


class Sample(NamedTuple):
    topic: Topic
    documents: np.ndarray  # in order of their lots


class Lottery:
    """A lot for each document, drawn from its docno."""

    def __init__(self, corpus: Corpus) -> None:
        self._shard = shard = corpus.shard
        with world().alone():
            lots = np.fromiter(map(xxh3_64_intdigest, shard.docnos.tolist()), np.uint64, shard.size)
            self._table = np.stack([(lots >> 1).astype(np.int64), np.maximum(shard.lengths, _LEAST_LENGTH)], axis=1)

    def _rows(self, documents: np.ndarray) -> np.ndarray:
        rows, local = np.zeros((len(documents), 2), np.int64), documents - self._shard.first
        mine = (local >= 0) & (local < self._shard.size)
        rows[mine] = self._table[local[mine]]
        return world().maximum(rows)

    def lots(self, documents: np.ndarray) -> np.ndarray:
        return self._rows(documents)[:, 0]

    def words(self, documents: np.ndarray) -> int:
        return int(self._rows(documents)[:, 1].sum())

    def shuffled(self, documents: np.ndarray) -> np.ndarray:
        documents = np.unique(documents)
        return documents[np.argsort(self.lots(documents))]

    def first(self, documents: np.ndarray, words: int) -> np.ndarray:
        return documents[_fitting(self._rows(documents)[:, 1], words)]

    def background(self) -> np.ndarray:
        live = np.flatnonzero(self._shard.live)
        live = live[np.argsort(self._table[live, 0])]
        mine = live[_fitting(self._table[live, 1], BACKGROUND)] + self._shard.first
        return self.first(self.shuffled(np.concatenate(world().gather(mine))), BACKGROUND)


def _fitting(lengths: np.ndarray, words: int) -> np.ndarray:
    """The documents that start within that many words."""
    lengths = np.where(lengths <= LONGEST, lengths, 0)
    return (lengths > 0) & (np.cumsum(lengths) - lengths < words)


def samples(training: Training, lottery: Lottery) -> Iterator[list[Sample]]:
    """For a few topics at a time: as many as can have their documents in memory together."""
    background, topics = lottery.background(), training.topics
    retrieved = training.retrieve([topic.terms for topic in topics], [topic.depth for topic in topics])
    group: list[Sample] = []
    held = background
    for topic, (found, _) in zip(topics, retrieved, strict=True):
        own = [
            lottery.first(lottery.shuffled(topic.relevant), RELEVANT),
            lottery.first(lottery.shuffled(topic.rejected), AGAINST),
            lottery.first(found[~np.isin(found, topic.relevant)], AGAINST),
        ]
        documents = lottery.shuffled(np.concatenate([background, *own]))
        held = np.union1d(held, documents)
        if group and lottery.words(held) > AT_ONCE:
            yield group
            group, held = [], documents
        group.append(Sample(topic, documents))
    yield group
