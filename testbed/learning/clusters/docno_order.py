"""Clustering takes documents in docno order, which is the only order that no partitioning changes."""

from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.machine.world import world
from testbed.storage.strings import merged_order
from testbed.strings import Strings, join_strings, offsets_of


class DocnoOrder(NamedTuple):
    docnos: Strings
    documents: np.ndarray  # These are numbered as in a Ranking.

    def places(self, documents: np.ndarray) -> np.ndarray:
        order = np.argsort(self.documents)
        return order[np.searchsorted(self.documents, documents, sorter=order)]


def docno_order(corpus: Corpus) -> DocnoOrder:
    shard = corpus.shard
    with world().local_section():
        live = shard.by_docno[shard.live[shard.by_docno]].astype(np.int64)
        mine = DocnoOrder(shard.docnos.take(live), live + shard.first)
    parts = world().allgather(mine)
    docnos = join_strings([part.docnos for part in parts])
    order = merged_order(docnos, offsets_of(np.array([len(part.documents) for part in parts])))
    return DocnoOrder(docnos.take(order), np.concatenate([part.documents for part in parts])[order])


def evenly_spaced(items: np.ndarray, most: int) -> np.ndarray:
    """Choose at most so many items, evenly spaced."""
    return items if len(items) <= most else items[(2 * np.arange(most) + 1) * len(items) // (2 * most)]
