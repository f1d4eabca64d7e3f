"""Laying a batch out for the scoring kernel, and running that.

A plain word is scored straight from its packed list. Any other term is first matched into arrays, for as much of the
shard at a time as memory allows.
"""

import os
import threading
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.corpus import Corpus
from testbed.engine.match.adjacency import Matches
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.terms import MatchedTerms
from testbed.engine.options import Scoring
from testbed.engine.ranking import Tops
from testbed.engine.score.frequencies import Frequencies
from testbed.engine.score.query_terms import QueryTerms, in_adding_order
from testbed.engine.score.scorer import count_matches, score
from testbed.engine.score.state import SHARED_BYTES, Method, OutOfRoomError, QueryPlan, QueryTerm, TermList, Workspace
from testbed.engine.score.windows import CELLS, LARGEST_WINDOW, Windows
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.models.calling import Rows, WeightError
from testbed.native.buffers import Ints, Longs, bytes_of, doubles_of, floats_of, ints_of, longs_of
from testbed.native.jit import inline, kernel
from testbed.native.structs import Instance, structs_of
from testbed.query.tree import is_one_word

T = TypeVar("T")

MOST_TERMS = 1 << 15  # A batch has no more query terms than this, unless it is one query.
_MOST_SCREENED = 256  # A query with more terms has too few bits for each, so every posting is scored.
_MOST_UNPACKED = 1 << 24  # At most this many occurrences are matched into arrays at one time.
_NO_OCCURRENCES = np.zeros(0, np.int64)


class _Room(threading.local):
    def __init__(self) -> None:
        self.rows = Instance(Rows)
        self.workspace = Instance(Workspace, rows=self.rows, is_dirty=True)
        self.tables = np.empty(0, np.uint8)
        self.arena = np.empty(SHARED_BYTES + (16 << 20), np.uint8)


_room = _Room()


def window_size() -> int:
    """Tests set TESTBED_WINDOW, so that a small collection has many windows. It changes no run."""
    return int(os.environ.get("TESTBED_WINDOW", LARGEST_WINDOW))


class ScoringMethod:
    """A Method, for Python: all that the scorer needs but the queries. All ranks make it together."""

    def __init__(self, corpus: Corpus, bound: BoundModel, scoring: Scoring, size: int) -> None:
        means = scoring.statistics.field_means if scoring.statistics else None
        frequencies = Frequencies(corpus, bound, scoring.position, scoring.field_weights, means)
        self.bound, self.proximity, self.all_count = bound, scoring.proximity, frequencies.all_count
        with world().local_section():
            self.windows = corpus.prepared(("windows", size), lambda: Windows(corpus.shard, size))
            self.struct = Instance(
                Method,
                weight=bound.parts["weight"],
                bound=bound.parts[bound.screening_part],
                is_monotone=bound.is_monotone and "field_frequency" not in bound.parts,
                is_bounded=bound.is_bounded and (bound.scales is None or bound.scales.min(initial=0) >= 0),
                is_positional=not scoring.counts_only,
                rule=frequencies.struct,
                classes=self.windows.classes,
                finishing=self._finishing(corpus, size),
                docno_ranks=corpus.shard.docno_ranks,
            )
            if scoring.proximity:
                self.struct.update(units=corpus.layout.boundaries(scoring.proximity.unit).struct)

    def _finishing(self, corpus: Corpus, size: int) -> Instance:
        scales, addends = self.bound.scales, self.bound.addends  # The result keeps them alive, so their id is theirs.
        return corpus.prepared(("finishing", size, id(scales)), lambda: self.windows.finishing(scales, addends))


@inline
def _point_at(term: TermList, documents: Ints, frequencies: Ints, size: int, occurrences: Longs, count: int) -> None:
    term.documents, term.frequencies, term.size = documents, frequencies, size
    term.occurrences, term.occurrence_count, largest = occurrences, count, 0
    for at in range(size):
        largest = max(largest, frequencies[at])
    term.max_tf, term.has_bounds = largest, False


@kernel
def _open_lists(lists: np.ndarray, statistics: np.ndarray, sources: np.ndarray, cursors: np.ndarray) -> None:
    segments = cursors.shape[1]
    for number in range(len(lists)):
        term, row = structs_of(lists)[number], sources[number]
        term.statistics, term.cursors = doubles_of(statistics) + 3 * number, structs_of(cursors) + row * segments
        term.is_packed, term.uses, term.size, term.max_tf, term.has_bounds = row >= 0, 0, 0, 0, False
        for segment in range(segments if term.is_packed else 0):
            term.max_tf = max(term.max_tf, term.cursors[segment].max_tf)


@kernel
def _attach_adjacencies(lists: np.ndarray, sources: np.ndarray, found: Matches) -> None:
    documents, frequencies, occurrences = (
        ints_of(found.documents),
        ints_of(found.frequencies),
        longs_of(found.occurrences),
    )
    for number in range(len(lists)):
        if sources[number] < -1:
            term, offsets = structs_of(lists)[number], longs_of(found.offsets) + 2 * (-2 - sources[number])
            first, start, size, count = offsets[0], offsets[1], offsets[2] - offsets[0], offsets[3] - offsets[1]
            _point_at(term, documents + first, frequencies + first, size, occurrences + start, count)


@kernel
def _open_queries(
    given: QueryTerms,
    words: np.ndarray,
    method: np.ndarray,
    plan: tuple[np.ndarray, np.ndarray, np.ndarray],
    tables: tuple[np.ndarray, np.ndarray],
) -> None:
    """`words` has, for each proximity term, the index of its word among the given terms, and -1 for any other."""
    lists, members, queries = structs_of(plan[0]), structs_of(plan[1]), structs_of(plan[2])
    for number in range(len(plan[2])):
        query = queries[number]
        query.size, query.total, query.selected, query.has_proximity, query.scaled_for = 0, 0, -1, False, np.nan
    for index in range(len(given.nodes)):
        member, query = members[index], queries[given.queries[index]]
        member.list, member.weight, member.near_weight = lists + given.nodes[index], given.weights[index], 0
        member.table, member.word, member.is_word, member.last_tf = bytes_of(tables[0]) + index * CELLS, -1, False, 0
        member.list[0].bounds = floats_of(tables[1]) + given.nodes[index] * CELLS
        query.terms, query.size = members + (index - query.size), query.size + 1
        if len(words) and words[index] >= 0:
            member.word, query.has_proximity = words[index] - (index + 1 - query.size), True
        else:
            member.list[0].uses += 1
            query.total += given.weights[index]
    for index in range(len(words)):
        if words[index] >= 0:
            members[words[index]].near_weight, members[words[index]].is_word = given.weights[index], True
    for number in range(len(plan[2])):
        query = queries[number]
        query.reads_whole_lists = False
        query.screens = structs_of(method)[0].is_bounded and query.size <= _MOST_SCREENED and query.total >= 0


@kernel
def _attach(lists: np.ndarray, number: int, documents: np.ndarray, counts: np.ndarray, occurrences: np.ndarray) -> None:
    term = structs_of(lists)[number]
    _point_at(term, ints_of(documents), ints_of(counts), len(documents), longs_of(occurrences), len(occurrences))


@kernel
def _select(queries: np.ndarray, number: int, documents: np.ndarray) -> None:
    query = structs_of(queries)[number]
    query.selection, query.selected = ints_of(documents), len(documents)


class Plan:
    """A batch's weighted terms, in the order in which they are added."""

    def __init__(
        self, matched: MatchedTerms, members: QueryTerms, statistics: np.ndarray, method: ScoringMethod
    ) -> None:
        self._matched, self._statistics, self._method = matched, statistics, method
        self.words = _NO_OCCURRENCES
        if method.proximity:
            self.members, self.words = _with_proximity(matched, members, statistics, method.proximity.weight)
        else:
            self.members = members.where(in_adding_order(members, statistics))
        self._arrays = matched.others and sorted(matched.others.intersection(members.nodes.tolist()))

    def _scopes(self) -> Iterator[np.ndarray]:
        """Yield runs of windows, whose arrays are of bounded size."""
        matched, windows = self._matched, self._method.windows.array
        count = 1 + sum(map(matched.size_if_not_kept, self._arrays or ())) // _MOST_UNPACKED
        for low, high in pairwise(len(windows) * part // count for part in range(count + 1)):
            if low < high:
                yield windows[low:high]

    def _lay_out(self, queries: int, selections: dict[int, np.ndarray]) -> tuple[Any, Any]:
        count, nodes = len(self.members.nodes), len(self._statistics)
        plan = np.empty(nodes, TermList.dtype), np.empty(count, QueryTerm.dtype), np.empty(queries, QueryPlan.dtype)
        screened = queries > 1 or count <= _MOST_SCREENED
        sizes = count * CELLS * screened, 4 * nodes * CELLS * screened
        if len(_room.tables) < sum(sizes):  # Fresh memory would cost more than filling it does.
            _room.tables = np.empty(sum(sizes), np.uint8)
        tables = _room.tables[: sizes[0]], _room.tables[sizes[0] : sum(sizes)].view(np.float32)
        _open_lists(plan[0], self._statistics, self._matched.sources, self._matched.matcher.cursors)
        if len(self._matched.adjacencies.counts):
            _attach_adjacencies(plan[0], self._matched.sources, self._matched.adjacencies)
        _open_queries(self.members, self.words, self._method.struct.array, plan, tables)
        for number, documents in selections.items():
            _select(plan[2], number, documents)
        return plan, tables

    def _run(
        self, queries: int, selections: dict[int, np.ndarray], visit: Callable[..., T]
    ) -> tuple[list[T], np.ndarray]:
        """Call `visit` with the kernels' arguments for each scope. Return its results, and the query terms."""
        room, results = _room, []
        (lists, members, plans), _tables = self._lay_out(queries, selections)
        for windows in self._scopes():
            world().stop_if_another_failed()
            arrays = []  # The kernel reads these by address.
            for node in self._arrays or ():
                arrays.append(self._matched.arrays(node, DocRange(int(windows["low"][0]), int(windows["high"][-1]))))
                _attach(lists, node, *arrays[-1])
            if arrays:
                plans["scaled_for"] = np.nan
            try:
                results.append(
                    visit(room.workspace.array, room.arena, self._method.struct.array, windows, lists, plans)
                )
            except WeightError as error:
                raise self._failure(error.args[0], lists) from None
        return results, members

    def _run_with_room(self, queries: int, selections: dict[int, np.ndarray], start: Callable[[], Any]) -> Any:
        while True:
            try:
                return self._run(queries, selections, start())
            except OutOfRoomError:
                _room.arena = np.empty(2 * len(_room.arena), np.uint8)

    def _failure(self, part: str, lists: np.ndarray) -> UserError:
        address = int(_room.workspace.array["failed_list"][0, 0])
        node = self._matched.nodes[(address - lists.ctypes.data) // TermList.dtype.itemsize]
        return self._method.bound.failure(part, _room.rows, f"the term {node}")

    def score(self, tops: Tops, selections: dict[int, np.ndarray]) -> np.ndarray:
        """Fill the tops, and return the query terms as the kernel left them."""

        def visit(*arguments: Any) -> None:
            # A wrong guess is put right by a second look, which would be dear if the arrays had to be made again.
            windows = len(arguments[3]) * (len(arguments[3]) == len(self._method.windows.array))
            score(*arguments, tops.records, np.empty((windows, len(tops.records)), np.int64))

        def start() -> Any:
            tops.clear()
            return visit

        return self._run_with_room(len(tops.records), selections, start)[1]

    def count_matches(self) -> int:
        """Count the live documents that the batch's one query would rank, if it selects none."""
        if self._method.all_count:
            return sum(self._run_with_room(1, {}, lambda: count_matches)[0])
        tops = Tops(1, self._matched.matcher.corpus.shard.size + 1)
        self.score(tops, {})
        return int(tops.records["count"][0])


def _with_proximity(
    matched: MatchedTerms, members: QueryTerms, statistics: np.ndarray, weight: float
) -> tuple[QueryTerms, np.ndarray]:
    """Give each word of a query a second term. Return all the terms in order, and each second term's word."""
    is_word = np.array([is_one_word(matched.nodes[node]) for node in members.nodes.tolist()], bool)
    words = np.flatnonzero(is_word & (members.weights > 0))
    words = words[np.bincount(members.queries[words])[members.queries[words]] > 1]
    added = QueryTerms(members.queries[words], members.nodes[words], members.weights[words] * weight)
    both = QueryTerms(*map(np.concatenate, zip(members, added, strict=True)))
    order = in_adding_order(both, statistics)
    return both.where(order), np.append(np.full(len(members.nodes), -1), np.argsort(order)[words])[order]
