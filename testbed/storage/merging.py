"""Merging rewrites partitions without their deleted documents, into as few as memory allows.

A partition is taken apart into the tokens that it was built from, so the one writer serves here too. One without
positions is taken apart into term vectors.
"""

from collections.abc import Sequence

import numpy as np

from testbed.machine.world import world
from testbed.native.buffers import ints_of, longs_of
from testbed.native.jit import kernel
from testbed.native.structs import Instance, structs_of
from testbed.storage.buffer import BYTES_A_SLOT, DocumentBuffer
from testbed.storage.dense_vectors import carry_vectors
from testbed.storage.manifest import PartitionRecord
from testbed.storage.partition import Partition
from testbed.storage.positions import OCCURRENCE_SLACK, POSITION_MASK, PositionSpace, read_occurrences
from testbed.storage.postings import SLACK, read_range, rewind
from testbed.storage.shard import Segment, Shard
from testbed.storage.strings import gather
from testbed.storage.structure import OPENS_FIELD, OPENS_PARAGRAPH, Sentences
from testbed.storage.texts import read_records
from testbed.storage.tokens import BREAK_BITS
from testbed.storage.transaction import Transaction
from testbed.storage.values import BYTES_A_VALUE
from testbed.storage.vector_buffer import VectorBuffer
from testbed.storage.weights import weight_of, weights_of
from testbed.strings import offsets_of
from testbed.text.words import PARAGRAPH, SENTENCE


@kernel
def _place_words(
    cursors: np.ndarray,
    numbers: np.ndarray,
    starts: np.ndarray,
    tokens: np.ndarray,
    found: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for term in range(len(cursors)):
        cursor = structs_of(cursors)[term]
        for index in range(read_occurrences(cursor, cursor.low, cursor.high, longs_of(found), structs_of(scratch)[0])):
            occurrence = longs_of(found)[index]
            if starts[occurrence >> 32] >= 0:
                tokens[starts[occurrence >> 32] + (occurrence & POSITION_MASK)] = numbers[term] << BREAK_BITS


@kernel
def _place_breaks(sentences: Sentences, starts: np.ndarray, tokens: np.ndarray) -> None:
    fields = 0
    for document in range(len(starts)):
        at = starts[document]
        for sentence in range(sentences.first[document], sentences.first[document + 1]):
            opens_field = sentences.opens[sentence] & OPENS_FIELD != 0
            if at >= 0:
                if opens_field:
                    tokens[at] = ~sentences.fields[fields]
                tokens[at + opens_field] |= PARAGRAPH if sentences.opens[sentence] & OPENS_PARAGRAPH else SENTENCE
                at += sentences.slots[sentence]
            fields += opens_field


@kernel
def _place_terms(
    lists: tuple[np.ndarray, np.ndarray],
    live: np.ndarray,
    ends: np.ndarray,
    out: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
) -> None:
    """Append each posting to its document's vector. With no room in `out`, only count them."""
    (cursors, numbers), (tokens, weights), documents, codes = lists, out, ints_of(scratch[0]), ints_of(scratch[1])
    for term in range(len(cursors)):
        cursor = structs_of(cursors)[term]
        rewind(cursor)
        first, end = read_range(cursor, cursor.low, cursor.high, documents, codes)
        for at in range(first, end):
            if live[documents[at]] and len(tokens):
                tokens[ends[documents[at]]], weights[ends[documents[at]]] = numbers[term], weight_of(codes[at])
            ends[documents[at]] += live[documents[at]]


def _restore_vectors(buffer: VectorBuffer, shard: Shard, cursors: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    sizes, scratch = np.zeros(shard.size, np.int64), np.empty((2, shard.size + SLACK), np.int32)
    _place_terms((cursors, numbers), shard.live, sizes, (np.empty(0, np.int32), np.empty(0, np.float32)), scratch)
    tokens, weights = buffer.room_for(int(sizes.sum())), np.empty(sizes.sum(), np.float32)
    _place_terms((cursors, numbers), shard.live, offsets_of(sizes), (tokens, weights), scratch)
    buffer.weights.append(weights)
    buffer.lengths.append(weights_of(shard.lengths[shard.live]))
    buffer.field_numbers(shard.segments[0].partition.fields)
    return sizes[shard.live]


def _restore_tokens(buffer: DocumentBuffer, shard: Shard, cursors: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    [(partition, low, high)] = shard.segments
    sentences = partition.sentences(low, high)
    slots = np.diff(offsets_of(sentences.slots)[sentences.first])[shard.live]
    starts = np.full(shard.size, -1, np.int64)
    starts[shard.live] = offsets_of(slots)[:-1]
    tokens = buffer.room_for(int(slots.sum()))
    most = int(cursors["cf"].max(initial=0))
    found = np.empty(most + OCCURRENCE_SLACK, np.int64)
    _place_words(cursors, numbers, starts, tokens, found, Instance(PositionSpace).array)
    _place_breaks(sentences._replace(fields=buffer.field_numbers(partition.fields)[sentences.fields]), starts, tokens)
    return slots


def _restore(buffer: DocumentBuffer, segment: Segment) -> None:
    (partition, low, high), shard = segment, Shard([segment])
    live, (terms, cursors) = np.flatnonzero(shard.live), shard.lexicon(0)
    numbers = buffer.vocabulary.number(
        terms.text, terms.starts[:-1].astype(np.int32), terms.starts[1:].astype(np.int32)
    )
    if isinstance(buffer, VectorBuffer):
        slots = _restore_vectors(buffer, shard, cursors, numbers)
    else:
        slots = _restore_tokens(buffer, shard, cursors, numbers)
    records = read_records(partition.container, low, high)
    buffer.values.add(partition.values.rows_of(low, shard.live), list(partition.values), len(buffer.docnos))
    buffer.accept(shard.docnos.take(live).tolist(), slots, gather(records, live))


def merge(
    change: Transaction, records: Sequence[PartitionRecord], share: Sequence[tuple[int, int, int]], budget: int
) -> list[PartitionRecord]:
    """Write new partitions with the live documents of these (partition, low, high) segments."""
    if not share:
        return []
    buffer = DocumentBuffer(budget) if records[0].positions else VectorBuffer(budget, records[0].length is not None)
    written = []
    for number, low, high in share:
        partition = Partition(change.folder, records[number])
        partition.container.verify_all()
        # Half of the budget is left for what a document costs besides its words.
        values = np.bincount(partition.values.rows["document"], minlength=partition.record.stored)
        costs = offsets_of(2 * BYTES_A_SLOT * (partition.sizes.astype(np.int64) + 16) + BYTES_A_VALUE * values)
        while low < high:
            world().stop_if_another_failed()
            end = min(max(int(np.searchsorted(costs, costs[low] + buffer.budget - buffer.cost)), low + 1), high)
            _restore(buffer, Segment(partition, low, end))
            low = end
            if buffer.docnos and buffer.cost > 0.8 * buffer.budget:
                written.append(buffer.write(change.new_file(".h5"), None)[0])
    if buffer.docnos:
        written.append(buffer.write(change.new_file(".h5"), None)[0])
    if embedded := [Partition(change.folder, records[number]) for number, _, _ in share if records[number].vectors]:
        return [carry_vectors(change, Partition(change.folder, record), embedded) for record in written]
    return written
