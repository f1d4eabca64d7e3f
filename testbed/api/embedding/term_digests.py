"""A digest of a document's terms shows whether a source still has the text that was indexed.

It is the sum of hash(term) × tf modulo 2⁶⁴, so the postings give the same number as the text does.
"""

from collections.abc import Iterable

import numpy as np
from xxhash import xxh3_64_intdigest

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import Layout
from testbed.engine.statistics.collection_scan import chunks
from testbed.formats.documents.batch import DocumentBatch
from testbed.storage.partition import Partition
from testbed.storage.shard import Segment, Shard
from testbed.text.analysis import Analysis
from testbed.text.vocabulary import WordTable
from testbed.text.words import find_words


def _hash_terms(terms: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, terms), np.uint64)


def digest_texts(batch: DocumentBatch, analysis: Analysis) -> np.ndarray:
    words, table = find_words(batch.text, batch.pieces, analysis.legacy), WordTable()
    numbers = table.number(batch.text, words.starts, words.ends)
    sums = np.zeros(len(numbers) + 1, np.uint64)
    np.cumsum(_hash_terms(map(str.encode, analysis.terms(table.words())))[numbers], out=sums[1:])
    return np.diff(sums[words.first_word[batch.first_piece]])


def digest_postings(partition: Partition, analysis: Analysis) -> np.ndarray:
    """Return the digest of each of the partition's documents. This takes one scan, and needs no other rank."""
    shard = Shard([Segment(partition, 0, partition.record.stored)])
    corpus = Corpus(shard, Layout(shard), (0, 0), analysis, analysis)
    hashes, digests = _hash_terms(corpus.term_lists[0].terms.tolist()), np.zeros(shard.size, np.uint64)
    for first, offsets, documents, tf in chunks(corpus):
        by_posting = np.repeat(hashes[first : first + len(offsets) - 1], np.diff(offsets))
        np.add.at(digests, documents, by_posting * tf.astype(np.uint64))
    return digests
