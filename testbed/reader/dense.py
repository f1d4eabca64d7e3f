"""All ranks read and search an open index's dense vectors together. Documents are numbered as in a Ranking."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from testbed.engine.dense.shard_vectors import ShardVectors
from testbed.engine.docnos import find_own
from testbed.engine.merge_results import merge_results
from testbed.engine.options import DocumentFilter
from testbed.engine.ranking import Ranking, concatenate
from testbed.errors import UserError, count_noun
from testbed.machine.world import world
from testbed.storage.dense_vectors import lacks_vector
from testbed.storage.manifest import Embedding, Manifest
from testbed.storage.shard import Shard

_MOST_QUERIES, _MOST_RESULTS = 1 << 10, 1 << 21  # So many queries' codes and tops stay in the processor's caches.


def shared_embedding(paths: list[Path], manifests: list[Manifest]) -> Embedding:
    """Return how the indexes' vectors were made, which must be alike."""
    first = manifests[0].embedding
    for path, manifest in zip(paths, manifests, strict=True):
        if first is None or manifest.embedding is None:
            raise UserError(f"{path} has no dense vectors. Make them with `testbed embed {path} --encoder NAME`.")
        if not manifest.embedding.is_like(first):
            raise UserError(f"{paths[0]} has {first}, and {path} has {manifest.embedding}. Embed them alike.")
    assert first is not None
    return first


def count_lacking(shard: Shard) -> tuple[int, str]:
    """Return how many documents of all ranks have no vector, and the docno of one."""
    with world().local_section():
        lacking = np.flatnonzero(np.concatenate([np.zeros(0, bool), *map(lacks_vector, shard.segments)]))
        docno = shard.docnos.at(lacking[np.argmin(shard.docno_ranks[lacking])]).decode() if len(lacking) else ""
    count = world().total(len(lacking))
    return count, world().least(filter(None, [docno]))[0] if count else ""


class DenseIndex:
    def __init__(self, paths: list[Path], manifests: list[Manifest], shard: Shard) -> None:
        self.embedding, self._shard = shared_embedding(paths, manifests), shard
        self._size = sum(record.documents for manifest in manifests for record in manifest.partitions)
        count, docno = count_lacking(shard)
        if count:
            raise UserError(
                f"{', '.join(map(str, paths))} has {count_noun(count, 'document')} with no vector, such as {docno}. "
                + ("`testbed embed` encodes only those." if self.embedding.encoder else "Use `testbed embed --from`.")
            )
        self._own = ShardVectors(shard)

    def local_vectors(self, documents: np.ndarray) -> np.ndarray:
        """Return the vectors of live documents that are numbered in the shard. This needs no other rank."""
        return self._own.read(documents, np.empty((len(documents), self.embedding.dimensions), np.float32))

    def _from_owners(
        self, documents: np.ndarray, shape: tuple[int, ...], work: Callable[..., np.ndarray]
    ) -> np.ndarray:
        (mine, local), values = find_own(self._shard, documents), np.full(shape, -np.inf, np.float32)
        with world().local_section():
            values[mine] = work(mine, local)
        return world().maximum(values)

    def vectors(self, documents: np.ndarray) -> np.ndarray:
        shape = len(documents), self.embedding.dimensions
        return self._from_owners(documents, shape, lambda _, local: self.local_vectors(local))

    def scores(self, vectors: np.ndarray, ranking: Ranking) -> np.ndarray:
        """Return the score that a search would give each result, whose query has a row of `vectors`."""
        queries = np.repeat(np.arange(len(vectors)), np.diff(ranking.offsets))
        score = partial(self._own.score, np.array(vectors, np.float32, order="C"))
        return self._from_owners(ranking.documents, queries.shape, lambda mine, local: score(queries[mine], local))

    @cached_property
    def _all_tiles(self) -> np.ndarray:
        return self._own.list_tiles(self._shard.live)

    def searcher(self, where: DocumentFilter | None = None) -> Callable[..., Ranking]:
        """Return `search(vectors, k, selections)`. A query's selection is the shard's documents that it may rank."""
        allowed = self._shard.live & where.allowed if where else self._shard.live

        def search(vectors: np.ndarray, k: int, selections: dict[int, np.ndarray] | None = None) -> Ranking:
            k, selections, rankings = max(min(k, self._size), 1), selections or {}, []
            step = max(min(_MOST_QUERIES, _MOST_RESULTS // k), 1)
            for start in range(0, max(len(vectors), 1), step):
                some = np.array(vectors[start : start + step], np.float32, order="C")
                own = {at - start: one[allowed[one]] for at, one in selections.items() if start <= at < start + step}
                with world().local_section():
                    local = self._own.search(some, k, tiles() if len(own) < len(some) else np.zeros(0), own)
                rankings.append(merge_results(local, self._shard, k))
            return concatenate(rankings)

        tiles = cache(lambda: self._own.list_tiles(allowed) if where else self._all_tiles)
        return search
