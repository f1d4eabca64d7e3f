"""Items are sorted into parcels, one for each rank that is to get some."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from testbed.machine.world import world

T = TypeVar("T")


def own_slice(count: int) -> slice:
    """Return this rank's even share of so many consecutive items, of which it is the owner."""
    ranks = world()
    return slice(count * ranks.rank // ranks.size, count * (ranks.rank + 1) // ranks.size)


def owners_of(items: np.ndarray, count: int) -> np.ndarray:
    """Return the rank whose `own_slice` of `count` items has each of these."""
    return ((items.astype(np.int64) + 1) * world().size - 1) // max(count, 1)


def group_by_rank(receivers: np.ndarray) -> dict[int, np.ndarray]:
    """Return the ascending indexes of each receiver's items. This rank is listed even if it has none."""
    ranks = world()
    counts = np.bincount(receivers, minlength=ranks.size)
    order = np.argsort(receivers.astype(np.min_scalar_type(ranks.size)), kind="stable")  # This is a radix sort.
    ends, listed = np.cumsum(counts), sorted({ranks.rank, *np.flatnonzero(counts).tolist()})
    return {rank: order[ends[rank] - counts[rank] : ends[rank]] for rank in listed}


def send_parcels(parcels: dict[int, T]) -> dict[int, T]:
    """Send each parcel to the rank that is its key. Return those that came here, by sender, in rank order."""
    received = world().exchange([parcels.get(rank) for rank in range(world().size)])
    return {sender: parcel for sender, parcel in enumerate(received) if parcel is not None}


def send_items(receivers: np.ndarray, pack: Callable[[np.ndarray], T]) -> list[T]:
    """Send each item to its receiver. `pack` is given the indexes of one parcel's items."""
    return list(send_parcels({rank: pack(items) for rank, items in group_by_rank(receivers).items()}).values())


def ask(receivers: np.ndarray, pack: Callable[[np.ndarray], T], answer: Callable[[list[T]], np.ndarray]) -> np.ndarray:
    """Send each item to its receiver, and return the row that comes back for it.

    `answer` is given the parcels that have come to a rank, and returns a row for each of their items.
    """
    groups = group_by_rank(receivers)
    asked = send_parcels({rank: (len(items), pack(items)) for rank, items in groups.items()})
    rows = answer([parcel for _, parcel in asked.values()])
    replies = np.split(rows, np.cumsum([count for count, _ in asked.values()])[:-1])
    answers = np.empty((len(receivers), *rows.shape[1:]), rows.dtype)
    for rank, reply in send_parcels(dict(zip(asked, replies, strict=True))).items():
        answers[groups[rank]] = reply
    return answers
