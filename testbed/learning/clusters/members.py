"""The docnos of stored clusters are looked up in an index."""

import os
from itertools import chain
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.errors import UserError, count_noun, notes, some_of
from testbed.formats.files import Decoding
from testbed.learning.clusters.file import Clusters, read_members
from testbed.machine.parcels import send_items
from testbed.machine.world import world
from testbed.storage.docno_directory import DocnoDirectory
from testbed.strings import strings_of


def _docnos_of(source: Any, decoding: Decoding) -> list[list[str]]:
    if isinstance(source, Clusters):
        return [cluster.docnos for cluster in source]
    if not isinstance(source, str | os.PathLike):
        raise UserError("clusters is a file, the result of Index.cluster, or a pair of either and a number")
    return read_members(source, decoding)


def find_members(corpus: Corpus, source: Any, decoding: Decoding) -> list[np.ndarray]:
    """Return each cluster's documents on this rank, as its shard numbers them. Only the first rank reads the source."""
    ranks = world()
    with ranks.local_section():
        listed = [] if ranks.rank else _docnos_of(source, decoding)
    docnos = list(chain.from_iterable(listed))
    # A document's number has its rank in the high half, and its number in that rank's shard in the low half.
    directory = DocnoDirectory.of_shard(corpus.shard, ranks.rank << 32)
    numbers = directory.find(strings_of([docno.encode(errors="replace") for docno in docnos]))
    labels = np.repeat(np.arange(len(listed)), np.array(list(map(len, listed)), int))
    labels, numbers = labels[numbers >= 0], numbers[numbers >= 0]
    parcels = send_items(numbers >> 32, lambda some: (labels[some], numbers[some].astype(np.int32)))
    labels, documents = map(np.concatenate, zip(*parcels, strict=True))
    count, named = ranks.broadcast((len(listed), some_of(docnos, 3)))
    if not (held := ranks.total(int(np.count_nonzero(np.bincount(documents))))):
        raise UserError(f"--clusters: the index has none of their documents ({named})")
    if held < corpus.collection.size and ranks.rank == 0:
        strays = count_noun(int(corpus.collection.size - held), "document is", "documents are")
        notes.warning(f"{strays} in no cluster, and so cannot be found.")
    return np.split(documents, np.searchsorted(labels, np.arange(1, count)))
