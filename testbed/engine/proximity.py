"""Which occurrences of a query's words share a sentence, or a paragraph, with another of its words."""

from typing import NamedTuple

import numpy as np

from testbed.native.jit import kernel
from testbed.native.memory import address_of, i32_at, i64_at


class Placed(NamedTuple):
    """A word's occurrences in one section of the shard."""

    occurrences: np.ndarray
    weights: np.ndarray
    units: np.ndarray  # int32


@kernel
def _mark(units: np.ndarray, first_unit: int, seen: np.ndarray) -> None:
    """Two bits a unit: some word is in it; two different words are."""
    bits, previous = i64_at(address_of(seen)), -1
    for index in range(len(units)):
        unit = units[index] - first_unit
        once = np.int64(unit != previous) << 2 * (unit & 31)
        marks = bits[unit >> 5]
        bits[unit >> 5] = marks | once | (marks & once) << 1
        previous = unit


@kernel
def _shared(units: np.ndarray, first_unit: int, seen: np.ndarray, chosen: np.ndarray) -> int:
    bits, out, count = i64_at(address_of(seen)), i32_at(address_of(chosen)), 0
    for index in range(len(units)):
        unit = units[index] - first_unit
        out[count] = index
        count += bits[unit >> 5] >> 2 * (unit & 31) + 1 & 1
    return count


def in_company(words: list[Placed], first_unit: int, end_unit: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each word, those occurrences and their weights."""
    seen = np.zeros((end_unit - first_unit) // 32 + 1, np.int64)
    for word in words:
        _mark(word.units, first_unit, seen)
    room = np.empty(max((len(word.units) for word in words), default=0) + 1, np.int32)
    found = []
    for word in words:
        chosen = room[: _shared(word.units, first_unit, seen, room)]
        found.append((word.occurrences.take(chosen), word.weights.take(chosen)))
    return found
