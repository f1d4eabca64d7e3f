"""Clustering takes documents in docno order, which is the only order that no partitioning changes."""

import numpy as np

from testbed.machine.parcels import ask
from testbed.machine.world import world
from testbed.storage.numbering import inverse_permutation
from testbed.storage.shard import Shard
from testbed.storage.strings import bisect, gather, merged_order
from testbed.strings import Strings, join_strings, offsets_of, strings_of

_SAMPLES_A_RANK = 16


def _splitters(docnos: Strings, total: int) -> Strings:
    """Return docnos that cut all ranks' sorted ones into a range of about equal size for each rank."""
    ranks = world()
    step = max(total // (_SAMPLES_A_RANK * ranks.size), 1)
    sample = gather(docnos, np.arange(ranks.rank * step // ranks.size, docnos.size, step)).tolist()
    sample = sorted(docno for theirs in ranks.gather(sample) for docno in theirs)
    cuts = [sample[len(sample) * rank // ranks.size] for rank in range(1, ranks.size)] if sample else []
    return strings_of(ranks.broadcast(cuts))


def _place_range(lists: list[Strings]) -> np.ndarray:
    sizes = offsets_of(np.array([docnos.size for docnos in lists]))
    before = sum(world().allgather(int(sizes[-1]))[: world().rank])
    return inverse_permutation(merged_order(join_strings(lists), sizes)).astype(np.int64) + before


def docno_places(shard: Shard, total: int) -> np.ndarray:
    """Return the place of each of the shard's documents among all `total` live ones, or -1. This is a sample sort."""
    with world().local_section():
        live, places = shard.by_docno[shard.live[shard.by_docno]], np.full(shard.size, -1, np.int64)
        docnos = gather(shard.docnos, live)
    if world().size == 1:
        places[live] = np.arange(total)
    else:
        places[live] = ask(
            bisect(_splitters(docnos, total), docnos)[0], lambda some: gather(docnos, some), _place_range
        )
    return places


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """Choose at most so many of the numbers below `count`, evenly spaced."""
    return np.arange(count) if count <= most else (2 * np.arange(most) + 1) * count // (2 * most)
