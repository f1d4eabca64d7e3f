"""Docnos of different ranks meet on the rank that their hash names, so no rank sees more than its share of them."""

from collections.abc import Callable

import numpy as np

from testbed.machine.parcels import ask, send_items
from testbed.machine.world import world
from testbed.storage.shard import Shard
from testbed.storage.string_owners import string_owners
from testbed.storage.strings import bisect, distinct, gather
from testbed.strings import PADDING, Strings, offsets_of

_Packed = tuple[bytes, np.ndarray]


def _pack(docnos: Strings, some: np.ndarray) -> _Packed:
    """Return the text and the lengths. With many ranks a parcel is passed on several times, so its size matters."""
    text, starts = gather(docnos, some)
    lengths = np.diff(starts)
    return text[: starts[-1]].tobytes(), lengths.astype(np.min_scalar_type(lengths.max(initial=0)))


def _unpack(parcels: list[_Packed]) -> Strings:
    texts, lengths = zip(*parcels, strict=True)
    return Strings(np.frombuffer(bytearray().join([*texts, bytes(PADDING)]), np.uint8), offsets_of(np.hstack(lengths)))


class DocnoDirectory:
    """Each rank enters some docnos, with a signed number from 0 up for each. All ranks make the same calls."""

    def __init__(self, docnos: Strings, numbers: np.ndarray) -> None:
        if world().size > 1:
            parcels = send_items(string_owners(docnos), lambda some: (_pack(docnos, some), numbers[some]))
            docnos, numbers = _unpack([part for part, _ in parcels]), np.concatenate([part for _, part in parcels])
        self._docnos, self._places = distinct(docnos)
        self._entered, self._numbers = numbers, np.full(self._docnos.size + 1, -1, numbers.dtype)
        self._numbers[self._places] = numbers

    @classmethod
    def of_shard(cls, shard: Shard, first: int) -> "DocnoDirectory":
        """Enter the shard's live documents, numbered from `first`."""
        with world().local_section():
            live = shard.by_docno[shard.live[shard.by_docno]]
            docnos = gather(shard.docnos, live)
        return cls(docnos, live.astype(np.int64) + first)

    def first_repeat(self) -> tuple[str, int, int] | None:
        """Return the least docno that was entered twice, and its two least numbers."""
        repeats = []
        for place in np.flatnonzero(np.bincount(self._places) > 1)[:1].tolist():
            first, second, *_ = sorted(self._entered[self._places == place].tolist())
            repeats.append((self._docnos.at(place).decode(), first, second))
        return min(world().least(repeats), default=None)

    def find(self, docnos: Strings) -> np.ndarray:
        """Return each docno's number, or -1. Each rank asks for docnos of its own."""

        def look_up(parcels: list[_Packed]) -> np.ndarray:
            places, found = bisect(self._docnos, _unpack(parcels))
            return self._numbers[np.where(found, places, -1)]

        return ask(string_owners(docnos), lambda some: _pack(docnos, some), look_up)


def address_finder(shard: Shard) -> Callable[[Strings], np.ndarray]:
    """Return a function that all ranks call together. It gives each docno's address, rank << 32 | document, or -1."""
    return shard.find if world().size == 1 else DocnoDirectory.of_shard(shard, world().rank << 32).find


def send_to_addresses(addresses: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    """Send each row that has an address there. Return the documents and columns that came here, in rank order."""
    known, columns = np.flatnonzero(addresses >= 0), (addresses.astype(np.uint32), *columns)
    parcels = send_items(addresses[known] >> 32, lambda some: [column[known[some]] for column in columns])
    return list(map(np.concatenate, zip(*parcels, strict=True)))
