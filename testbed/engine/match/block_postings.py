"""The terms of a block of documents are inverted into plain arrays, which are used once and never encoded."""

from typing import NamedTuple

import numpy as np

from testbed.engine.match.list_reader import DocRange
from testbed.native.buffers import fetch_ahead, ints_of, longs_of
from testbed.native.jit import kernel
from testbed.strings import Strings

BLOCK = 8192
_LOOK_AHEAD = 24


class BlockPostings(NamedTuple):
    """Node nodes[i] has the postings offsets[i]:offsets[i + 1]. A list whose node is -1 is not wanted."""

    nodes: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    frequencies: np.ndarray


class TextBlock(NamedTuple):
    """These documents are in no index. Their `slots` and `postings` number the terms of their segment."""

    documents: DocRange
    slots: np.ndarray
    postings: BlockPostings


class SegmentText(NamedTuple):
    terms: Strings
    blocks: list[TextBlock]


class _ByDocument(NamedTuple):
    """Each document's distinct nodes and their counts follow on from place 1, so that place 0 can stand for none."""

    nodes: np.ndarray
    counts: np.ndarray
    ends: np.ndarray


@kernel
def _count_in_documents(found: np.ndarray, ends: np.ndarray, latest: np.ndarray, out: _ByDocument) -> None:
    """`latest` is zero, and keeps the place at which each node was last listed."""
    given, place_of, nodes, counts, free = ints_of(found), ints_of(latest), ints_of(out.nodes), ints_of(out.counts), 1
    for own in range(len(ends)):
        first = free
        for at in range(ends[own - 1] if own else 0, ends[own]):
            node, counts[free] = given[at], 0
            place = place_of[node] if place_of[node] >= first else free
            nodes[free], place_of[node], free = node, place, free + (place == free)
            counts[place] += 1
        out.ends[own] = free


@kernel
def _transpose(by_document: _ByDocument, low: int, cursors: np.ndarray, out: BlockPostings) -> None:
    """`cursors` is zero, and has a cell for each node."""
    nodes, counts, ends = ints_of(by_document.nodes), ints_of(by_document.counts), by_document.ends
    cursor = ints_of(cursors)
    offsets, documents, frequencies = longs_of(out.offsets), ints_of(out.documents), ints_of(out.frequencies)
    for at in range(1, ends[-1]):
        cursor[nodes[at]] += 1
    offsets[0] = 0
    for node in range(len(cursors)):
        cursor[node], offsets[node + 1] = offsets[node], offsets[node] + cursor[node]
    for own in range(len(ends)):
        for at in range(ends[own - 1] if own else 1, ends[own]):
            ahead, place = cursor[nodes[min(at + _LOOK_AHEAD, ends[-1] - 1)]], cursor[nodes[at]]
            fetch_ahead(documents + ahead)
            fetch_ahead(frequencies + ahead)
            documents[place], frequencies[place], cursor[nodes[at]] = low + own, counts[at], place + 1


def invert_block(found: np.ndarray, ends: np.ndarray, low: int, nodes: np.ndarray) -> BlockPostings:
    """Document low + i has the matches up to ends[i]. A match is an index into `nodes`; len(nodes) means no match."""
    (listed, counts), cells = np.empty((2, ends[-1] + 2), np.int32), len(nodes) + 1
    by_document = _ByDocument(listed, counts, np.empty_like(ends))
    _count_in_documents(found, ends, np.zeros(cells, np.int32), by_document)
    offsets, (documents, frequencies) = np.empty(cells + 1, np.int64), np.empty((2, by_document.ends[-1]), np.int32)
    _transpose(by_document, low, np.zeros(cells, np.int32), BlockPostings(nodes, offsets, documents, frequencies))
    return BlockPostings(nodes, offsets[:-1], documents[: offsets[-2]], frequencies[: offsets[-2]])


def split_text(terms: Strings, slots: np.ndarray, first_slots: np.ndarray, documents: DocRange) -> SegmentText:
    """Divide a segment's slots into blocks. `first_slots` has the start of each document of the shard."""
    blocks, nodes = [], np.arange(terms.size)
    for low in range(documents.low, documents.high, BLOCK):
        high = min(low + BLOCK, documents.high)
        ends = first_slots[low + 1 : high + 1] - first_slots[low]
        own, slots = slots[: ends[-1]], slots[ends[-1] :]
        blocks.append(TextBlock(DocRange(low, high), own, invert_block(own, ends, low, nodes)))
    return SegmentText(terms, blocks)
