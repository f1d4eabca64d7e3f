"""Each two ranks on one host share a socket pair. The sockets have no address, and a waiting rank sleeps.

A message is one byte for its kind, eight for its length, and its content. Of two ranks the lower sends first, so no
two ever wait for each other. At the end of a local section a rank hears from all others, and so finds any that died.
"""

import os
import pickle
import select
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum, auto
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from testbed.errors import RankCrashError, UserError
from testbed.machine.collectives import StoppedError
from testbed.machine.shared_world import SharedWorld

T = TypeVar("T")
_HEADER, _TURN = struct.Struct("<BQ"), struct.Struct("<H")
_BUFFER_BYTES = 1 << 21  # A sender seldom has to wait, if the system grants this much.
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)


class CannotShareError(UserError):
    """The workers cannot take part in a call, so the caller is to make it alone."""


class Kind(IntEnum):
    CALL = auto()  # The first rank names a function and its arguments.
    VALUE = auto()
    ARRAY = auto()
    ITEMS = auto()  # The first rank deals out part of a stream, inside a local section.
    PASSED = auto()  # A local section ends with this or the next.
    FAILED = auto()
    RETURNED = auto()  # The call is over, and the content is its error or None.


class SocketWorld(SharedWorld):
    def __init__(
        self, rank: int, sockets: dict[int, socket.socket], turns: list[int], end: Callable[[], object] | None = None
    ) -> None:
        """`sockets` lead to the other ranks, and `turns` are the ends of a pipe that all share.

        The first rank is also given a way to end the others.
        """
        super().__init__(rank, len(sockets) + 1)
        self.sockets, self.turns, self._end, self.kept = dict(sorted(sockets.items())), turns, end, {}
        self._cause_of_end: BaseException | None = None
        os.set_blocking(turns[0], False)
        for link in sockets.values():
            link.setblocking(True)  # The program may have set a default timeout.
            link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)

    def end_others(self) -> bool:
        if self._end:
            self._end()
        return self._end is not None

    def _guard(self, transfer: Callable[..., T], *arguments: Any) -> T | None:
        """Return None if the partner has gone. On Ctrl-C the others are ended before anything else is tidied up."""
        try:
            return transfer(*arguments)
        except ConnectionError:
            return None
        except BaseException as error:
            self._break_off(error)
            raise

    def _break_off(self, error: BaseException) -> BaseException:
        if self.end_others():
            self._cause_of_end = error
        return error

    def _link(self, partner: int) -> socket.socket:
        """Code that tidies up may still try to tell the others. It must not hide why they were ended."""
        if self._cause_of_end:
            raise self._cause_of_end
        return self.sockets[partner]

    def send(self, partner: int, kind: Kind, content: Any = b"") -> None:
        """If the partner has gone, that is found out when it is next read from, since it may have said why."""
        self._count_sent(len(content))
        for part in filter(len, (_HEADER.pack(kind, len(content)), content)):
            self._guard(self._link(partner).sendall, part, _NO_SIGNAL)

    def _fill(self, partner: int, buffer: Any) -> Any:
        rest = memoryview(buffer)
        while rest:
            count = self._guard(self._link(partner).recv_into, rest)
            if not count:
                raise self._break_off(RankCrashError(f"rank {partner} has ended, perhaps for want of memory"))
            rest = rest[count:]
        return buffer

    def receive(self, partner: int, *expected: Kind, into: np.ndarray | None = None) -> tuple[Kind, Any]:
        kind, length = _HEADER.unpack(self._fill(partner, bytearray(_HEADER.size)))
        fits = into is not None and kind in expected and length == len(into)
        content = self._fill(partner, into if fits else bytearray(length))
        self._count_received(length)
        if kind in expected and (fits or into is None):
            return kind, content
        error = pickle.loads(content) if kind == Kind.RETURNED else None
        raise self._break_off(error or RankCrashError(f"ranks {self.rank} and {partner} have made different calls"))

    def peek(self, partner: int, wait: bool) -> int | None:
        """Return the kind of the partner's next message, or None if there is none yet. Its end counts as failure."""
        with suppress(BlockingIOError, ConnectionError):
            waiting = self._link(partner).recv(1, socket.MSG_PEEK | (0 if wait else socket.MSG_DONTWAIT))
            return waiting[0] if waiting else Kind.FAILED
        return None

    def _trade(self, partner: int, kind: Kind, content: Any, receives: bool, into: np.ndarray | None = None) -> Any:
        if content is not None and self.rank < partner:
            self.send(partner, kind, content)
        received = self.receive(partner, kind, into=into)[1] if receives else None
        if content is not None and self.rank > partner:
            self.send(partner, kind, content)
        return received

    def _pickle(self, value: Any) -> bytes:
        return cloudpickle.dumps(value)

    def _trade_bytes(self, partner: int, outgoing: bytes | None, receives: bool) -> Any:
        return self._trade(partner, Kind.VALUE, outgoing, receives)

    def swap(self, partner: int, outgoing: np.ndarray, incoming: np.ndarray) -> None:
        self._trade(partner, Kind.ARRAY, outgoing.reshape(-1).view(np.uint8), True, incoming.reshape(-1).view(np.uint8))

    def send_array(self, partner: int, array: np.ndarray) -> None:
        self.send(partner, Kind.ARRAY, array.view(np.uint8))

    def receive_array(self, partner: int, array: np.ndarray) -> np.ndarray:
        self.receive(partner, Kind.ARRAY, into=array.view(np.uint8))
        return array

    def offer_turns(self, count: int) -> Iterator[int]:
        """Return an iterator that gives each number below `count` to whichever rank asks first. All ranks call this."""

        def take() -> Iterator[int]:
            with suppress(BlockingIOError):
                while True:
                    yield from _TURN.unpack(os.read(self.turns[0], _TURN.size))

        def offer() -> None:
            list(take())  # A call that failed may have left some.
            os.write(self.turns[1], b"".join(map(_TURN.pack, range(count))))

        self.on_root(offer)
        return take()

    def send_request(self, dealer: int, wants: bool) -> None:
        self.send_value(dealer, wants)

    def wait_for_request(self, members: set[int]) -> int:
        waiting, by_descriptor = select.poll(), {self._link(member).fileno(): member for member in members}
        for descriptor in by_descriptor:
            waiting.register(descriptor, select.POLLIN)
        return by_descriptor[(self._guard(waiting.poll) or [])[0][0]]

    def read_request(self, member: int) -> bool:
        return self.receive_value(member)

    def _any_failed(self, has_failed: bool) -> bool:
        for partner in self.sockets:
            self.send(partner, Kind.FAILED if has_failed else Kind.PASSED)
        for partner in self.sockets:
            kind = Kind.ITEMS
            while kind == Kind.ITEMS:  # A rank that has stopped reading a stream lets the rest of it go by.
                kind = self.receive(partner, Kind.ITEMS, Kind.PASSED, Kind.FAILED)[0]
            has_failed |= kind == Kind.FAILED
        return has_failed

    def stop_if_another_failed(self) -> None:
        if any(self.peek(partner, wait=False) == Kind.FAILED for partner in self.sockets):
            raise StoppedError

    def finish(self, error: Exception | None) -> list[Exception | None]:
        """End a call, and return the other ranks' errors. Raise if one of them is still at work on it."""
        for partner in self.sockets:
            self.send(partner, Kind.RETURNED, cloudpickle.dumps(error and self.sendable(error)))
        return [pickle.loads(self.receive(partner, Kind.RETURNED)[1]) for partner in self.sockets]
