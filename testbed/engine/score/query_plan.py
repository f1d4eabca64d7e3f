"""Running the scoring kernel on a batch.

A plain word is scored straight from its packed list. Any other term is first matched into arrays, for as much of the
shard at a time as memory allows.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.terms import Conjunction, MatchedTerms, Selections
from testbed.engine.ranking import Tops
from testbed.engine.score.conjunction import attach_conjunction
from testbed.engine.score.layout import attach_adjacencies, attach_arrays, attach_selection, copy_terms, lay_out
from testbed.engine.score.method import ScoringMethod
from testbed.engine.score.query_terms import QueryTerms
from testbed.engine.score.scorer import count_matches, score
from testbed.engine.score.state import SHARED_BYTES, OutOfRoomError, QueryTerm, Workspace
from testbed.machine.world import world
from testbed.models.calling import Rows, WeightError
from testbed.native.structs import Instance
from testbed.query.tree import is_one_word

_MOST_UNPACKED = 1 << 24  # At most this many occurrences are matched into arrays at one time.
_ARENA_BYTES = SHARED_BYTES + (48 << 20)
_NO_FLAGS, _NO_GUESSES = np.zeros(0, bool), np.zeros(0, np.int64)


class _Room(threading.local):
    def __init__(self) -> None:
        self.rows = Instance(Rows)
        self.struct = Instance(Workspace, rows=self.rows, is_dirty=True)
        self.workspace, self.arena = self.struct.array, np.empty(_ARENA_BYTES, np.uint8)


_room = _Room()


class Plan:
    """A batch's weighted terms, and the method that scores them."""

    def __init__(
        self, matched: MatchedTerms, query_terms: QueryTerms, statistics: np.ndarray, method: ScoringMethod
    ) -> None:
        self._matched, self._query_terms, self._statistics, self._method = matched, query_terms, statistics, method
        self._one_word = np.array(list(map(is_one_word, matched.nodes)), bool) if method.is_joint else _NO_FLAGS
        self.windows, self._guesses, self._is_laid_out = method.windows.array, _NO_GUESSES, False

    @cached_property
    def _arrays(self) -> tuple[list[int], int]:
        """These are the terms that need arrays, and the number of scopes in which those are made."""
        nodes = sorted(self._matched.others.intersection(self._query_terms.nodes.tolist()))
        return nodes, 1 + sum(map(self._matched.size_if_not_kept, nodes)) // _MOST_UNPACKED

    def _scopes(self, workspace: np.ndarray, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Yield runs of the windows start:stop, for each of which the terms that need arrays have them."""
        windows, (nodes, count) = self.windows, self._arrays
        for first, end in pairwise(min(max(len(windows) * part // count, start), stop) for part in range(count + 1)):
            if first < end:
                world().stop_if_another_failed()
                scope, arrays = DocRange(int(windows["low"][first]), int(windows["high"][end - 1])), []
                for node in nodes:
                    arrays.append(self._matched.arrays(node, scope))  # The kernel reads these by address.
                    attach_arrays(workspace, node, *arrays[-1])
                yield first, end

    def _lay_out(self, selections: Selections) -> None:
        room, matched = _room, self._matched
        workspace, lists = room.workspace, (self._statistics, matched.sources, matched.cursors)
        lay_out(workspace, room.arena, self._method.struct.array, *self._query_terms, self._one_word, *lists)
        if matched.adjacencies:
            attach_adjacencies(workspace, matched.sources, matched.adjacencies)
        for number, selection in selections.items():
            if isinstance(selection, Conjunction):
                attach_conjunction(workspace, number, *selection)
            else:
                attach_selection(workspace, number, selection)

    def _run(self, selections: Selections, visit: Callable[..., int], first: int, end: int, *more: Any) -> int | None:
        """Call the kernel `visit` for each scope of those windows, and add up its results.

        Return None if the arena was too small. It is then larger, and the work must start again.
        """
        workspace = _room.workspace
        try:
            if not self._is_laid_out:
                self._lay_out(selections)
            if self._matched.others:
                return sum(visit(workspace, *scope, *more) for scope in self._scopes(workspace, first, end))
            return visit(workspace, first, end, *more)
        except OutOfRoomError:
            _room.arena = np.empty(2 * len(_room.arena), np.uint8)
            return None
        except WeightError as error:
            node = self._matched.nodes[workspace["failed_node"][0]]
            raise self._method.bound.failure(error.args[0], _room.rows, f"the term {node}") from None

    def _run_to_the_end(self, selections: Selections, visit: Callable[..., int], end: int, *more: Any) -> int:
        self._is_laid_out = False
        while (result := self._run(selections, visit, 0, end, *more)) is None:
            pass
        return result

    def score_windows(
        self, tops: Tops, selections: Selections, first: int, end: int, rivals: int = 0, again: bool = False
    ) -> int:
        """Do what the kernel `score` does. The windows must be taken in order, with no other plan's in between."""
        if not (first or again):
            self._is_laid_out = False
            # A wrong guess is put right by a second look, which would be dear if arrays had to be made again.
            if not (self._matched.others and self._arrays[1] > 1):
                self._guesses = np.empty(len(self.windows) * len(tops.records), np.int64)
        if again and not len(self._guesses):
            return 0
        if (in_doubt := self._run(selections, score, first, end, tops.records, self._guesses, rivals, again)) is None:
            self._guesses = _NO_GUESSES
            in_doubt = self._run_to_the_end(selections, score, end, tops.records, _NO_GUESSES, rivals, False)
        self._is_laid_out = len(_room.arena) == _ARENA_BYTES
        if not self._is_laid_out:  # A new one takes no memory until another batch needs as much.
            _room.arena = np.empty_like(_room.arena)
        return in_doubt

    def score(self, tops: Tops, selections: Selections) -> None:
        """Give each top the best of this rank's documents."""
        if self.score_windows(tops, selections, 0, len(self.windows)):
            self.score_windows(tops, selections, 0, len(self.windows), again=True)

    def terms(self, document: int | None = None) -> np.ndarray:
        """Return the QueryTerms in the order of addition, with what the first query's gave a document of the shard."""
        if document is None:
            self._run_to_the_end({}, lambda *_: 0, 0)
        else:
            tops, only = Tops(len(self._query_terms.starts) - 1, 1), np.array([document], np.int32)
            self._run_to_the_end({0: only}, score, len(self.windows), tops.records, _NO_GUESSES, 0, False)
        terms = np.empty(_room.workspace["term_count"][0], QueryTerm.dtype)
        copy_terms(_room.workspace, terms)
        return terms

    @staticmethod
    def last_extras() -> tuple[int, float]:
        """Return the best passage of the document that `terms` last scored, or -1, and its `positions` hook's value."""
        return int(_room.workspace["best_passage"][0]), float(_room.workspace["last_bonus"][0])

    def count_matches(self) -> int:
        """Count the documents that the batch's one query would rank, if it selects none."""
        if self._method.all_count:
            return self._run_to_the_end({}, count_matches, len(self.windows))
        tops = Tops(1, self._matched.corpus.shard.size + 1)
        self.score(tops, {})
        return int(tops.records["count"][0])
