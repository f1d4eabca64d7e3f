"""An index stores numbers and dates for its documents, and they are read as columns."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import numpy as np

from testbed.engine.docnos import find_own
from testbed.engine.options import DocumentValues
from testbed.engine.recent import Recent
from testbed.errors import UserError, some_of
from testbed.formats.values import date_of, value_name
from testbed.machine.world import world
from testbed.storage.partition import Partition
from testbed.storage.shard import Shard

_MOST_COLUMNS = 16


def _live_names(partition: Partition) -> list[str]:
    """A name goes with its last document, so that compacting changes nothing. Few lists need reading to tell that."""
    values, deleted = partition.values, partition.record.stored - partition.record.documents
    counts = values.counts().items()
    return [name for name, count in counts if count > deleted or partition.live[values[name].documents].any()]


class StoredValues(DocumentValues):
    """All ranks make this together."""

    def __init__(self, shard: Shard) -> None:
        self.shard, self._columns = shard, Recent(_MOST_COLUMNS)
        with world().local_section():
            mine = {name for segment in shard.segments for name in _live_names(segment.partition)}
        self.names = frozenset(world().union(mine))

    def column(self, name: str) -> np.ndarray:
        return self._columns(name, lambda: self._read_column(name))

    def _read_column(self, name: str) -> np.ndarray:
        column = np.full(self.shard.size, np.nan)
        for (partition, low, high), first in zip(self.shard.segments, self.shard.starts, strict=False):
            if name in partition.values:
                documents, numbers, _ = partition.values[name].between(low, high)
                column[first + documents] = numbers
        return column

    def has_dates(self, name: str) -> bool:
        for partition, low, high in self.shard.segments:
            if name in partition.values:
                documents, _, are_dates = partition.values[name].between(low, high)
                if partition.live[low + documents[are_dates]].any():
                    return True
        return False

    def counts(self) -> dict[str, int]:
        """Return how many live documents have each value. All ranks call this."""
        mine = Counter[str]()
        with world().local_section():
            for partition, low, high in self.shard.segments:
                values, live = partition.values, partition.live[low:high]
                mine.update({name: int(live[values[name].between(low, high).documents].sum()) for name in values})
        totals = world().reduce(mine, Counter.__add__)
        return {name: totals[name] for name in sorted(self.names)}

    def of_document(self, document: int) -> dict[str, float | date]:
        """Return the values of one of the shard's documents, with dates as dates and whole numbers as integers."""
        [(partition, [number])] = self.shard.by_partition([document])
        lists = ((name, partition.values[name].between(number, number + 1)) for name in partition.values)
        return {
            name: date_of(value) if is_date else int(value) if value.is_integer() and abs(value) < 2**53 else value
            for name, (_, numbers, are_dates) in lists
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
    """Return a value of documents that are numbered as in a Ranking, with NaN where it is missing. All ranks call."""
    name, (is_own, local) = known_name(name, values.names), find_own(shard, documents)
    found = np.full(len(documents), -np.inf)
    with world().local_section():
        found[is_own] = np.fmax(values.column(name)[local], -np.inf)  # Ranks may differ on the maximum of NaN.
    found = world().maximum(found)
    return np.where(found == -np.inf, np.nan, found)
