"""A cluster is described by its heaviest terms."""

import numpy as np

from testbed.learning.batching import split_by_size
from testbed.learning.clusters.docno_order import evenly_spaced
from testbed.learning.signatures import SIGNATURES_AT_ONCE, centroids, fetch_signatures
from testbed.learning.term_dictionary import TermDictionary
from testbed.query.tree import IndexTerm

_MEMBERS_READ = 50


def telling_terms(
    dictionary: TermDictionary, groups: list[np.ndarray], count: int, wanted: np.ndarray
) -> list[list[str]]:
    """Return each group's heaviest terms, from the centroid of an evenly spaced sample of its members."""
    read = [evenly_spaced(members, _MEMBERS_READ) for members in groups]
    terms: list[list[str]] = []
    sizes = list(map(len, read))
    for part in split_by_size(sizes, SIGNATURES_AT_ONCE):
        fetched, rows = fetch_signatures(dictionary, np.concatenate(read[part]), wanted)
        members, numbers = fetched.rows(rows), np.arange(len(read[part]))
        means = centroids(members, np.repeat(numbers, sizes[part]), len(numbers), max(count, 1), unit=True)
        for row in numbers.tolist():
            terms.append([IndexTerm(dictionary.terms.at(column).decode()) for column in means.heaviest(row, count)])
    return terms
