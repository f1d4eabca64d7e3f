"""A partition numbers its documents in the order that is defined here.

They are sorted by length and dealt in turn to strata of at most STRATUM documents. Within a stratum neighbours are
alike in length, so one length bounds many documents' weights, and the postings pack better. Each stratum is a fair
sample of the partition, so the first ones predict a query's final threshold.
"""

import numpy as np

from testbed.native.buffers import ints_of
from testbed.native.jit import kernel
from testbed.strings import offsets_of

STRATUM = 1 << 15


def strata_for(documents: int) -> int:
    return -(-documents // STRATUM)


def stratum_starts(documents: int, strata: int) -> np.ndarray:
    return offsets_of(documents // strata + (np.arange(strata) < documents % strata))


@kernel
def _invert(permutation: np.ndarray, inverse: np.ndarray) -> None:
    for index in range(len(permutation)):
        ints_of(inverse)[ints_of(permutation)[index]] = index


def inverse_permutation(permutation: np.ndarray) -> np.ndarray:
    """Return what `np.argsort` would, in one pass. The permutation is int32."""
    inverse = np.empty_like(permutation)
    _invert(permutation, inverse)
    return inverse


def number_documents(lengths: np.ndarray, docno_order: np.ndarray) -> np.ndarray:
    """Return which document gets the number 0, 1, and so on. Those of equal length stay in docno order."""
    by_length, strata = docno_order[np.argsort(lengths[docno_order], kind="stable")], strata_for(len(lengths))
    return np.concatenate([by_length[stratum::strata] for stratum in range(strata)]).astype(np.int64)
