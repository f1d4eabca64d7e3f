"""Groups of documents are ordered, named and described. The first rank is given a few whole groups at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from testbed.learning.batching import split_by_size
from testbed.learning.clusters.description import heaviest_terms
from testbed.learning.clusters.file import Cluster
from testbed.learning.term_dictionary import ShardDictionary
from testbed.machine.parcels import send_parcels
from testbed.machine.world import world
from testbed.storage.numbering import inverse_permutation
from testbed.storage.shard import Shard
from testbed.storage.strings import gather
from testbed.strings import join_strings

REST = "(rest)"  # This cluster has the documents that are in no other.
_MEMBERS_AT_ONCE = 1 << 16  # A round may have this many members, or as many as the largest shard has documents.


class Groups(NamedTuple):
    """All ranks have the names and sizes. This rank's document members[i] is in the group labels[i]; those ascend."""

    names: list[str]
    sizes: np.ndarray
    labels: np.ndarray
    members: np.ndarray


def order_groups(
    shard: Shard, places: np.ndarray, names: list[str] | None, labels: np.ndarray, members: np.ndarray
) -> Groups:
    """Put the largest group first, ties by their first docnos, and the rest last. With no names, count from 1."""
    ranks = world()
    count = int(ranks.maximum(np.array([labels.max(initial=-1)], np.int64))[0]) + 1
    rest = np.flatnonzero(shard.live & (np.bincount(members, minlength=shard.size) == 0))
    labels, members = np.append(labels, np.full(len(rest), count)), np.append(members, rest)
    sizes = ranks.sum(np.bincount(labels, minlength=count + 1))
    firsts = np.full(count + 1, np.iinfo(np.int64).max)
    np.minimum.at(firsts, labels, places[members])
    order = np.lexsort((-ranks.maximum(-firsts), -sizes, np.arange(count + 1) == count, sizes == 0))
    labels, order = inverse_permutation(order.astype(np.int32))[labels], order[sizes[order] > 0]
    called = [
        REST if label == count else str(number) if names is None else names[label]
        for number, label in enumerate(order.tolist(), 1)
    ]
    by_label = np.argsort(labels, kind="stable")
    return Groups(called, sizes[order], labels[by_label], members[by_label])


def make_clusters(
    dictionary: ShardDictionary, places: np.ndarray, groups: Groups, terms: int, wanted: np.ndarray
) -> Iterator[list[Cluster]]:
    """Yield the clusters in rounds. On any rank but the first, a round is empty."""
    ranks, shard = world(), dictionary.corpus.shard
    most = max(_MEMBERS_AT_ONCE, int(ranks.maximum(np.array([shard.size]))[0]))
    for part in split_by_size(groups.sizes.tolist(), most):
        own = slice(*np.searchsorted(groups.labels, [part.start, part.stop]))
        members = groups.members[own]
        parcel = gather(shard.docnos, members), members + shard.first, places[members], groups.labels[own]
        parcels = send_parcels({0: parcel} if len(members) else {}).values()
        documents, docnos = [], []
        if parcels:
            lists, *columns = zip(*parcels, strict=True)
            joined, (numbers, *keys) = join_strings(lists), map(np.concatenate, columns)
            for rows in np.split(np.lexsort(keys), np.cumsum(groups.sizes[part])[:-1]):
                documents.append(numbers[rows])
                docnos.append(gather(joined, rows).decode())
        yield list(map(Cluster, groups.names[part], heaviest_terms(dictionary, documents, terms, wanted), docnos))
