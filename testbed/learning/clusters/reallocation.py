"""Reallocation (k-means) clusters documents by their signatures.

Representatives are refined on a sample of bounded size. Each rank then passes once over its own documents, a portion
at a time, and gives each to its nearest representative.
"""

from collections.abc import Callable

import numpy as np

from testbed.learning.batching import allgather_arrays, split_documents
from testbed.learning.clusters.docno_order import DocnoOrder, evenly_spaced
from testbed.learning.signatures import Signatures, centroids, fetch_signatures, local_signatures
from testbed.learning.similarity import Similarity
from testbed.learning.term_dictionary import TermDictionary
from testbed.machine.progress import progress
from testbed.machine.world import world

SAMPLE = 100_000  # The representatives are refined on this many documents.
_REPRESENTATIVE_TERMS = 100


def _refine(
    sample: Signatures, count: int, passes: int, similarity: Similarity, advance: Callable[[int], None]
) -> Signatures:
    ranks, size = world(), len(sample.sizes)
    mine = sample.rows(np.arange(size * ranks.rank // ranks.size, size * (ranks.rank + 1) // ranks.size))
    representatives, before = sample.rows(evenly_spaced(np.flatnonzero(sample.sizes), count)), None
    for _ in range(passes):
        [groups] = allgather_arrays(similarity.nearest(mine, 1, representatives).targets[:, 0])
        if before is not None and np.array_equal(groups, before):
            break
        unit = similarity.measure == "cosine"
        representatives, before = centroids(sample, groups, count, _REPRESENTATIVE_TERMS, unit), groups
        advance(len(mine.sizes))
    return representatives


def reallocate(
    dictionary: TermDictionary,
    by_docno: DocnoOrder,
    wanted: np.ndarray,
    measure: str,
    count: int,
    passes: int,
    threshold: float,
) -> np.ndarray:
    """Return each document's cluster in docno order, or -1 if no representative is more similar than the threshold."""
    shard, similarity = dictionary.corpus.shard, Similarity(measure, dictionary.terms.size)
    chosen, mine = evenly_spaced(by_docno.documents, SAMPLE), np.flatnonzero(shard.live)
    done, total, groups = 0, (passes + 1) * len(chosen) // world().size + len(mine), []
    with progress("Clustering", " documents") as show:

        def advance(documents: int) -> None:
            nonlocal done
            show(done := min(done + documents, total), total)

        sample = Signatures.rows(*fetch_signatures(dictionary, chosen, wanted))
        advance(len(chosen) // world().size)
        representatives = _refine(sample, count, passes, similarity, advance)
        with world().local_section():
            for part in split_documents(dictionary.corpus, mine):
                world().stop_if_another_failed()
                nearest = similarity.nearest(local_signatures(dictionary, part, wanted), 1, representatives)
                groups.append(np.where(nearest.similarities > threshold, nearest.targets, -1)[:, 0])
                advance(len(part))
    # The ranks' documents, end to end, are in the order of their numbers.
    by_place = np.empty(len(by_docno.documents), np.int32)
    by_place[np.argsort(by_docno.documents)] = allgather_arrays(np.concatenate(groups))[0]
    return by_place
