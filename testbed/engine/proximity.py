"""Which occurrences of a query's words share a sentence, or a paragraph, with another of its words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from testbed.native.jit import kernel
from testbed.native.memory import address_of, i32_at, u8_at


class Placed(NamedTuple):
    """A word's occurrences in one section of the shard."""

    occurrences: np.ndarray
    weights: np.ndarray
    units: np.ndarray  # int32


@kernel
def _mark(units: np.ndarray, first_unit: int, seen: np.ndarray) -> None:
    """Each different word in a unit shifts in another one."""
    marks, previous = u8_at(address_of(seen) - first_unit), -1
    for unit in units:
        marks[unit] = marks[unit] << (unit != previous) | 1
        previous = unit


@kernel
def _shared(units: np.ndarray, first_unit: int, seen: np.ndarray, chosen: np.ndarray) -> int:
    marks, out, count = u8_at(address_of(seen) - first_unit), i32_at(address_of(chosen)), 0
    for index in range(len(units)):
        out[count] = index
        count += marks[units[index]] > 1
    return count


def in_company(words: list[Placed], first_unit: int, end_unit: int) -> Iterator[np.ndarray]:
    """For each word in turn, the indexes of those occurrences; each array lasts until the next."""
    seen = np.zeros(end_unit - first_unit, np.uint8)
    for word in words:
        _mark(word.units, first_unit, seen)
    room = np.empty(max((len(word.units) for word in words), default=0) + 1, np.int32)
    for word in words:
        yield room[: _shared(word.units, first_unit, seen, room)]
