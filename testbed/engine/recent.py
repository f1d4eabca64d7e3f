"""This cache keeps the few most recently used results. Threads may share it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Recent:
    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._results: dict[Hashable, Any] = {}

    def values(self) -> list[Any]:
        return list(self._results.values())

    def clear(self) -> None:
        with self._lock:
            self._results.clear()

    def __call__(self, key: Hashable, work: Callable[[], T]) -> T:
        """Return the result kept under the key, or do the work. The lock is not held meanwhile, as work may nest."""
        result = self._results.get(key, self)
        result = work() if result is self else result
        with self._lock:
            self._results.pop(key, None)
            self._results[key] = result
            if len(self._results) > self._capacity:
                del self._results[next(iter(self._results))]
        return result
