"""What a group is about."""

import numpy as np

from testbed.learning.clusters.roll import spread
from testbed.learning.signatures import centroids, signatures
from testbed.learning.vocabulary import Vocabulary, groups_of

_MEMBERS_READ = 50


def telling_terms(vocabulary: Vocabulary, groups: list[np.ndarray], count: int, wanted: np.ndarray) -> list[list[str]]:
    """For each group of documents, the heaviest terms of the centroid of some of them, evenly spaced."""
    read = [spread(members, _MEMBERS_READ) for members in groups]
    terms: list[list[str]] = []
    sizes = list(map(len, read))
    for part in groups_of(vocabulary.corpus, sizes):
        members, numbers = signatures(vocabulary, np.concatenate(read[part]), wanted), np.arange(len(read[part]))
        means = centroids(members, np.repeat(numbers, sizes[part]), len(numbers), max(count, 1), unit=True)
        for row in numbers.tolist():
            terms.append([vocabulary.terms.at(column).decode() for column in means.heaviest(row, count)])
    return terms
