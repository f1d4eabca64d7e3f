"""Clustering by reallocation (k-means) over signatures.

Representatives are refined on a sample of bounded size. Each rank then passes once over its own documents, a portion
at a time, and gives each to its nearest representative.
"""

from collections.abc import Callable

import numpy as np

from testbed.learning.clusters.roll import Roll, spread
from testbed.learning.signatures import Signatures, centroids, local_signatures, signatures
from testbed.learning.similarity import Similarity
from testbed.learning.vocabulary import Vocabulary, gathered, portions
from testbed.machine.progress import progress
from testbed.machine.world import world

SAMPLE = 100_000  # documents
_REPRESENTATIVE_TERMS = 100


def _refined(
    sample: Signatures, count: int, passes: int, similarity: Similarity, advance: Callable[[int], None]
) -> Signatures:
    ranks, size = world(), len(sample.sizes)
    mine = sample.rows(slice(size * ranks.rank // ranks.size, size * (ranks.rank + 1) // ranks.size))
    representatives, before = sample.rows(spread(np.flatnonzero(sample.sizes), count)), None
    for _ in range(passes):
        [groups] = gathered(similarity.nearest(mine, 1, representatives).targets[:, 0])
        if before is not None and np.array_equal(groups, before):
            break
        unit = similarity.measure == "cosine"
        representatives, before = centroids(sample, groups, count, _REPRESENTATIVE_TERMS, unit), groups
        advance(len(mine.sizes))
    return representatives


def reallocated(
    vocabulary: Vocabulary, roll: Roll, wanted: np.ndarray, measure: str, count: int, passes: int, threshold: float
) -> np.ndarray:
    """The group of each document of the roll; -1 if no representative is more similar than the threshold."""
    shard, similarity = vocabulary.corpus.shard, Similarity(measure, vocabulary.terms.size)
    chosen, mine = spread(roll.documents, SAMPLE), np.flatnonzero(shard.live)
    done, total, groups = 0, (passes + 1) * len(chosen) // world().size + len(mine), []
    with progress("Clustering", " documents") as show:

        def advance(documents: int) -> None:
            nonlocal done
            show(done := min(done + documents, total), total)

        sample = signatures(vocabulary, chosen, wanted)
        advance(len(chosen) // world().size)
        representatives = _refined(sample, count, passes, similarity, advance)
        with world().alone():
            for part in portions(vocabulary.corpus, mine):
                world().stop_if_another_failed()
                nearest = similarity.nearest(local_signatures(vocabulary, part, wanted), 1, representatives)
                groups.append(np.where(nearest.similarities > threshold, nearest.targets, -1)[:, 0])
                advance(len(part))
    # The ranks' documents, end to end, are in the order of their numbers.
    by_place = np.empty(len(roll.documents), np.int32)
    by_place[np.argsort(roll.documents)] = gathered(np.concatenate(groups))[0]
    return by_place
