"""A hash table numbers the distinct words, with no Python object for each occurrence."""

from typing import NamedTuple

import numpy as np

from testbed.native.bit_operations import shift_right
from testbed.native.buffers import Bytes, as_longs, bytes_of, copy, fetch_ahead, ints_of, longs_of
from testbed.native.jit import helper, inline, kernel

_MIXERS = (-7046029254386353131, -4417276706812531889)  # These are large odd numbers, as signed 64 bits.
_SLOTS_A_WORD = 4  # In a sparse table a second probe, with its mispredicted branch, is rare.
_GROUP = 128
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(8)] + [-1], np.int64)


class _Table(NamedTuple):
    slots: np.ndarray  # The table is open-addressed. A slot holds a word's number plus one, or zero.
    keys: np.ndarray  # A word has two: its first 16 bytes, or its first 8 and a hash of the rest.
    text: np.ndarray  # Each word is followed by a newline.
    starts: np.ndarray
    used: np.ndarray  # Its one element is the number of words.
    group: np.ndarray  # This is scratch space.


@inline
def _first_slot(low: int, high: int, slots: int) -> int:
    mixed = low * _MIXERS[0] + high * _MIXERS[1]
    return shift_right((mixed ^ shift_right(mixed, 29)) * _MIXERS[0], 32) & (slots - 1)


@helper
def _hash_of_rest(word: Bytes, length: int) -> int:
    mixed = length
    for at in range(8, length, 8):
        mixed = (mixed ^ shift_right(mixed, 29) ^ as_longs(word + min(at, length - 8))[0]) * _MIXERS[1]
    return mixed | 0xFF  # UTF-8 never has this byte, so no short word has this key.


@helper
def _is_spelt(table: _Table, number: int, word: Bytes, length: int) -> bool:
    """Compare a word of at least eight bytes with a stored one."""
    stored = bytes_of(table.text) + table.starts[number]
    if table.starts[number + 1] - table.starts[number] != length + 1:
        return False
    for at in range(0, length, 8):
        start = min(at, length - 8)
        if as_longs(word + start)[0] != as_longs(stored + start)[0]:
            return False
    return True


@helper
def _find_or_add(table: _Table, word: Bytes, length: int, low: int, high: int, slot: int) -> int:
    """Return the word's number, or -1 if the table is full."""
    stored = bytes_of(table.text)
    while table.slots[slot]:
        number = table.slots[slot] - 1
        same_key = table.keys[2 * number] == low and table.keys[2 * number + 1] == high
        if same_key and (length <= 16 or _is_spelt(table, number, word, length)):
            return number
        slot = (slot + 1) & (len(table.slots) - 1)
    number = table.used[0]
    at = table.starts[number]
    if number + 1 == len(table.starts) or at + length >= len(table.text):
        return -1
    copy(stored + at, word, length)
    table.text[at + length] = ord("\n")
    table.starts[number + 1] = at + length + 1
    table.slots[slot], table.keys[2 * number], table.keys[2 * number + 1] = number + 1, low, high
    table.used[0] += 1
    return number


@kernel
def _number(text: np.ndarray, starts: np.ndarray, ends: np.ndarray, table: _Table, numbers: np.ndarray) -> int:
    """Return how many words were numbered before the table filled up.

    A look-up is two cache misses, one after the other. Taking a group of words through each step lets them overlap.
    """
    slots, keys, masks = ints_of(table.slots), longs_of(table.keys), longs_of(_FIRST_BYTES)
    lows, highs, first_slots = longs_of(table.group[0]), longs_of(table.group[1]), longs_of(table.group[2])
    for first in range(0, len(starts), _GROUP):
        start, end, number = ints_of(starts) + first, ints_of(ends) + first, ints_of(numbers) + first
        count = min(_GROUP, len(starts) - first)
        for index in range(count):
            word, length = bytes_of(text) + start[index], end[index] - start[index]
            low = as_longs(word)[0] & masks[min(length, 8)]
            high = as_longs(word)[1] & masks[min(max(length - 8, 0), 8)]
            if length > 16:
                high = _hash_of_rest(word, length)
            slot = _first_slot(low, high, len(table.slots))
            lows[index], highs[index], first_slots[index] = low, high, slot
            fetch_ahead(slots + slot)
        for index in range(count):
            number[index] = slots[first_slots[index]] - 1
            fetch_ahead(keys + 2 * number[index])
        for index in range(count):
            key, length = keys + 2 * number[index], end[index] - start[index]
            if number[index] < 0 or (key[0] ^ lows[index]) | (key[1] ^ highs[index]) != 0 or length > 16:
                word = bytes_of(text) + start[index]
                number[index] = _find_or_add(table, word, length, lows[index], highs[index], first_slots[index])
                if number[index] < 0:
                    return first + index
    return len(starts)


def _empty_table(words: int, text_bytes: int) -> _Table:
    return _Table(
        np.zeros(words * _SLOTS_A_WORD, np.int32),
        np.empty(2 * words, np.int64),
        np.empty(text_bytes, np.uint8),
        np.zeros(words + 1, np.int32),
        np.zeros(1, np.int64),
        np.empty((3, _GROUP), np.int64),
    )


class WordTable:
    """It numbers words as they are written, in the order in which they first occur."""

    def __init__(self) -> None:
        self._table = _empty_table(1 << 14, 1 << 18)

    def __len__(self) -> int:
        return int(self._table.used[0])

    @property
    def text_bytes(self) -> int:
        return int(self._table.starts[len(self)])

    def number(self, text: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        numbers = np.empty(len(starts), np.int32)
        done = 0
        while (done := done + _number(text, starts[done:], ends[done:], self._table, numbers[done:])) < len(starts):
            self._grow(int(ends[done] - starts[done]))
        return numbers

    def _grow(self, next_length: int) -> None:
        old, count, room = self._table, len(self), len(self._table.starts) - 1
        text = np.pad(old.text[: self.text_bytes], (0, 16))
        self._table = _empty_table(room * 2 if count == room else room, 3 * (self.text_bytes + next_length))
        self.number(text, old.starts[:count], old.starts[1 : count + 1] - 1)

    def words(self) -> list[str]:
        return self._table.text[: self.text_bytes].tobytes().decode().split("\n")[:-1]
