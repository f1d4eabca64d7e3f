"""Two arrays hold many byte strings, so that each costs its own length. They sort by their bytes, as docnos do.

This module uses NumPy alone, because evaluation must start without Numba. The kernels are in `storage/strings.py`.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

PADDING = 64  # A buffer needs this many bytes after its last one, for a vector to be read from there.
_ROWS_AT_ONCE = 1 << 15  # The temporary arrays of this many strings stay in the processor's cache.
_FEW = 200  # For fewer strings than this, a Python loop is quicker than NumPy's calls.


class Strings(NamedTuple):
    text: np.ndarray  # uint8. PADDING bytes follow the last string.
    starts: np.ndarray  # int64. String i is text[starts[i]:starts[i + 1]].

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def at(self, index: int) -> bytes:
        return self.text[self.starts[index] : self.starts[index + 1]].tobytes()

    def between(self, low: int, high: int) -> "Strings":
        return Strings(self.text, self.starts[low : high + 1])

    def take(self, indexes: np.ndarray) -> "Strings":
        starts = self.starts[indexes]
        return pack(self.text, starts, self.starts[indexes + 1] - starts)

    def tolist(self) -> list[bytes]:
        if self.size < _FEW:
            text = self.text[self.starts[0] : self.starts[-1]].tobytes()
            return [text[start:end] for start, end in pairwise((self.starts - self.starts[0]).tolist())]
        prefixes, cut = self.prefixes()
        listed: list[bytes] = prefixes.tolist()
        for index in cut.tolist():
            listed[index] = self.at(index)
        return listed

    def decode(self) -> list[str]:
        """Return the strings as text. Decoding them all in one call is quicker, unless one has a newline in it."""
        if self.size >= _FEW:
            text, ends = self.text[self.starts[0] : self.starts[-1]], self.starts[1:-1] - self.starts[0]
            lines = np.insert(text, ends, ord("\n")).tobytes().decode().split("\n")
            if len(lines) == self.size:
                return lines
        return list(map(bytes.decode, self.tolist()))

    def to_array(self, kind: type[bytes] | type[str]) -> np.ndarray:
        """Return an array for users. It holds Python objects if a few long strings would widen it severalfold."""
        lengths = np.diff(self.starts)
        longest = int(lengths.max(initial=1))
        is_even = longest <= max(PADDING, 4 * int(lengths.sum()) // max(self.size, 1))
        if kind is bytes and is_even:
            prefixes, cut = self.prefixes()
            if not cut.size:
                return prefixes.astype(f"S{longest}")
        return np.array(self.tolist() if kind is bytes else self.decode(), kind if is_even else object)

    def prefixes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a bytes array of the strings' openings, and the indexes of the strings that it does not hold whole."""
        return prefixes_of(self.text, self.starts[:-1], np.diff(self.starts))

    def sort_keys(self) -> tuple[np.ndarray, np.ndarray]:
        """Return two keys, the minor one first, by which `np.lexsort` puts the strings in order."""
        prefixes, cut = self.prefixes()
        whole = self.take(cut).tolist()
        ranks = {string: rank for rank, string in enumerate(sorted(set(whole)), 1)}
        minor = np.zeros(self.size, np.int32)
        minor[cut] = [ranks[string] for string in whole]
        return minor, prefixes


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Return where things of these sizes start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def strings_of(items: Sequence[bytes | memoryview]) -> Strings:
    text = np.frombuffer(bytearray().join([*items, bytes(PADDING)]), np.uint8)
    return Strings(text, offsets_of(np.fromiter(map(len, items), np.int64, len(items))))


def strings_of_words(words: list[str]) -> Strings:
    """Encode words that have no newline in them. One call for all is quicker than one for each."""
    text = np.frombuffer("\n".join([*words, "\0" * PADDING]).encode(), np.uint8)
    newlines = text == ord("\n")
    return Strings(text[~newlines], np.append(0, np.flatnonzero(newlines) - np.arange(len(words))))


def join_strings(parts: Sequence[Strings]) -> Strings:
    texts = [part.text[part.starts[0] : part.starts[-1]] for part in parts]
    sizes = np.concatenate([np.zeros(0, np.int64), *(np.diff(part.starts) for part in parts)])
    return Strings(np.concatenate([*texts, np.zeros(PADDING, np.uint8)]), offsets_of(sizes))


def _windows(text: np.ndarray | bytes, width: int) -> np.ndarray:
    """View the text as one string of this width at every byte, so that NumPy copies many strings in one call."""
    return np.ndarray(len(text) - width + 1, f"S{width}", text, strides=(1,))


def pack(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Strings:
    """Copy these pieces of a text end to end."""
    if len(lengths) < _FEW:
        view, ends = text.data, (starts + lengths).tolist()
        return strings_of([view[start:end] for start, end in zip(starts.tolist(), ends, strict=True)])
    places = offsets_of(lengths)
    packed = np.zeros(places[-1] + PADDING, np.uint8)
    copy_pieces(text, starts, lengths, packed, places)
    return Strings(packed, places)


def copy_pieces(
    text: np.ndarray, starts: np.ndarray, lengths: np.ndarray, target: np.ndarray, places: np.ndarray
) -> None:
    """Copy pieces of a text to these places in the target. All the pieces of one length are copied together."""
    for first in range(0, len(lengths), _ROWS_AT_ONCE):
        some = lengths[first : first + _ROWS_AT_ONCE]
        some = some.astype(np.min_scalar_type(some.max()))  # NumPy sorts small integers by radix.
        order = np.argsort(some, kind="stable")
        for rows in np.split(first + order, np.flatnonzero(np.diff(some.take(order))) + 1):
            if length := int(lengths[rows[0]]):
                _windows(target, length)[places.take(rows)] = _windows(text, length)[starts.take(rows)]


def prefixes_of(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a bytes array of the openings of these pieces of a text, and the rows that it does not hold whole.

    The array is about twice as wide as the average piece at most, so one long piece does not widen every row.
    """
    longest, usual = int(lengths.max(initial=1)), 2 * int(lengths.sum()) // max(len(lengths), 1) + 1
    width = -(-min(longest, usual, PADDING) // 8) * 8
    if starts.max(initial=0) + width > len(text):  # The text is not padded.
        first = starts.min(initial=len(text))
        text, starts = np.append(text[first:], np.zeros(width, np.uint8)), starts - first
    prefixes = _windows(text, width)[starts]
    masks = _windows(b"\xff" * width + bytes(width), width)[::-1].copy().take(lengths, mode="clip")
    np.bitwise_and(prefixes.view(np.uint64), masks.view(np.uint64), out=prefixes.view(np.uint64))
    # NumPy drops the zero bytes at the end of a string, so a piece that ends in one is not whole either.
    return prefixes, np.flatnonzero((lengths > width) | (text[starts + lengths - 1] == 0))
