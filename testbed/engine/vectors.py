"""A document's vector has the count of each of its terms. One pass over the postings serves a whole batch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import local_numbers
from testbed.engine.match.arrays import first_of_each
from testbed.engine.statistics.document_scan import local_cells
from testbed.machine.world import world
from testbed.storage.strings import union_of
from testbed.strings import Strings, offsets_of


class DocumentVectors(NamedTuple):
    """In this sparse matrix, row i has columns[offsets[i]:offsets[i + 1]], ascending, with those counts."""

    terms: Strings  # These are sorted.
    offsets: np.ndarray
    columns: np.ndarray
    counts: np.ndarray

    def rows(self, chosen: np.ndarray) -> "DocumentVectors":
        sizes = np.diff(self.offsets)[chosen]
        offsets = offsets_of(sizes)
        cells = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        return DocumentVectors(self.terms, offsets, self.columns[cells], self.counts[cells])

    def drop_unused_terms(self) -> "DocumentVectors":
        used, columns = np.unique(self.columns, return_inverse=True)
        return self._replace(terms=self.terms.take(used), columns=columns.astype(np.int32))

    def term_names(self, columns: np.ndarray) -> list[str]:
        return [term.decode() for term in self.terms.take(columns).tolist()]


def _merge_terms(parts: list[Strings], columns: np.ndarray) -> tuple[Strings, np.ndarray]:
    terms, numbers = union_of(parts)
    return terms, numbers[columns]


def stack(parts: list[DocumentVectors]) -> DocumentVectors:
    """Join the rows of matrices that each have their own terms."""
    if len(parts) == 1:
        return parts[0]
    firsts = offsets_of(np.array([part.terms.size for part in parts]))
    columns = np.concatenate([part.columns + first for part, first in zip(parts, firsts, strict=False)])
    terms, columns = _merge_terms([part.terms for part in parts], columns)
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    return DocumentVectors(terms, offsets, columns, np.concatenate([part.counts for part in parts]))


def local_vectors(corpus: Corpus, documents: np.ndarray) -> DocumentVectors:
    """Return the vectors of some of this rank's documents, given by their ascending numbers in its shard."""
    lists = [listed.terms for listed in corpus.term_lists]
    firsts = offsets_of(np.array([terms.size for terms in lists], np.int64))
    spans = list(pairwise(firsts.tolist()))
    offsets, columns, counts = local_cells(corpus, documents, [np.arange(*span, dtype=np.int32) for span in spans])
    used = np.zeros(firsts[-1], bool)
    used[columns] = True
    met = [terms.take(np.flatnonzero(used[slice(*span)])) for terms, span in zip(lists, spans, strict=True)]
    terms, columns = _merge_terms(met, (np.cumsum(used, dtype=np.int32) - 1)[columns])
    return DocumentVectors(terms, offsets, columns, counts.copy())


def vectors(corpus: Corpus, documents: np.ndarray) -> DocumentVectors:
    """Return a row for each document, numbered as in a Ranking. All ranks ask for the same and get the same."""
    wanted = np.sort(documents)
    wanted = wanted[first_of_each(wanted)]
    with world().local_section():
        mine = local_vectors(corpus, local_numbers(corpus, wanted))
    return stack(world().allgather(mine)).rows(np.searchsorted(wanted, documents))
