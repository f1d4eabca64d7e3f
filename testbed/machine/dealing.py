"""A stream that only the first rank has, such as a generator of documents, is dealt out to the ranks in turn."""

import io
import pickle
from collections.abc import Iterable, Iterator
from contextvars import copy_context
from itertools import count
from typing import Any

from testbed.errors import UserError
from testbed.machine.collectives import StoppedError
from testbed.machine.shipping import make_pickler
from testbed.machine.socket_world import Kind, SocketWorld
from testbed.machine.world import world

_PARCEL_BYTES = 1 << 16  # A few parcels fit in a socket's buffer, so the dealer seldom waits.
_END = object()


class Dealt:
    """Item i goes to rank i modulo the number of ranks. Any other rank but the first sees None in its place.

    Every rank must read the stream to its end within one local section. Only the first item may be read earlier.
    """

    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self._is_begun = iter(items), False
        self._callers_context = copy_context()  # The user's generator may itself use an index, as one rank.

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, ()

    def __iter__(self) -> Iterator[Any]:
        if isinstance(ranks := world(), SocketWorld):
            return self._deal(ranks)
        if self._is_begun:  # The caller is trying again by itself, and would miss the documents that were dealt.
            raise UserError("the ranks failed part-way through the documents; give them again, without `ranks`")
        return self._items

    def _deal(self, ranks: SocketWorld) -> Iterator[Any]:
        self._is_begun = True
        parcels = [io.BytesIO() for _ in range(ranks.size)]
        picklers = list(map(make_pickler, parcels))

        def send(rank: int) -> None:
            ranks.send(rank, Kind.ITEMS, parcels[rank].getvalue())
            parcels[rank].truncate(parcels[rank].seek(0))

        for number in count():
            if (item := self._callers_context.run(next, self._items, _END)) is _END:
                break
            if rank := number % ranks.size:
                try:
                    picklers[rank].dump(item)  # This cannot wait, since a generator may change the item.
                except (pickle.PicklingError, TypeError) as error:
                    raise UserError(f"document {number + 1} cannot be sent to another rank: {error}") from None
                picklers[rank].clear_memo()
                if parcels[rank].tell() >= _PARCEL_BYTES:
                    send(rank)
            yield item
        for rank in ranks.sockets:
            if parcels[rank].tell():
                send(rank)
            send(rank)  # An empty parcel ends the stream.


def _receive() -> Iterator[Any]:
    ranks = world()
    assert isinstance(ranks, SocketWorld)
    yield from [None] * ranks.rank
    others = [None] * (ranks.size - 1)
    while ranks.peek(0, wait=True) == Kind.ITEMS:
        if not (content := ranks.receive(0, Kind.ITEMS)[1]):
            return
        parcel = io.BytesIO(content)
        while parcel.tell() < len(content):
            yield pickle.load(parcel)
            yield from others
    raise StoppedError
