"""Reallocation (k-means) clusters documents by their signatures.

Representatives are refined on a sample of bounded size, of which each rank keeps its own part. In a pass, a cluster's
owner is sent its members and averages them in docno order, and all ranks get the new representatives. Each rank then
passes once over its own documents, a portion at a time, and gives each to its nearest representative.
"""

from collections.abc import Callable

import numpy as np

from testbed.learning.batching import allgather_arrays, split_documents
from testbed.learning.clusters.docno_order import evenly_spaced
from testbed.learning.signatures import Signatures, centroids, local_signatures, read_signatures
from testbed.learning.similarity import Similarity
from testbed.learning.term_dictionary import ShardDictionary, TermDictionary
from testbed.machine.parcels import own_slice, owners_of
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.storage.strings import bisect

SAMPLE = 100_000  # The representatives are refined on this many documents.
_REPRESENTATIVE_TERMS = 100


def _share(own: ShardDictionary, dictionary: TermDictionary, mine: Signatures) -> Signatures:
    """Return all ranks' signatures over this rank's own terms. Any other term gets a column that nothing matches."""
    (terms, _, _), columns = dictionary.excerpt(mine.columns)
    parts = []
    for their_terms, theirs in world().allgather((terms, mine._replace(columns=columns))):
        places, found = bisect(own.terms, their_terms)
        numbers = np.append(np.where(found, places, own.terms.size), 0).astype(np.int32)
        parts.append(theirs._replace(columns=numbers[theirs.columns]))
    return Signatures(*map(np.concatenate, zip(*parts, strict=True)))


def _seeds(own: ShardDictionary, sample: Signatures, places: np.ndarray, size: int, count: int) -> Signatures:
    """Return evenly spaced signatures that are not empty. `places` are those of this rank's part of the sample."""
    is_usable = np.zeros(size, bool)
    is_usable[places] = sample.sizes > 0
    usable = np.flatnonzero(np.unpackbits(world().reduce(np.packbits(is_usable), np.bitwise_or)))
    mine = np.flatnonzero(np.isin(places, usable[evenly_spaced(len(usable), count)]))
    return _share(own, own, sample.rows(mine)).rows(np.argsort(allgather_arrays(places[mine])[0]))


def _average(
    own: ShardDictionary, sample: Signatures, places: np.ndarray, groups: np.ndarray, count: int, unit: bool
) -> Signatures:
    if world().size == 1:
        return centroids(sample, groups, count, _REPRESENTATIVE_TERMS, unit)
    rows, owned = np.flatnonzero(groups >= 0), own_slice(count)

    def pack(items: np.ndarray) -> tuple[np.ndarray, ...]:
        return *sample.rows(rows[items]), groups[rows[items]], places[rows[items]]

    dictionary, (*arrays, their_groups, their_places) = own.send(owners_of(groups[rows], count), pack)
    order = np.argsort(their_places)
    members, their_groups = Signatures(*arrays).rows(order), their_groups[order] - owned.start
    return _share(
        own, dictionary, centroids(members, their_groups, owned.stop - owned.start, _REPRESENTATIVE_TERMS, unit)
    )


def _refine(
    own: ShardDictionary,
    sample: Signatures,
    places: np.ndarray,
    count: int,
    passes: int,
    similarity: Similarity,
    advance: Callable[[int], None],
) -> Signatures:
    representatives, before = _seeds(own, sample, places, world().total(len(places)), count), None
    for _ in range(passes):
        groups = similarity.nearest(sample, 1, representatives).targets[:, 0]
        if before is not None and not world().total(not np.array_equal(groups, before)):
            break
        representatives, before = _average(own, sample, places, groups, count, similarity.measure == "cosine"), groups
        advance(len(places))
    return representatives


def reallocate(
    dictionary: ShardDictionary,
    places: np.ndarray,
    wanted: np.ndarray,
    measure: str,
    count: int,
    passes: int,
    threshold: float,
) -> np.ndarray:
    """Return the cluster of each live document of this rank, or -1 if none is more similar than the threshold."""
    shard, similarity = dictionary.corpus.shard, Similarity(measure, dictionary.terms.size)
    spaced, mine = evenly_spaced(int(dictionary.documents), SAMPLE), np.flatnonzero(shard.live)
    chosen = np.flatnonzero(np.isin(places, spaced))
    done, total, groups = 0, (passes + 1) * len(chosen) + len(mine), []
    with progress("Clustering", " documents") as show:

        def advance(documents: int) -> None:
            nonlocal done
            show(done := min(done + documents, total), total)

        order = np.argsort(places[chosen])
        sample = read_signatures(dictionary, chosen, wanted).rows(order)
        advance(len(chosen))
        in_sample = np.searchsorted(spaced, places[chosen[order]])
        representatives = _refine(dictionary, sample, in_sample, count, passes, similarity, advance)
        with world().local_section():
            for part in split_documents(dictionary.corpus, mine):
                world().stop_if_another_failed()
                nearest = similarity.nearest(local_signatures(dictionary, part, wanted), 1, representatives)
                groups.append(np.where(nearest.similarities > threshold, nearest.targets, -1)[:, 0])
                advance(len(part))
    return np.concatenate(groups)
