"""A collective is what the ranks of a job do together, whatever carries their messages."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np

from testbed.errors import RankCrashError, UserError

T = TypeVar("T")
_NO_SECTION = nullcontext()


class StoppedError(Exception):
    """Another rank has failed."""


class World:
    """This is a job of one rank, for which every collective is nearly free."""

    rank, size = 0, 1
    bytes_sent = 0  # This rank has put so many bytes into collectives on arrays.
    # Ranks that outlive a call keep their open indexes here. Those of any other job have None.
    kept: dict[Any, Any] | None = None

    def sum(self, counts: np.ndarray) -> np.ndarray:
        """Add integers over the ranks. A sum of floats would depend on their number."""
        return counts.astype(np.int64, casting="safe")

    def maximum(self, values: np.ndarray) -> np.ndarray:
        return values.copy()

    def allgather(self, value: T) -> list[T]:
        """Return every rank's value, on every rank."""
        return [value]

    def exchange(self, parcels: list[T]) -> list[T]:
        """Send parcel i to rank i, and return what each rank sent here."""
        return parcels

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


class SharedWorld(World, ABC):
    """This is a job of several ranks. A subclass carries the messages."""

    _is_local = False

    @abstractmethod
    def _all_reduce(self, values: np.ndarray, operation: np.ufunc) -> None:
        """Combine all ranks' values in place, by `np.add` or `np.maximum`."""

    @abstractmethod
    def _broadcast(self, value: Any) -> Any:
        """Return the first rank's value."""

    @abstractmethod
    def _any_failed(self, has_failed: bool) -> bool:
        """End a local section. If this rank has failed, the others' `stop_if_another_failed` learns of it."""

    def end_others(self) -> bool:
        """End the other ranks if this one can, and return whether it has. It may then raise what it likes."""
        return False

    def sum(self, counts: np.ndarray) -> np.ndarray:
        return self._combine(super().sum(counts), np.add)

    def maximum(self, values: np.ndarray) -> np.ndarray:
        return self._combine(values.copy(), np.maximum)

    def _combine(self, values: np.ndarray, operation: np.ufunc) -> np.ndarray:
        self.bytes_sent += values.nbytes
        self._all_reduce(values, operation)
        return values

    def on_root(self, work: Callable[[], T]) -> T:
        with self.local_section():
            result = work() if self.rank == 0 else None
        return self._broadcast(result)

    def local_section(self) -> AbstractContextManager[None]:
        return _NO_SECTION if self._is_local else self._share_failure()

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
            raise next(error for error in self.allgather(failure) if error)

    def sendable(self, error: Exception) -> Exception:
        """Return the error as the other ranks are to raise it."""
        if isinstance(error, UserError | OSError | RankCrashError):
            return error
        if isinstance(error, MemoryError):
            return MemoryError()  # NumPy's own kind cannot be unpickled.
        return RankCrashError(f"rank {self.rank} crashed:\n{''.join(traceback.format_exception(error)).rstrip()}")
