"""The values of --values become a column. Each row goes only to the rank that has its document."""

import numpy as np

from testbed.errors import UserError, count_noun, notes, some_of
from testbed.formats.files import Decoding
from testbed.formats.value_files import GivenValues, ValueBlock, read_value_file
from testbed.machine.world import world
from testbed.storage.docno_directory import address_finder, send_to_addresses
from testbed.storage.shard import Shard
from testbed.strings import strings_of

_MOST_NAMED = 3
_NO_ROWS = ValueBlock(strings_of([]), np.zeros(0), np.zeros(0, bool), np.zeros(0, np.int64))


class Column:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self.numbers, self._lines = np.full(shard.size, np.nan), np.zeros(shard.size, np.int64)
        self.matched, self.has_dates = 0, False

    def fill(
        self, documents: np.ndarray, numbers: np.ndarray, are_dates: np.ndarray, lines: np.ndarray
    ) -> list[tuple[int, str]]:
        """Keep these rows. Return the first that disagrees with an earlier one, as its line and a message."""
        self.matched += len(documents)
        self.has_dates |= bool(are_dates.any())
        firsts = np.unique(documents, return_index=True)[1]
        firsts = firsts[self._lines[documents[firsts]] == 0]
        self.numbers[documents[firsts]], self._lines[documents[firsts]] = numbers[firsts], lines[firsts]
        for row in np.flatnonzero(self.numbers[documents] != numbers)[:1]:
            docno, earlier = self._shard.docnos.at(documents[row]).decode(), self._lines[documents[row]]
            return [(int(lines[row]), f"{docno} has another value here than on line {earlier}")]
        return []


def read_column(shard: Shard, name: str, source: str | GivenValues, decoding: Decoding, is_quiet: bool) -> Column:
    """Return a number for each of the shard's documents, or NaN if the source has none. All ranks call this."""
    ranks, column, rows, opening = world(), Column(shard), 0, list[str]()
    place = source if isinstance(source, str) else source.place
    blocks = read_value_file(source, name, decoding) if isinstance(source, str) else iter(source.blocks)
    find = address_finder(shard)
    for block in ranks.deal(blocks):
        docnos, *columns = block or _NO_ROWS
        rows += docnos.size
        opening = opening or docnos.between(0, min(rows, _MOST_NAMED)).decode()
        own_rows = send_to_addresses(find(docnos), *columns)
        with ranks.local_section():
            conflicts = column.fill(*own_rows)
        if conflicts := ranks.least(conflicts):
            raise UserError(f"{place}:{conflicts[0][0]}: {conflicts[0][1]}; remove one of them")
    if not (rows := ranks.total(rows)):
        raise UserError(f"{place} has no values; give a docno and a number on each line")
    if not (matched := ranks.total(column.matched)):
        with ranks.local_section():
            own = shard.docnos.take(shard.by_docno[shard.live[shard.by_docno]][:_MOST_NAMED]).decode()
        usual, opening = ranks.least(own, _MOST_NAMED), ranks.broadcast(opening)
        raise UserError(
            f"{place}: none of its docnos is in the index. It starts with {some_of(opening)}, "
            f"and the index has {some_of(usual) or 'none'}. Spell them alike, with the docno before the number."
        )
    if matched < rows and ranks.rank == 0 and not is_quiet:
        notes.warning(f"{place}: skipped {count_noun(rows - matched, 'docno')} that the index does not have.")
    return column
