"""Each rank finds the deliveries of its own documents. They are rid of repeats, and pass to the first rank in order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from testbed.machine.world import world
from testbed.storage.strings import gather
from testbed.strings import Strings, join_strings, strings_of

_ROWS_AT_ONCE = 1 << 20
_NEVER = (1 << 63) - 1


class Deliveries(NamedTuple):
    """Each row gives one document to one topic. A place tells where the document starts in the whole input."""

    places: np.ndarray
    topics: np.ndarray
    scores: np.ndarray
    docnos: Strings

    def take(self, rows: np.ndarray) -> "Deliveries":
        return Deliveries(self.places[rows], self.topics[rows], self.scores[rows], gather(self.docnos, rows))

    def between(self, low: int, high: int) -> "Deliveries":
        return Deliveries(
            self.places[low:high], self.topics[low:high], self.scores[low:high], self.docnos.between(low, high)
        )


NO_DELIVERIES = Deliveries(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32), strings_of([]))


def join_deliveries(parts: Sequence[Deliveries]) -> Deliveries:
    if len(parts) == 1:
        return parts[0]
    *columns, docnos = zip(NO_DELIVERIES, *parts, strict=True)
    places, topics, scores = map(np.concatenate, columns)
    return Deliveries(places, topics, scores, join_strings(docnos))


def pass_in_order(own: Deliveries, keys: np.ndarray) -> Iterator[Deliveries]:
    """Yield all ranks' rows to the first rank, in parts of ascending keys. Each rank's own keys must ascend.

    Equal keys stay in one part, which has each rank's rows in turn. The other ranks get as many empty parts.
    """
    ranks, start, last = world(), 0, 0
    while last < _NEVER:
        full = start + _ROWS_AT_ONCE // ranks.size
        last = -int(ranks.maximum(np.array([-keys[full] if full < len(keys) else -_NEVER]))[0])
        end = int(np.searchsorted(keys, last, "right"))
        part = own.between(start, end) if ranks.rank == 0 else own.take(np.arange(start, end))  # A view sends its base.
        yield join_deliveries([part for part in ranks.exchange([part, *[None] * (ranks.size - 1)]) if part])
        start = end


class Repeats(NamedTuple):
    places: np.ndarray  # This rank's documents at these places are to be dropped.
    # With --duplicates error, this has the place of the first repeat, the place of its earlier copy, and its docno.
    first: tuple[int, int, bytes] | None


class DocnoPlaces:
    """Each rank remembers the docnos whose hashes fall to it."""

    def __init__(self, keep: str) -> None:
        self._keep, self._places = keep, dict[bytes, int]()

    def _note(self, docnos: list[bytes], places: list[int]) -> list[tuple[int, int, bytes]]:
        """Return the place of each copy that is not kept, the place of one that is, and its docno."""
        known, new = self._places, dict(zip(docnos, places, strict=True))
        if len(new) == len(docnos) and new.keys().isdisjoint(known.keys()):
            known.update(new)
            return []
        listed = sorted(zip(places, docnos, strict=True), reverse=self._keep == "last")
        return [(place, known[docno], docno) for place, docno in listed if known.setdefault(docno, place) != place]

    def find_repeats(self, docnos: list[bytes], places: np.ndarray) -> Repeats:
        """Note more documents. To keep the last of each docno, all must be given at once. All ranks call this."""
        ranks = world()
        owners = np.fromiter(map(xxh3_64_intdigest, docnos), np.uint64, len(docnos)) % np.uint64(ranks.size)
        shares = np.split(np.argsort(owners), np.cumsum(np.bincount(owners.astype(int), minlength=ranks.size))[:-1])
        parcels = ranks.exchange([([docnos[at] for at in share.tolist()], places[share]) for share in shares])
        owned = np.concatenate([theirs for _, theirs in parcels]).tolist()
        repeats = self._note([docno for theirs, _ in parcels for docno in theirs], owned)
        if self._keep == "error":
            first = min(ranks.least(repeats), default=None)
            return Repeats(places[places >= (first[0] if first else _NEVER)], first)
        dropped = np.array([place for place, _, _ in repeats], np.int64)
        return Repeats(np.concatenate(ranks.exchange([np.intersect1d(theirs, dropped) for _, theirs in parcels])), None)
