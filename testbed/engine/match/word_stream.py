"""Matching very many terms in a block of documents, at a cost that follows the text and not the number of terms.

One pass over the words finds each word in a lead or a field, and each phrase of two. If the documents are in an index,
their words are first put back in their slots.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match import block_postings
from testbed.engine.match.block_postings import BlockPostings, invert_block
from testbed.engine.match.boundaries import BoundaryIndex, FieldSpans, unit_at
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.native.buffers import Ints, Longs, fetch_ahead, ints_of, longs_of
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


class _Tables(NamedTuple):
    """Words are numbered from 1."""

    zones: np.ndarray  # Each zone has a row with each word's node, or -1.
    filter: np.ndarray  # A bit is set for the hash of each phrase, which spares most pairs of words a search.
    pairs: np.ndarray  # This is a hash table. A row has a phrase's first word << 32 | its second, and its node.


@inline
def _hash_pair(first: int, second: int) -> int:
    return first * 2654435761 + second * 40503


@inline
def _find_pair(pairs: np.ndarray, first: int, second: int) -> Longs:
    """Return the phrase's row, or else the empty one where it belongs."""
    cells, place, mask = longs_of(pairs), _hash_pair(first, second), len(pairs) - 1
    while cells[2 * (place & mask)] != first << 32 | second and cells[2 * (place & mask)]:
        place += 1
    return cells + 2 * (place & mask)


@kernel
def _enter_pairs(phrases: np.ndarray, tables: _Tables) -> None:
    for at in range(len(phrases)):
        first, second = phrases[at, 0], phrases[at, 1]
        row, bit = _find_pair(tables.pairs, first, second), _hash_pair(first, second) & _HASHES - 1
        row[0], row[1] = first << 32 | second, phrases[at, 2]
        tables.filter[bit >> 6] |= 1 << (bit & 63)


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


def _restore_slots(corpus: Corpus, cursors: np.ndarray, words: np.ndarray, block: DocRange) -> np.ndarray:
    first_slots = corpus.layout.boundaries("paragraph").first_slots
    slots = np.zeros(first_slots[block.high] - first_slots[block.low], np.int32)
    room = np.empty(cursors["cf"].max() + OCCURRENCE_SLACK, np.int64), corpus.reader.space
    _fill_slots(cursors, words, (block.low, block.high, first_slots), room, slots)
    return slots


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
    pairs, starts, count = tables.pairs, 0, 0
    for position in range(size - 1):
        out[starts], bit = position, _hash_pair(words[position], words[position + 1]) & _HASHES - 1
        starts += longs_of(tables.filter)[bit >> 6] >> (bit & 63) & 1
    for start in range(starts):
        fetch_ahead(longs_of(pairs) + 2 * (_hash_pair(words[out[start]], words[out[start] + 1]) & len(pairs) - 1))
    for start in range(starts):
        row = _find_pair(pairs, words[out[start]], words[out[start] + 1])
        out[count], count = row[1], count + (row[0] != 0)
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
def _translate(slots: np.ndarray, word_of_term: np.ndarray, words: np.ndarray) -> None:
    """NumPy's `take` would first widen the slots, and takes three times as long."""
    for at in range(len(slots)):
        words[at] = ints_of(word_of_term)[slots[at]]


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
        phrases = np.array(pairs, np.int64).reshape(-1, 3)
        table = np.zeros((4 << len(pairs).bit_length(), 2), np.int64)
        self._tables = _Tables(zones, np.zeros(_HASHES >> 6, np.int64), table)
        _enter_pairs(phrases, self._tables)
        self._words, self._is_placed = strings_of_words(list(words)), np.array(zones[_IN_LEAD:].max(axis=0) >= 0)
        self._is_placed[phrases[:, :2]] = True

    @property
    def needs_index(self) -> bool:
        """Return whether some node can be matched only in postings."""
        return bool(self._others)

    def _match_places(self, corpus: Corpus, slots: np.ndarray, block: DocRange) -> BlockPostings:
        layout = corpus.layout
        zones = np.array([self._zone_of.get(name, _ALONE) for name in layout.field_names], np.int32)
        found, ends = np.empty(3 * len(slots) + 1, np.int32), np.empty(block.high - block.low, np.int64)
        structure = layout.boundaries("paragraph").struct.array, layout.field_spans.struct.array, zones
        _match_slots(self._tables, structure, block.low, slots, found, ends)
        return invert_block(found, ends, block.low, np.arange(len(self._nodes)))

    def _blocks_of_text(self, corpus: Corpus) -> Iterator[tuple[DocRange, list[BlockPostings]]]:
        for terms, blocks in corpus.uninverted:
            places, is_present = bisect(terms, self._words)
            word_of_term = np.zeros(terms.size + 1, np.int32)
            word_of_term[places[is_present]] = np.flatnonzero(is_present)
            nodes = self._tables.zones[_ALONE, word_of_term[:-1]].astype(np.int64)
            for block, slots, postings in blocks:
                lists = [postings._replace(nodes=nodes)]
                if self._is_placed.any():
                    _translate(slots, word_of_term, words := np.empty_like(slots))
                    lists.append(self._match_places(corpus, words, block))
                yield block, lists

    def _blocks_of_index(self, corpus: Corpus) -> Iterator[tuple[DocRange, list[BlockPostings]]]:
        shard, others, size = corpus.shard, [self._nodes[number] for number in self._others], block_postings.BLOCK
        matcher = Matcher(corpus, others)
        for listed, (start, end) in zip(corpus.term_lists, pairwise(shard.starts.tolist()), strict=True):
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
                    slots = _restore_slots(corpus, placed, words[is_placed], block)
                    lists.append(self._match_places(corpus, slots, block))
                postings, offsets = corpus.reader.each_list(alone, int(alone["df"].sum()), block)
                yield block, [*lists, BlockPostings(nodes[nodes >= 0].astype(np.int64), offsets, *postings)]

    def blocks(self, corpus: Corpus) -> Iterator[tuple[DocRange, list[BlockPostings]]]:
        """Yield blocks of documents, each with lists in which no node has postings twice."""
        return self._blocks_of_text(corpus) if corpus.uninverted else self._blocks_of_index(corpus)
