"""Every collective is made of messages between two ranks, so each message is counted, and each takes log(ranks) steps.

Reductions follow a butterfly: in step i, a rank trades with the one whose place differs from its own in bit i. If the
ranks are no power of two, the first few form pairs, and the even rank of a pair stands in for the odd one.
A broadcast and a gather follow a binomial tree.
"""

import pickle
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from testbed.errors import RankCrashError, UserError
from testbed.machine.collectives import Merge, StoppedError, World

T = TypeVar("T")
_SMALL_ARRAY = 1 << 15  # For up to this many bytes, halving the steps is worth more than halving the data.
_SMALL_PARCEL = 1 << 12  # A parcel of up to this many bytes is not worth a message of its own.


class SharedWorld(World, ABC):
    """This is a job of several ranks. A subclass carries the messages."""

    _is_local = False

    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        steps = size.bit_length() - 1
        self._pairs = pairs = size - (1 << steps)
        self._mate = rank ^ 1 if rank < 2 * pairs else None
        places = [self._place_of(rank) ^ 1 << step for step in range(steps)]
        self._partners = [place + min(place, pairs) for place in places]
        span = rank & -rank or size
        self._parent = rank - span
        self._children = [rank + (1 << step) for step in range(steps + 1) if 1 << step < min(span, size - rank)]

    def _place_of(self, rank: int) -> int:
        return max(rank // 2, rank - self._pairs)

    @abstractmethod
    def _trade_bytes(self, partner: int, outgoing: bytes | None, receives: bool) -> Any:
        """Send the bytes, if there are any. Return those of the partner, if this rank `receives`."""

    @abstractmethod
    def _any_failed(self, has_failed: bool) -> bool:
        """End a local section. If this rank has failed, the others' `stop_if_another_failed` learns of it."""

    @abstractmethod
    def send_request(self, dealer: int, wants: bool) -> None:
        """Tell the dealer of a `Crew` whether this rank wants another item."""

    @abstractmethod
    def wait_for_request(self, members: set[int]) -> int:
        """Return a member whose request has come."""

    @abstractmethod
    def read_request(self, member: int) -> bool: ...

    def _pickle(self, value: Any) -> bytes:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def _count_sent(self, size: int) -> None:
        self.bytes_sent += size
        self.messages_sent += 1

    def _count_received(self, size: int) -> None:
        self.bytes_received += size
        self.messages_received += 1

    def send_value(self, partner: int, value: Any) -> None:
        self._trade_bytes(partner, self._pickle(value), False)

    def receive_value(self, partner: int) -> Any:
        return pickle.loads(self._trade_bytes(partner, None, True))

    def _trade_value(self, partner: int, value: T) -> T:
        return pickle.loads(self._trade_bytes(partner, self._pickle(value), True))

    def end_others(self) -> bool:
        """End the other ranks if this one can, and return whether it has. It may then raise what it likes."""
        return False

    def sum(self, counts: np.ndarray) -> np.ndarray:
        return self._combine(counts.astype(np.int64, "C", casting="safe"), np.add)

    def maximum(self, values: np.ndarray) -> np.ndarray:
        return self._combine(values.copy(), np.maximum)

    def _combine(self, values: np.ndarray, operation: np.ufunc) -> np.ndarray:
        cells, halves = values.reshape(-1), values.nbytes > _SMALL_ARRAY
        self.merge_rows(cells, lambda incoming, kept: operation(incoming, kept, out=kept), halves)
        return values

    def merge_rows(self, rows: np.ndarray, merge: Merge, halves: bool = True) -> None:
        """This is Rabenseifner's all-reduce, in which a rank sends its rows less than twice, however many ranks.

        In each step a rank gives half of its rows to its partner and merges the partner's other half. Then the steps
        run backwards to spread the answers. Near ranks, which often share a host, swap the most.
        """
        mate, nothing = self._mate, rows[:0]

        def swap_and_merge(partner: int, given: np.ndarray, kept: np.ndarray) -> None:
            self.swap(partner, given, incoming := np.empty_like(kept))
            merge(incoming, kept)

        if mate is not None and mate < self.rank:
            self.swap(mate, rows, nothing)
            self.swap(mate, nothing, rows)
            return
        if mate is not None:
            swap_and_merge(mate, nothing, rows)
        kept, given, way_back = rows, rows, []
        for partner in self._partners:
            if halves:
                low, high = kept[: len(kept) // 2], kept[len(kept) // 2 :]
                kept, given = (low, high) if self.rank < partner else (high, low)
                way_back.append((partner, kept, given))
            swap_and_merge(partner, given, kept)
        for step in reversed(way_back):
            self.swap(*step)
        if mate is not None:
            self.swap(mate, rows, nothing)

    def reduce(self, value: T, combine: Callable[[T, T], T]) -> T:
        mate = self._mate
        if mate is not None and mate < self.rank:
            self.send_value(mate, value)
            return self.receive_value(mate)
        if mate is not None:
            value = combine(value, self.receive_value(mate))
        for partner in self._partners:
            theirs = self._trade_value(partner, value)
            value = combine(value, theirs) if self.rank < partner else combine(theirs, value)
        if mate is not None:
            self.send_value(mate, value)
        return value

    def gather(self, value: T) -> list[T]:
        values = [value, *(theirs for child in self._children for theirs in self.receive_value(child))]
        if self.rank:
            self.send_value(self._parent, values)
        return [] if self.rank else values

    def broadcast(self, value: T) -> T:
        content = self._trade_bytes(self._parent, None, True) if self.rank else self._pickle(value)
        for child in reversed(self._children):
            self._trade_bytes(child, content, False)
        return pickle.loads(content) if self.rank else value

    def _forward(self, letters: list[tuple[int, int, Any]]) -> list[tuple[int, int, Any]]:
        """Pass (receiver, sender, content) along the butterfly, and return the letters that are for this rank."""
        mate, place = self._mate, self._place_of(self.rank)
        if mate is not None and mate < self.rank:
            self.send_value(mate, letters)
            return self.receive_value(mate)
        if mate is not None:
            letters += self.receive_value(mate)
        for step, partner in enumerate(self._partners):
            kept, given = sides = list[Any](), list[Any]()
            for letter in letters:
                sides[(self._place_of(letter[0]) ^ place) >> step & 1].append(letter)
            letters = kept + self._trade_value(partner, given)
        if mate is not None:
            self.send_value(mate, [letter for letter in letters if letter[0] == mate])
        return [letter for letter in letters if letter[0] == self.rank]

    def exchange(self, parcels: list[T]) -> list[T]:
        """Small parcels travel together, with a notice of each large one. So the messages do not grow as the ranks."""
        letters: list[tuple[int, int, Any]] = []
        large, received = {}, list[Any]([None] * self.size)
        for rank, parcel in enumerate(parcels):
            if rank == self.rank:
                received[rank] = parcel
            elif parcel is not None:
                if len(content := self._pickle(parcel)) > _SMALL_PARCEL:
                    large[rank] = content
                letters.append((rank, self.rank, None if rank in large else content))
        arrived = {sender: content for _, sender, content in self._forward(letters)}
        # Both ranks of a pair give it the same turn, so none waits for one that waits for it.
        for partner in sorted({*large, *arrived}, key=self.rank.__xor__):
            is_due = arrived.get(partner, b"") is None
            content = self._trade_bytes(partner, large.pop(partner, None), is_due)
            if partner in arrived:
                received[partner] = pickle.loads(content if is_due else arrived[partner])
        return received

    def deal(self, items: Iterator[T]) -> Iterator[T | None]:
        while True:
            with self.local_section():
                own = self.receive_value(0) if self.rank else self._deal_round(items)
            if self.broadcast(own is None):
                return
            yield own

    def _deal_round(self, items: Iterator[T]) -> T | None:
        served = 1
        try:
            own = next(items, None)
            while served < self.size:
                self.send_value(served, next(items, None))
                served += 1
            return own
        finally:
            for rank in range(served, self.size):  # Reading has failed, and these ranks must not wait for it.
                self.send_value(rank, None)

    def collect(self, value: T, consume: Callable[[T], object]) -> None:
        with self.local_section():
            if self.rank:
                self.receive_value(0)  # MPI might otherwise keep many ranks' values in the first rank's memory.
                self.send_value(0, value)
                return
            others = map(self._fetch, range(1, self.size))
            try:
                for each in chain([value], others):
                    consume(each)
            finally:
                deque(others, 0)  # If consuming has failed, the other ranks must not wait for it.

    def _fetch(self, rank: int) -> Any:
        self.send_value(rank, None)
        return self.receive_value(rank)

    def on_root(self, work: Callable[[], T]) -> T:
        with self.local_section():
            result: Any = work() if self.rank == 0 else None
        return self.broadcast(result)

    def local_section(self) -> AbstractContextManager[None]:
        return super().local_section() if self._is_local else self._share_failure()

    @contextmanager
    def _share_failure(self) -> Iterator[None]:
        failure: Exception | None = None
        self._is_local = True
        try:
            yield
        except StoppedError:
            pass
        except (UserError, OSError, MemoryError) as error:
            failure = self.sendable(error)
        except BaseException as error:
            if self.end_others() or not isinstance(error, Exception):
                raise
            failure = self.sendable(error)
        finally:
            self._is_local = False
        if self._any_failed(failure is not None):
            raise self.reduce(failure, lambda first, second: first or second) or StoppedError

    def sendable(self, error: Exception) -> Exception:
        """Return the error as the other ranks are to raise it."""
        if isinstance(error, UserError | OSError | RankCrashError):
            return error
        if isinstance(error, MemoryError):
            return MemoryError()  # NumPy's own kind cannot be unpickled.
        return RankCrashError(f"rank {self.rank} crashed:\n{''.join(traceback.format_exception(error)).rstrip()}")
