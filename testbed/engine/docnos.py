"""A Ranking numbers documents through the whole collection, and a shard numbers its own from 0."""

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.machine.world import world
from testbed.storage.shard import Shard
from testbed.strings import Strings, strings_of


def numbers_of(corpus: Corpus, docnos: list[str]) -> np.ndarray:
    """Map docnos to document numbers, as a Ranking has them. A docno that the collection lacks gets -1."""
    return find_numbers(corpus, strings_of([docno.encode(errors="replace") for docno in docnos]))


def find_numbers(corpus: Corpus, docnos: Strings) -> np.ndarray:
    with world().local_section():
        found = corpus.shard.find(docnos)
    return world().maximum(np.where(found < 0, -1, found + corpus.shard.first))


def find_own(shard: Shard, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark those of the documents that this rank has, and return their numbers in its shard too."""
    local = documents - shard.first
    is_own = (local >= 0) & (local < shard.size)
    return is_own, local[is_own]


def local_numbers(corpus: Corpus, documents: np.ndarray) -> np.ndarray:
    return find_own(corpus.shard, documents)[1]


def values_of(corpus: Corpus, column: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """Look documents up in a column of which each rank has its shard's part. The values are integers from 0 up."""
    (is_own, local), values = find_own(corpus.shard, documents), np.zeros(len(documents), np.int64)
    values[is_own] = column[local]
    return world().maximum(values)
