"""The docnos of stored clusters are looked up in an index."""

import os
from itertools import chain
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, count_noun, notes, some_of
from testbed.formats.files import Decoding
from testbed.learning.clusters.file import Clusters, read_members
from testbed.machine.world import world


def _docnos_of(source: Any, decoding: Decoding) -> list[list[str]]:
    if isinstance(source, Clusters):
        return [cluster.docnos for cluster in source]
    if not isinstance(source, str | os.PathLike):
        raise UserError("clusters is a file, the result of Index.cluster, or a pair of either and a number")
    return read_members(source, decoding)


def find_members(corpus: Corpus, source: Any, decoding: Decoding) -> list[np.ndarray]:
    """Return the numbers of each cluster's documents, less those that the index lacks."""
    listed = world().on_root(lambda: _docnos_of(source, decoding))
    docnos = list(chain.from_iterable(listed))
    numbers = numbers_of(corpus, docnos)
    held = np.count_nonzero(np.bincount(numbers[numbers >= 0]))
    if not held:
        raise UserError(f"--clusters: the index has none of their documents ({some_of(docnos, 3)})")
    if held < corpus.collection.size and world().rank == 0:
        strays = count_noun(int(corpus.collection.size - held), "document is", "documents are")
        notes.warning(f"{strays} in no cluster, and so cannot be found.")
    return [part[part >= 0] for part in np.split(numbers, np.cumsum(list(map(len, listed)))[:-1])]
