"""Matching very many terms in a block of documents, at a cost that follows the text and not the number of terms.

The words are put back in their slots. One pass then finds each word in a lead or a field, and each phrase of two.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import BoundaryIndex, FieldSpans, unit_at
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.native.buffers import Ints, fetch_ahead, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import structs_of
from testbed.query.tree import InField, InLead, Node, Phrase
from testbed.storage.positions import OCCURRENCE_SLACK, POSITION_MASK, read_occurrences
from testbed.storage.postings import rewind
from testbed.storage.strings import bisect
from testbed.strings import offsets_of, strings_of_words

_ALONE, _IN_LEAD = range(2)  # These are the first zones. Each field that a term names is another.
_LOOK_AHEAD = 16
_HASHES = 1 << 22


class BlockPostings(NamedTuple):
    """Node nodes[i] has the postings offsets[i]:offsets[i + 1]."""

    nodes: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    frequencies: np.ndarray


class _Tables(NamedTuple):
    """Words are numbered from 1. Phrases are in the order of their hashes, and 16 hashes make a bucket."""

    zones: np.ndarray  # Each zone has a row with each word's node, or -1.
    filter: np.ndarray  # A bit is set for the hash of each phrase, which spares most pairs of words a search.
    buckets: np.ndarray  # Bucket i has the phrases buckets[i]:buckets[i + 1].
    pairs: np.ndarray  # Each is its first word << 32 | its second.
    pair_nodes: np.ndarray


@inline
def _hash_pair(first: int, second: int) -> int:
    return first * 2654435761 + second * 40503 & _HASHES - 1


@kernel
def _hash_pairs(firsts: np.ndarray, seconds: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = _hash_pair(firsts[at], seconds[at])


@kernel
def _fill_slots(
    cursors: np.ndarray,
    words: np.ndarray,
    block: tuple[int, int, np.ndarray],
    room: tuple[np.ndarray, np.ndarray],
    slots: np.ndarray,
) -> None:
    (low, high, first_slots), found = block, longs_of(room[0])
    out, first = ints_of(slots) + -first_slots[low], longs_of(first_slots)
    for index in range(len(words)):
        cursor = structs_of(cursors)[index]
        rewind(cursor)
        count = read_occurrences(cursor, low, high, found, structs_of(room[1])[0])
        for at in range(count):
            found[at] = first[found[at] >> 32] + (found[at] & POSITION_MASK)
        for at in range(count):
            fetch_ahead(out + found[min(at + _LOOK_AHEAD, count - 1)])
            out[found[at]] = words[index]


@inline
def _match_lead(paragraphs: BoundaryIndex, document: int, text: tuple[Ints, int], nodes: Ints, out: Ints) -> int:
    (words, size), marks, position, count = text, paragraphs.marks + paragraphs.first_marks[document], 0, 0
    while position < size and unit_at(marks[position >> 5], position) == 0:
        out[count] = nodes[words[position]]
        position, count = position + 1, count + (out[count] >= 0)
    return count


@inline
def _match_fields(spans: FieldSpans, document: int, words: Ints, zones: tuple[Ints, np.ndarray], out: Ints) -> int:
    (zone_of_field, table), start, count = zones, 0, 0
    for span in range(spans.first[document], spans.first[document + 1]):
        zone = zone_of_field[spans.fields[span]]
        for position in range(start, spans.ends[span] if zone else 0):
            out[count] = table[zone, words[position]]
            count += out[count] >= 0
        start = spans.ends[span]
    return count


@inline
def _match_pairs(tables: _Tables, words: Ints, size: int, out: Ints) -> int:
    """A field opens with an empty slot, so no phrase runs on from the field before."""
    buckets, pairs, starts, count = ints_of(tables.buckets), longs_of(tables.pairs), 0, 0
    for position in range(size - 1):
        out[starts], bit = position, _hash_pair(words[position], words[position + 1])
        starts += longs_of(tables.filter)[bit >> 6] >> (bit & 63) & 1
    for start in range(starts):
        first, second = words[out[start]], words[out[start] + 1]
        bucket = _hash_pair(first, second) >> 4
        for at in range(buckets[bucket], buckets[bucket + 1]):
            if pairs[at] == first << 32 | second:
                out[count], count = ints_of(tables.pair_nodes)[at], count + 1
                break
    return count


@kernel
def _match_slots(
    tables: _Tables,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray],
    low: int,
    slots: np.ndarray,
    found: np.ndarray,
    ends: np.ndarray,
) -> None:
    """List the node of each match, document by document, and where each document's end."""
    paragraphs, spans, zone_of_field = structs_of(layout[0])[0], structs_of(layout[1])[0], ints_of(layout[2])
    first, out, count = paragraphs.first_slots, ints_of(found), 0
    for document in range(low, low + len(ends)):
        words, size = ints_of(slots) + (first[document] - first[low]), first[document + 1] - first[document]
        count += _match_lead(paragraphs, document, (words, size), ints_of(tables.zones[_IN_LEAD]), out + count)
        count += _match_fields(spans, document, words, (zone_of_field, tables.zones), out + count)
        count += _match_pairs(tables, words, size, out + count)
        ends[document - low] = count


@kernel
def _invert(found: np.ndarray, ends: np.ndarray, low: int, work: np.ndarray, out: BlockPostings) -> None:
    """Count each node's documents, and then write its postings. `work` has two rows of zeros, a cell for each node."""
    last, cursor = ints_of(work[0]), ints_of(work[1])
    for own in range(len(ends)):
        for at in range(ends[own - 1] if own else 0, ends[own]):
            cursor[found[at]] += last[found[at]] != own + 1
            last[found[at]] = own + 1
    out.offsets[0] = 0
    for node in range(work.shape[1]):
        out.offsets[node + 1] = out.offsets[node] + cursor[node]
        last[node], cursor[node] = 0, out.offsets[node] - 1
    for own in range(len(ends)):
        for at in range(ends[own - 1] if own else 0, ends[own]):
            node = found[at]
            cursor[node] += last[node] != own + 1
            last[node], out.documents[cursor[node]] = own + 1, low + own
            out.frequencies[cursor[node]] += 1


class WordStream:
    """It matches the same distinct nodes in any corpus that has positions and is searched as it was built."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes, self._zone_of, self._others = nodes, dict[str, int](), list[int]()
        words, cells, pairs = {"": 0}, list[tuple[int, ...]](), list[tuple[int, ...]]()
        for number, node in enumerate(nodes):
            parts = (node,) if isinstance(node, str) else node.parts
            is_plain = isinstance(node, str | InLead | InField) or (isinstance(node, Phrase) and len(parts) == 2)
            if not (is_plain and all(isinstance(part, str) for part in parts)):
                self._others.append(number)
                continue
            numbers = [words.setdefault(str(part), len(words)) for part in parts]
            if isinstance(node, Phrase):
                pairs.append((*numbers, number))
            elif isinstance(node, InField):
                cells.append((self._zone_of.setdefault(node.field, len(self._zone_of) + 2), *numbers, number))
            else:
                cells.append((_IN_LEAD if isinstance(node, InLead) else _ALONE, *numbers, number))
        zones = np.full((len(self._zone_of) + 2, len(words)), -1, np.int32)
        rows, columns, of_cells = np.array(cells, np.int32).reshape(-1, 3).T
        zones[rows, columns] = of_cells
        firsts, seconds, numbered = np.array(pairs, np.int64).reshape(-1, 3).T.copy()
        _hash_pairs(firsts, seconds, hashes := np.empty_like(firsts))
        order, bits = np.argsort(hashes), np.packbits(np.bincount(hashes, minlength=_HASHES) > 0, bitorder="little")
        buckets = offsets_of(np.bincount(hashes >> 4, minlength=_HASHES >> 4)).astype(np.int32)
        phrases = (firsts << 32 | seconds)[order], numbered[order].astype(np.int32)
        self._tables = _Tables(zones, bits.view(np.int64), buckets, *phrases)
        self._words, self._is_placed = strings_of_words(list(words)), np.array(zones[_IN_LEAD:].max(axis=0) >= 0)
        self._is_placed[firsts] = self._is_placed[seconds] = True

    def _match_places(self, corpus: Corpus, cursors: np.ndarray, words: np.ndarray, block: DocRange) -> BlockPostings:
        layout, (low, high, _), count = corpus.layout, block, len(self._nodes)
        paragraphs = layout.boundaries("paragraph")
        slots = np.zeros(paragraphs.first_slots[high] - paragraphs.first_slots[low], np.int32)
        room = np.empty(cursors["cf"].max() + OCCURRENCE_SLACK, np.int64), corpus.reader.space
        _fill_slots(cursors, words, (low, high, paragraphs.first_slots), room, slots)
        zones = np.array([self._zone_of.get(name, _ALONE) for name in layout.field_names], np.int32)
        found, ends = np.empty(3 * len(slots) + 1, np.int32), np.empty(high - low, np.int64)
        structure = paragraphs.struct.array, layout.field_spans.struct.array, zones
        _match_slots(self._tables, structure, low, slots, found, ends)
        documents, frequencies = np.zeros((2, ends[-1]), np.int32)
        lists = BlockPostings(np.arange(count), np.empty(count + 1, np.int64), documents, frequencies)
        _invert(found, ends, low, np.zeros((2, count), np.int32), lists)
        return lists._replace(documents=documents[: lists.offsets[-1]], frequencies=frequencies[: lists.offsets[-1]])

    def blocks(self, corpus: Corpus, size: int) -> Iterator[tuple[DocRange, list[BlockPostings]]]:
        """Yield blocks of at most so many documents, each with lists in which no node has postings twice."""
        shard, others = corpus.shard, [self._nodes[number] for number in self._others]
        matcher = Matcher(corpus, others)
        for listed, start, end in zip(
            corpus.term_lists, shard.starts.tolist(), shard.starts[1:].tolist(), strict=False
        ):
            places, is_present = bisect(listed.terms, self._words)
            words = np.flatnonzero(is_present)
            cursors, nodes = listed.cursors[places[words]], self._tables.zones[_ALONE, words]
            alone, is_placed = shard.verify_lists(cursors[nodes >= 0]), self._is_placed[words]
            placed = shard.verify_lists(cursors[is_placed], positions=True)
            for low in range(start, end, size):
                block, lists = DocRange(low, min(low + size, end)), []
                if others:
                    found = [matcher.postings(node, block) for node in others]
                    offsets = offsets_of(np.array([len(one.documents) for one in found]))
                    lists.append(
                        BlockPostings(np.array(self._others), offsets, *map(np.concatenate, zip(*found, strict=True)))
                    )
                if len(placed):
                    lists.append(self._match_places(corpus, placed, words[is_placed], block))
                postings, offsets = corpus.reader.each_list(alone, int(alone["df"].sum()), block)
                yield block, [*lists, BlockPostings(nodes[nodes >= 0].astype(np.int64), offsets, *postings)]
