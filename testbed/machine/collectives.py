"""A collective is what the ranks of a job do together, whatever carries their messages."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Merge = Callable[[np.ndarray, np.ndarray], object]
_NO_SECTION = nullcontext()


class StoppedError(Exception):
    """Another rank has failed."""


class World:
    """This is a job of one rank, for which every collective is nearly free."""

    rank, size = 0, 1
    bytes_sent = bytes_received = messages_sent = messages_received = 0  # These count all of this rank's traffic.
    # Ranks that outlive a call keep their open indexes here. Those of any other job have None.
    kept: dict[Any, Any] | None = None

    def sum(self, counts: np.ndarray) -> np.ndarray:
        """Add integers over the ranks. A sum of floats would depend on their number."""
        return counts.astype(np.int64, casting="safe")

    def maximum(self, values: np.ndarray) -> np.ndarray:
        return values.copy()

    def merge_rows(self, rows: np.ndarray, merge: Merge) -> None:
        """Merge all ranks' rows in place. `merge(incoming, kept)` changes `kept`, and is given any run of the rows."""

    def reduce(self, value: T, combine: Callable[[T, T], T]) -> T:
        """Combine all ranks' values, in rank order, on every rank. `combine` must be associative."""
        return value

    def total(self, count: int) -> int:
        return self.reduce(int(count), operator.add)

    def union(self, items: Iterable[T]) -> set[T]:
        return self.reduce(set(items), operator.or_)

    def least(self, items: Iterable[Any], count: int = 1, key: Callable[[Any], Any] | None = None) -> list[Any]:
        """Return the `count` least of all ranks' items, in order."""
        return self.reduce(sorted(items, key=key)[:count], lambda some, more: sorted(some + more, key=key)[:count])

    def allgather(self, value: T) -> list[T]:
        """Return every rank's value, on every rank. The values must be shares of a batch, or this does not scale."""
        return self.reduce([value], operator.add)

    def gather(self, value: T) -> list[T]:
        """Return every rank's value on the first rank, and nothing on the others."""
        return [value]

    def broadcast(self, value: T) -> T:
        """Return the first rank's value."""
        return value

    def exchange(self, parcels: list[T]) -> list[T]:
        """Send parcel i to rank i, and return what each rank sent here. A parcel of None costs nothing."""
        return parcels

    def deal(self, items: Iterator[T]) -> Iterator[T | None]:
        """Give the first rank's items to the ranks in order, one each a round. In the last, some may get None."""
        return items

    def collect(self, value: T, consume: Callable[[T], object]) -> None:
        """Have the first rank consume every rank's value, in rank order. It holds only one at a time."""
        consume(value)

    def swap(self, partner: int, outgoing: np.ndarray, incoming: np.ndarray) -> None:
        """Send one contiguous array to the partner, and fill another with what the partner sends."""
        incoming[...] = outgoing

    def on_root(self, work: Callable[[], T]) -> T:
        """Do the work on the first rank. All ranks get its result or its error."""
        return work()

    def local_section(self) -> AbstractContextManager[None]:
        """Enclose work that has no collective in it. If it fails on any rank, all leave with the same error."""
        return _NO_SECTION

    def stop_if_another_failed(self) -> None:
        """Long work in a local section calls this now and then, so that a failure ends the job promptly."""
