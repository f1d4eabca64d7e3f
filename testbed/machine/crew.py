"""A stream that can only be read from its start is read by one rank, which hands each item to whichever other is free.

This happens within a local section. Every request gets one answer, and every member says when it leaves, so no rank is
left waiting and no message is left over, whichever of them fails.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from testbed.machine.collectives import StoppedError
from testbed.machine.shared_world import SharedWorld
from testbed.machine.world import world

T = TypeVar("T")
SMALLEST_CREW = 4  # Fewer ranks are quicker if each reads the whole stream, since a dealer does no other work.


class Crew:
    """The first of the members deals. Each of them must call `leave` before the local section ends."""

    def __init__(self, members: range) -> None:
        ranks = world()
        assert isinstance(ranks, SharedWorld)
        self._ranks, self._dealer = ranks, members[0]
        self._present = set(members[1:] if ranks.rank == self._dealer else ())

    def share(self, items: Iterable[T]) -> Iterator[T]:
        """Yield this rank's items. Only the dealer iterates over `items`, and it yields none."""
        ranks = self._ranks
        while ranks.rank != self._dealer:
            ranks.send_request(self._dealer, True)
            if (item := ranks.receive_value(self._dealer)) is None:
                return
            yield item
        for item in items:
            ranks.stop_if_another_failed()
            if not self._serve(item):  # Only a failure makes a member leave before the end.
                raise StoppedError

    def _serve(self, item: object) -> bool:
        """Answer the next request. Return False if a member leaves instead."""
        member = self._ranks.wait_for_request(self._present)
        self._present.remove(member)  # If it has died, it must not be waited for again.
        if wants := self._ranks.read_request(member):
            self._present.add(member)
            self._ranks.send_value(member, item)
        return wants

    def leave(self) -> None:
        if self._ranks.rank != self._dealer:
            self._ranks.send_request(self._dealer, False)
        while self._present:
            self._serve(None)
