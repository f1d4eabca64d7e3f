"""A cluster is described by its heaviest terms."""

import numpy as np

from testbed.learning.batching import Fetch, split_by_size
from testbed.learning.clusters.docno_order import evenly_spaced
from testbed.learning.signatures import SIGNATURES_AT_ONCE, centroids, fetch_signatures
from testbed.learning.term_dictionary import ShardDictionary
from testbed.machine.world import world
from testbed.query.tree import IndexTerm

_MEMBERS_READ = 50


def heaviest_terms(
    dictionary: ShardDictionary, groups: list[np.ndarray], count: int, wanted: np.ndarray
) -> list[list[str]]:
    """Return each group's heaviest terms, from the centroid of an evenly spaced sample of its members.

    Only the first rank gives the groups and gets the terms.
    """
    read = world().broadcast([members[evenly_spaced(len(members), _MEMBERS_READ)] for members in groups])
    terms: list[list[str]] = []
    for part in split_by_size(map(len, read), SIGNATURES_AT_ONCE):
        fetch = Fetch(dictionary.corpus, read[part])
        joined, fetched = fetch_signatures(dictionary, fetch, wanted)
        members, numbers = fetched.rows(np.concatenate([np.zeros(0, int), *fetch.rows])), np.arange(len(fetch.rows))
        labels = np.repeat(numbers, np.array(list(map(len, fetch.rows)), int))
        means = centroids(members, labels, len(numbers), max(count, 1), unit=True)
        own = [joined.terms.take(means.heaviest(row, count)).decode() for row in numbers.tolist()]
        terms += (list(map(IndexTerm, words)) for theirs in world().gather(own) for words in theirs)
    return terms
