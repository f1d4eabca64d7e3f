"""A user's function asks for counts, values, features and vectors when it needs them.

Under mpirun the ranks find each answer together, so that none reads more than its own documents. Ranks that share a
host have the whole index mapped already, and each finds its answers alone.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.engine.vectors import DocumentVectors
from testbed.errors import UserError
from testbed.learning.batching import fetch_vectors, split_topics
from testbed.learning.filters import slice_topics
from testbed.machine.parcels import own_slice
from testbed.machine.requests import Requests
from testbed.machine.shipping import pickle_with_code, unpickle_once
from testbed.machine.world import alone, world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.context import Context
from testbed.reader.terms import resolve_terms
from testbed.reader.values import look_up

_Request = tuple[Callable[..., Any], tuple[Any, ...]]  # This is a function below, and its arguments after the batch.


def _df(context: Context, batch: TopicBatch, terms: list[str]) -> list[int]:
    nodes = resolve_terms(context.corpus, terms, ())
    distinct = list(dict.fromkeys(nodes))
    df = dict(zip(distinct, term_statistics(context.corpus, distinct)[:, DF].tolist(), strict=True))
    return [df[node] for node in nodes]


def _values(context: Context, batch: TopicBatch, topic: slice, name: str) -> np.ndarray:
    return look_up(context.values, context.corpus.shard, name, slice_topics(batch.ranking, topic).documents)


def _features(context: Context, batch: TopicBatch, topic: slice, models: Any) -> np.ndarray:
    return context.features(unpickle_once(models) if isinstance(models, bytes) else models)(batch.part(topic)).T


def _groups(context: Context, batch: TopicBatch, topics: slice) -> list[slice]:
    """Return the groups of these topics whose vectors one scan of the postings can fetch."""
    ranking = slice_topics(batch.ranking, topics)
    groups = split_topics(context.corpus, np.split(ranking.documents, ranking.offsets[1:-1]))
    return [slice(topics.start + group.start, topics.start + group.stop) for group in groups]


def _vectors(context: Context, batch: TopicBatch, *groups: slice) -> DocumentVectors:
    """Each rank has a group of topics, and gets the vectors of that one."""
    return fetch_vectors(context.corpus, [slice_topics(batch.ranking, group).documents for group in groups])


class Lookups:
    """All ranks make this together. Each then asks about its `own` topics of the batch, inside `local_section`."""

    def __init__(self, context: Context, batch: TopicBatch) -> None:
        self.context, self.batch, self.own = context, batch, own_slice(len(batch.topics))
        self._requests = Requests(self._answer)
        self._groups: list[slice] = []
        self._fetched: dict[int, DocumentVectors] = {}

    def local_section(self) -> AbstractContextManager[None]:
        sees_all = world().size == 1 or self.context.snapshot.whole
        return world().local_section() if sees_all else self._requests.local_section()

    def _answer(self, requests: dict[int, _Request]) -> Any:
        """One scan serves all who want vectors. A mistake in a request is an error only for the rank that made it."""
        replies: dict[int, Any] = {}
        groups = {rank: arguments[0] for rank, (find, arguments) in requests.items() if find is _vectors}
        if groups:
            wanted = (groups.get(rank, slice(0, 0)) for rank in range(world().size))
            replies = dict.fromkeys(groups, _vectors(self.context, self.batch, *wanted))
        for rank in sorted(requests.keys() - groups):
            find, arguments = requests[rank]
            try:
                reply = find(self.context, self.batch, *arguments)
            except UserError as error:
                reply = error
            if rank == world().rank:
                replies[rank] = reply
        if isinstance(reply := replies.get(world().rank), UserError):
            raise reply
        return reply

    def _ask(self, find: Callable[..., Any], *arguments: Any) -> Any:
        if self._requests.are_answered:
            return self._requests.ask((find, arguments))
        with alone():
            return find(self.context.whole, self.batch, *arguments)

    def df(self, terms: list[str]) -> list[int]:
        return self._ask(_df, terms)

    def values(self, topic: int, name: str) -> np.ndarray:
        return self._ask(_values, slice(topic, topic + 1), name)

    def features(self, topic: int, models: Any) -> np.ndarray:
        sent = pickle_with_code(models) if self._requests.are_answered else models
        return self._ask(_features, slice(topic, topic + 1), sent)

    def vectors(self, topic: int) -> DocumentVectors:
        self._groups = self._groups or self._ask(_groups, self.own)
        group, offsets = next(group for group in self._groups if topic < group.stop), self.batch.ranking.offsets
        if group.start not in self._fetched:
            self._fetched.clear()
            self._fetched[group.start] = self._ask(_vectors, group)
        return self._fetched[group.start].rows(np.arange(offsets[topic], offsets[topic + 1]) - offsets[group.start])
