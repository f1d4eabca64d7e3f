"""A rank that works by itself may need an answer that takes all ranks to find.

The ranks meet whenever each has either a request or no more work, and then they answer all the requests together.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import or_
from typing import Any

from testbed.machine.world import enter, world


class Requests:
    """All ranks call `answer` with each asking rank's request. It returns the reply to this rank's own, if any."""

    def __init__(self, answer: Callable[[dict[int, Any]], Any]) -> None:
        self._answer, self._ranks = answer, world()
        self._lock = threading.Lock()  # The work may start threads of its own.
        self.are_answered = False

    def ask(self, request: Any) -> Any:
        with self._lock, enter(self._ranks):
            return self._answer(self._ranks.reduce({self._ranks.rank: request}, or_))

    @contextmanager
    def local_section(self) -> Iterator[None]:
        """This is a local section in which a rank may `ask`. One that has ended or failed goes on answering."""
        failure, self.are_answered = None, True
        try:
            yield
        except Exception as error:
            failure = error
        self.are_answered = False
        with self._lock:
            while requests := self._ranks.reduce(dict[int, Any](), or_):
                self._answer(requests)
        with self._ranks.local_section():
            if failure:
                raise failure
