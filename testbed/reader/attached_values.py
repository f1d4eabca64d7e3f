"""The values of --values become a column. One rank reads them a block at a time, and each keeps its own."""

import numpy as np

from testbed.errors import UserError, count_noun, notes, some_of
from testbed.formats.files import Decoding
from testbed.formats.value_files import GivenValues, ValueBlock, read_value_file
from testbed.machine.world import world
from testbed.storage.shard import Shard

_MOST_NAMED = 3


class Column:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self.numbers, self._lines = np.full(shard.size, np.nan), np.zeros(shard.size, np.int64)
        self.matched, self.has_dates = 0, False

    def fill(self, block: ValueBlock) -> list[tuple[int, str]]:
        """Keep this rank's rows. Return the first that disagrees with an earlier one, as its line and a message."""
        found = self._shard.find(block.docnos)
        rows = np.flatnonzero(found >= 0)
        self.matched += len(rows)
        self.has_dates |= bool(block.are_dates[rows].any())
        firsts = rows[np.unique(found[rows], return_index=True)[1]]
        firsts = firsts[self._lines[found[firsts]] == 0]
        self.numbers[found[firsts]], self._lines[found[firsts]] = block.numbers[firsts], block.lines[firsts]
        return [
            (
                int(block.lines[row]),
                f"{block.docnos.at(row).decode()} has another value here than on line {self._lines[found[row]]}",
            )
            for row in rows[self.numbers[found[rows]] != block.numbers[rows]][:1]
        ]


def read_column(shard: Shard, name: str, source: str | GivenValues, decoding: Decoding, is_quiet: bool) -> Column:
    """Return a number for each of the shard's documents, or NaN if the source has none. All ranks call this."""
    ranks, column, rows, opening = world(), Column(shard), 0, list[str]()
    place = source if isinstance(source, str) else source.place
    blocks = read_value_file(source, name, decoding) if isinstance(source, str) else iter(source.blocks)
    while block := ranks.on_root(lambda: next(blocks, None)):
        rows += len(block.lines)
        opening = opening or block.docnos.between(0, min(rows, _MOST_NAMED)).decode()
        with ranks.local_section():
            conflicts = column.fill(block)
        if conflicts := ranks.least(conflicts):
            raise UserError(f"{place}:{conflicts[0][0]}: {conflicts[0][1]}; remove one of them")
    if not rows:
        raise UserError(f"{place} has no values; give a docno and a number on each line")
    if not (matched := ranks.total(column.matched)):
        with ranks.local_section():
            own = shard.docnos.take(shard.by_docno[shard.live[shard.by_docno]][:_MOST_NAMED]).decode()
        usual = ranks.least(own, _MOST_NAMED)
        raise UserError(
            f"{place}: none of its docnos is in the index. It starts with {some_of(opening)}, "
            f"and the index has {some_of(usual) or 'none'}. Spell them alike, with the docno before the number."
        )
    if matched < rows and ranks.rank == 0 and not is_quiet:
        notes.warning(f"{place}: skipped {count_noun(rows - matched, 'docno')} that the index does not have.")
    return column
