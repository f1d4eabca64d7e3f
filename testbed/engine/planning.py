"""Laying a batch out as tables for the scoring kernel.

A plain word is scored straight from its packed list. Any other list is first made into arrays, for as much of the
shard at a time as memory allows.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from testbed.engine.arrays import Postings
from testbed.engine.binding import BoundModel
from testbed.engine.frequencies import Frequencies
from testbed.engine.lists import Scope
from testbed.engine.matched import Matched
from testbed.engine.options import Proximity
from testbed.engine.proximity import Placed, in_company
from testbed.engine.query_weights import Members, in_adding_order
from testbed.engine.ranking import Tops
from testbed.engine.scoring import MEMBER, QUERY, Plan, score
from testbed.engine.weighing import CONTEXT, LIST, SCRATCH_BYTES, WINDOW
from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.native.memory import address_of
from testbed.query.tree import is_one_word
from testbed.storage.postings import ENTRY
from testbed.storage.shard import Shard

_FIRST_WINDOW = 1 << 11
_MOST_UNPACKED = 1 << 24  # occurrences, at one time


@cache
def _scratch() -> tuple[np.ndarray, int]:
    """One for the process: a kernel holds the GIL, and leaves nothing in it that is needed later."""
    space = np.empty(SCRATCH_BYTES + 64, np.uint8)
    return space, space.ctypes.data + 63 & -64


def _context(shard: Shard, bound: BoundModel) -> np.ndarray:
    weight = bound.loops["weight"]
    columns = [bound.columns[name] if name in weight.names else None for name in ("length", "distinct", "max_tf")]
    arrays = [bound.constants, *columns, bound.scales, bound.addends, shard.docno_ranks]
    addresses = [0 if array is None else array.ctypes.data for array in arrays]
    return np.array([weight.address, *addresses, bound.prunes, _scratch()[1], 0, 0, 0, 0], np.int64).view(CONTEXT)


@kernel
def _fill(members: Members, unweighted: int, statistics: np.ndarray, rows: np.ndarray, plan: Plan) -> None:
    """Lists from `unweighted` on add nothing to their query's total weight."""
    for node in range(len(plan.lists)):
        term = plan.lists[node]
        term.cf, term.df, term.max_tf = statistics[node, 0], statistics[node, 1], statistics[node, 2]
        term.row, term.count, term.uses = -1, 0, 0
    for query in plan.queries:
        query.first, query.end, query.selected, query.total = 0, 0, -1, 0.0
    for index in range(len(plan.members)):
        node, query = members.nodes[index], plan.queries[members.queries[index]]
        plan.members[index].list, plan.members[index].weight = node, members.weights[index]
        plan.lists[node].uses += 1
        plan.lists[node].row = rows[node] if node < unweighted else -1
        query.first, query.end = query.first if query.end else index, index + 1
        query.total += members.weights[index] * (node < unweighted)


@kernel
def _attach(lists: np.ndarray, number: int, documents: np.ndarray, frequencies: np.ndarray) -> None:
    term = lists[number]
    term.documents, term.frequencies, term.count = address_of(documents), address_of(frequencies), len(documents)


@lru_cache(maxsize=64)
def _windows(starts: tuple[int, ...], scope_low: int, scope_high: int) -> np.ndarray:
    """They start small, as everything is a candidate until there is a threshold."""
    rows = []
    for stretch, (low, high) in enumerate(pairwise(starts)):
        low, high = max(low, scope_low), min(high, scope_high)
        while low < high:
            parts = -(-(high - low) // min(max(3 * low, _FIRST_WINDOW), WINDOW))
            rows.append((stretch, low, low := low + -(-(high - low) // parts)))
    return np.array(rows, np.int64)


class Planner:
    def __init__(self, matched: Matched, members: Members, frequencies: Frequencies, proximity: Proximity | None):
        self._matched, self._frequencies, self._proximity = matched, frequencies, proximity
        matcher, nodes = matched.matcher, matched.nodes
        packed = matcher.rows if matcher.corpus.as_built and frequencies.are_counts else {}
        rows = [packed.get(node, -1) if type(node) is str else -1 for node in nodes]
        self._rows = np.array(rows, np.int64)
        self._unpacked = (
            [node for node in dict.fromkeys(members.nodes.tolist()) if rows[node] < 0] if -1 in rows else []
        )
        self.members = members
        self.sources = np.arange(len(nodes))  # for each list, the node whose statistics it has
        self._companies: list[list[int]] = []
        self._whole: dict[int, Postings] = {}
        if proximity:
            self._add_proximity_lists(proximity.weight)

    def _add_proximity_lists(self, weight: float) -> None:
        """Each word of a query gets a second list: its occurrences that are near another of them."""
        nodes, members = self._matched.nodes, self.members
        words = members.where(np.array([is_one_word(nodes[node]) for node in members.nodes.tolist()], bool))
        words = words.where(words.weights > 0)
        words = words.where(np.bincount(words.queries)[words.queries] > 1)
        self._companies = [part.tolist() for part in np.split(words.nodes, np.flatnonzero(np.diff(words.queries)) + 1)]
        added = Members(words.queries, len(nodes) + np.arange(len(words.nodes)), words.weights * weight)
        self.members = Members(*map(np.concatenate, zip(members, added, strict=True)))
        self.sources = np.concatenate([self.sources, words.nodes])

    def _scopes(self) -> Iterator[Scope]:
        matched, size = self._matched, self._matched.matcher.corpus.shard.size
        near = [node for nodes in self._companies for node in nodes]
        nodes = {node for node in self._unpacked if not matched.is_kept(node)}.union(near)
        sizes = {node: matched.matcher.most_occurrences(matched.nodes[node]) for node in nodes}
        # Each query has its own lists for proximity, of smaller rows and only some of the occurrences.
        count = (sum(sizes.values()) + sum(sizes[node] for node in near) // 4) // _MOST_UNPACKED + 1
        for low, high in pairwise(size * part // count for part in range(count + 1)):
            if low < high:
                yield Scope(low, high)

    def arrays(self, scope: Scope) -> dict[int, Postings]:
        """The lists that are not packed."""
        matched, frequencies = self._matched, self._frequencies
        placed: dict[int, Placed] = {}
        lists: dict[int, Postings] = {}
        if self._proximity:
            ruler = matched.matcher.corpus.layout.ruler(self._proximity.unit)
            for node in set().union(*self._companies):
                occurrences = matched.occurrences(node, scope)
                units = ruler.units(occurrences)
                weights = frequencies.weights(occurrences, units if self._proximity.unit == "sentence" else None)
                placed[node] = Placed(occurrences, weights, units)
            bounds = int(ruler.first_units[scope.low]), int(ruler.first_units[scope.high])
            for nodes in self._companies:
                words = [placed[node] for node in nodes]
                for word, chosen in zip(words, in_company(words, *bounds), strict=True):
                    lists[len(matched.nodes) + len(lists)] = frequencies.postings(
                        word.occurrences, word.weights, chosen
                    )
        for node in self._unpacked:
            if frequencies.are_counts:
                lists[node] = matched.postings(node, scope)
            elif node in placed:
                lists[node] = frequencies.postings(*placed[node][:2])
            elif matched.is_kept(node):  # small enough to weigh whole, once
                if node not in self._whole:
                    self._whole[node] = self._weighed(node, matched.matcher.everything)
                lists[node] = self._whole[node].between(scope.low, scope.high)
            else:
                lists[node] = self._weighed(node, scope)
        return lists

    def _weighed(self, node: int, scope: Scope) -> Postings:
        occurrences = self._matched.occurrences(node, scope)
        return self._frequencies.postings(occurrences, self._frequencies.weights(occurrences))

    def score(self, bound: BoundModel, statistics: np.ndarray, tops: Tops) -> int | None:
        """Fill the tops. Returns a node whose weight was not finite, if there is one."""
        matched, shard = self._matched, self._matched.matcher.corpus.shard
        statistics = statistics[self.sources] if self._companies else statistics
        entries = matched.matcher.entries
        plan = Plan(
            np.empty(len(tops.records), QUERY),
            np.empty(len(self.members.nodes), MEMBER),
            np.empty(len(statistics), LIST),
            entries if len(entries) else np.zeros((1, entries.shape[1]), ENTRY),
            tops.records,
        )
        _fill(in_adding_order(self.members, statistics), len(matched.nodes), statistics, self._rows, plan)
        for number, documents in matched.selections.items():
            plan.queries[number]["selection"], plan.queries[number]["selected"] = documents.ctypes.data, len(documents)
        context = _context(shard, bound)
        for scope in self._scopes():
            world().stop_if_another_failed()
            arrays = self.arrays(scope)  # kept alive while the kernel reads them
            for number, found in arrays.items():
                _attach(plan.lists, number, found.documents, found.frequencies)
            windows = _windows(tuple(shard.starts.tolist()), scope.low, scope.high)
            # A wrong guess is put right by a second look, which would be dear if the arrays had to be made again.
            guesses = np.empty((len(windows) * (scope == matched.matcher.everything), len(plan.queries)), np.int64)
            if failed := score(context, plan, windows, guesses):
                return int(self.sources[(failed - plan.lists.ctypes.data) // LIST.itemsize])
            del arrays
        return None
