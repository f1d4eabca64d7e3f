"""An index stores numbers and dates for its documents, and they are read as columns."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date

import numpy as np

from testbed.engine.docnos import find_own
from testbed.engine.options import DocumentValues
from testbed.engine.recent import Recent
from testbed.errors import UserError, some_of
from testbed.formats.value_styles import name_and_style, require_settled, settle, stored_name, styles_to_read
from testbed.formats.values import date_of, value_name
from testbed.machine.world import world
from testbed.storage.partition import Partition
from testbed.storage.shard import Shard
from testbed.storage.values import ValueList

_MOST_COLUMNS = 16


def _live_names(partition: Partition) -> list[str]:
    """Return the names of the values that live documents have, so that compacting changes nothing."""
    values, deleted = partition.values, partition.record.stored - partition.record.documents
    counts = values.counts().items()
    return [name for name, count in counts if count > deleted or partition.live[values[name].documents].any()]


def _names_in(partition: Partition) -> list[str]:
    return sorted({name_and_style(stored)[0] for stored in partition.values})


class StoredValues(DocumentValues):
    """It reads the values that an index stores. All ranks make it together."""

    def __init__(self, shard: Shard) -> None:
        self.shard, self._columns = shard, Recent(_MOST_COLUMNS)
        with world().local_section():
            mine = {name for segment in shard.segments for name in _live_names(segment.partition)}
        self.styles: dict[str, set[int]] = {}
        for name, style in map(name_and_style, world().union(mine)):
            self.styles.setdefault(name, set()).add(style)
        self.names = frozenset(self.styles)

    def _lists(self, name: str, partition: Partition, low: int, high: int) -> Iterator[ValueList]:
        """Yield the settled values of the documents low:high, in a list for each style."""
        styles = self.styles.get(name, set())
        for style in styles_to_read(styles):
            if (stored := stored_name(name, style)) in partition.values:
                found = partition.values[stored].between(low, high)
                yield found._replace(numbers=settle(found.numbers, style, styles))

    def column(self, name: str) -> np.ndarray:
        return self._columns(name, lambda: self._read_column(name))

    def _read_column(self, name: str) -> np.ndarray:
        require_settled(name, self.styles.get(name, set()))
        column = np.full(self.shard.size, np.nan)
        for segment, first in zip(self.shard.segments, self.shard.starts, strict=False):
            for documents, numbers, _ in self._lists(name, *segment):
                column[first + documents] = numbers
        return column

    def has_dates(self, name: str) -> bool:
        return any(
            partition.live[low + documents[are_dates]].any()
            for partition, low, high in self.shard.segments
            for documents, _, are_dates in self._lists(name, partition, low, high)
        )

    def counts(self) -> dict[str, int]:
        """Return how many live documents have each value. All ranks call this."""
        mine = Counter[str]()
        with world().local_section():
            for partition, low, high in self.shard.segments:
                for name in _names_in(partition):
                    lists = self._lists(name, partition, low, high)
                    mine[name] += sum(int(partition.live[low + found.documents].sum()) for found in lists)
        totals = world().reduce(mine, Counter.__add__)
        return {name: totals[name] for name in sorted(self.names)}

    def of_document(self, document: int) -> dict[str, float | date]:
        """Return the values of one of the shard's documents, with dates as dates and whole numbers as integers."""
        [(partition, [number])] = self.shard.by_partition([document])
        return {
            name: date_of(value) if is_date else int(value) if value.is_integer() and abs(value) < 2**53 else value
            for name in _names_in(partition)
            for _, numbers, are_dates in self._lists(name, partition, number, number + 1)
            for value, is_date in zip(numbers.tolist(), are_dates.tolist(), strict=True)
        }


def known_name(written: str, names: Collection[str]) -> str:
    """Return the name of the value that the user means. A key may be written as it was in the documents."""
    for name in (written, value_name(written)):
        if name in names:
            return name
    raise UserError(
        f"no document has a value {written[:60]!r}; the values are: {some_of(sorted(names), 20) or 'none'}. "
        "A value is a number or a date such as 2020-01-31 among the documents' keys, or comes from --values."
    )


def look_up(values: DocumentValues, shard: Shard, name: str, documents: np.ndarray) -> np.ndarray:
    """Return a value of documents numbered as in a Ranking, with NaN for a missing one. All ranks call this."""
    name, (is_own, local) = known_name(name, values.names), find_own(shard, documents)
    found = np.full(len(documents), -np.inf)
    with world().local_section():
        found[is_own] = np.fmax(values.column(name)[local], -np.inf)  # Ranks may differ on the maximum of NaN.
    found = world().maximum(found)
    return np.where(found == -np.inf, np.nan, found)
