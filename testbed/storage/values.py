"""A partition stores each value as a list of the documents that have it, so a rare one costs little.

    value_names    the names in order, as UTF-8 with a newline between two           uint8
    value_offsets  for each name, and for the end: its offset in values, and the count of those before    2 × int64
    values         one Zstandard frame for each name                                 uint8

A frame has a float64 for each document, and then a uint32 for each: twice the gap from the document before, or from 0,
plus 1 if the number is a date. A partition with no values has none of these arrays.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.formats.documents.batch import VALUE_ROW
from testbed.storage.compression import compress, decompress
from testbed.storage.container import Container
from testbed.strings import offsets_of

BYTES_A_VALUE, _BYTES_A_NAME = 72, 320  # These are the peak costs while a partition is written.


class ValueList(NamedTuple):
    documents: np.ndarray  # These ascend.
    numbers: np.ndarray
    are_dates: np.ndarray

    def between(self, low: int, high: int) -> "ValueList":
        """Return the part for documents low:high, which are then numbered from 0."""
        part = slice(*np.searchsorted(self.documents, [low, high]))
        return ValueList(self.documents[part] - low, self.numbers[part], self.are_dates[part])


class ValueWriter:
    """It holds the values of the documents that are waiting to become a partition."""

    def __init__(self) -> None:
        self._names: dict[str, int] = {}
        self._rows: list[np.ndarray] = []
        self._count = 0

    @property
    def cost(self) -> int:
        return BYTES_A_VALUE * self._count + _BYTES_A_NAME * len(self._names)

    def add(self, rows: np.ndarray, names: Sequence[str], first_document: int) -> None:
        if len(rows):
            rows, used = rows.copy(), np.unique(rows["name"])
            numbers = np.array([self._names.setdefault(names[name], len(self._names)) for name in used.tolist()])
            rows["name"] = numbers[used.searchsorted(rows["name"])]
            rows["document"] += first_document
            self._rows.append(rows)
            self._count += len(rows)

    def arrays(self, order: np.ndarray) -> dict[str, np.ndarray]:
        """Return the arrays for a partition in which document order[i] gets the number i."""
        if not self._rows:
            return {}
        rows, names = np.concatenate(self._rows), sorted(self._names)
        documents = np.argsort(order)[rows["document"]]
        places = np.argsort([self._names[name] for name in names])[rows["name"]]
        by_name, starts = np.argsort(places << 32 | documents), offsets_of(np.bincount(places))
        gaps = np.diff(documents := documents[by_name], prepend=0)
        gaps[starts[:-1]] = documents[starts[:-1]]
        codes, numbers = (2 * gaps + rows["is_date"][by_name]).astype("<u4"), rows["number"][by_name]
        frames = [
            compress(memoryview(numbers[start:end].tobytes() + codes[start:end].tobytes()))
            for start, end in pairwise(starts.tolist())
        ]
        return {
            "value_names": np.frombuffer("\n".join(names).encode(), np.uint8),
            "value_offsets": np.column_stack([offsets_of(np.array(list(map(len, frames)))), starts]),
            "values": np.frombuffer(b"".join(frames), np.uint8),
        }


class ValueReader:
    """It reads one partition's values, those of its deleted documents included."""

    def __init__(self, container: Container) -> None:
        self._container = container

    @cached_property
    def _places(self) -> dict[str, int]:
        names = self._container["value_names"].tobytes().decode().split("\n") if "values" in self._container else []
        return {name: place for place, name in enumerate(names)}

    @cached_property
    def _offsets(self) -> np.ndarray:
        return self._container["value_offsets"] if self._places else np.zeros((1, 2), np.int64)

    def counts(self) -> dict[str, int]:
        return dict(zip(self._places, np.diff(self._offsets[:, 1]).tolist(), strict=True))

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __getitem__(self, name: str) -> ValueList:
        place = self._places[name]
        frame = decompress(self._container.read("values", *self._offsets[place : place + 2, 0].tolist()))
        count = len(frame) // 12
        codes = np.frombuffer(frame, "<u4", count, 8 * count)
        return ValueList(np.cumsum(codes >> 1, dtype=np.int64), np.frombuffer(frame, "<f8", count), codes & 1 == 1)

    @cached_property
    def rows(self) -> np.ndarray:
        """These are all the values, by document. A row's name is its place among the reader's."""
        rows = np.empty(self._offsets[-1, 1], VALUE_ROW)
        for name, place in self._places.items():
            part = rows[slice(*self._offsets[place : place + 2, 1])]
            part["name"], (part["document"], part["number"], part["is_date"]) = place, self[name]
        return rows[np.argsort(rows["document"], kind="stable")]

    def rows_of(self, low: int, kept: np.ndarray) -> np.ndarray:
        """Return the rows of the documents from `low` on that `kept` marks, which are then numbered from 0."""
        rows = self.rows[slice(*self.rows["document"].searchsorted([low, low + len(kept)]))]
        rows = rows[kept[rows["document"] - low]]
        rows["document"] = np.cumsum(kept)[rows["document"] - low] - 1
        return rows

    def are_sound(self, stored: int) -> bool:
        """Return whether each list has its stated count of finite numbers, for distinct documents of the partition."""
        if list(self._places) != sorted(self._places) or len(self._offsets) != len(self._places) + 1:
            return False
        lists = ((count, self[name]) for name, count in self.counts().items())
        return all(
            len(documents) == count and (np.diff(documents, append=stored) > 0).all() and np.isfinite(numbers).all()
            for count, (documents, numbers, _) in lists
        )
