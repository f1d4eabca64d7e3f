"""Documents that arrive a few at a time need not have the values that --values, --missing and --where name."""

from collections.abc import Mapping

import numpy as np

from testbed.engine.options import DocumentFilter, DocumentValues
from testbed.errors import UserError, count_noun, locate_errors, notes
from testbed.formats.value_files import read_value_file
from testbed.formats.value_styles import COMMA, DAY, DOTTED, MONTH, POINT, require_settled
from testbed.formats.values import value_name
from testbed.machine.world import world
from testbed.pipeline.run_options import RunOptions
from testbed.pipeline.run_values import ValueMode, run_filter
from testbed.query.where import Name, comparisons_in, parse_where
from testbed.reader.attached_values import Column
from testbed.reader.snapshot import Snapshot
from testbed.reader.values import known_name

_Styles = dict[str, set[int]]  # These are the styles so far of each stored value that has been read.


def _require_one_reading(name: str, styles: set[int]) -> None:
    """The documents that happen to arrive with a cell must not settle it, as the result would depend on the batch."""
    evidence = {POINT, COMMA} if {DOTTED, COMMA} <= styles else set()
    try:
        require_settled(name, styles - {DAY, MONTH, POINT, COMMA} | evidence)
    except UserError as error:
        raise UserError(f"each document that arrives is read by itself, but {error}") from None


class _Values(DocumentValues):
    def __init__(
        self, snapshot: Snapshot, attached: dict[str, Column], defaults: Mapping[str, float], styles: _Styles
    ) -> None:
        self._styles = styles
        self._stored, self._size, self._attached = snapshot.values, snapshot.shard.size, attached
        self.present = self._stored.names.union(attached)
        self._defaults = {name if name in self.present else value_name(name): one for name, one in defaults.items()}
        self.names = self.present.union(self._defaults)

    def column(self, name: str) -> np.ndarray:
        if name not in self.present:
            return np.full(self._size, self._defaults[name])
        if name not in self._attached:
            self._styles[name] = self._styles.get(name, set()) | self._stored.styles[name]
            _require_one_reading(name, self._styles[name])
        found = self._attached[name].numbers if name in self._attached else self._stored.column(name)
        return np.where(np.isnan(found), self._defaults.get(name, np.nan), found)

    def has_dates(self, name: str) -> bool:
        return self._attached[name].has_dates if name in self._attached else self._stored.has_dates(name)


class ArrivalValues:
    """All ranks make it and finish it. Each keeps the attached values whole, as any document may come to it."""

    def __init__(self, options: RunOptions) -> None:
        self._options, sources = options, options.values or {}
        self._blocks = world().on_root(
            lambda: {
                name: list(read_value_file(source, name, options.decoding))
                if isinstance(source, str)
                else source.blocks
                for name, source in sources.items()
            }
        )
        comparisons = comparisons_in(parse_where(options.where)) if options.where is not None else ()
        self._asked = [side.text for left, _, right in comparisons for side in (left, right) if isinstance(side, Name)]
        self._defaults = dict.fromkeys(self._asked, np.nan) | (options.missing or {})
        self._seen, self._lacking = set(map(value_name, options.missing or ())), 0
        self._styles: _Styles = {}

    def _attach(self, snapshot: Snapshot, name: str) -> Column:
        column, source = Column(snapshot.shard), self._options.values[name]
        for docnos, *columns in self._blocks[name]:
            rows = np.flatnonzero((found := snapshot.shard.find(docnos)) >= 0)
            for line, conflict in column.fill(found[rows], *(one[rows] for one in columns)):
                raise UserError(f"{getattr(source, 'place', source)}:{line}: {conflict}; remove one of them")
        return column

    def of(self, snapshot: Snapshot) -> tuple[DocumentValues, DocumentFilter | None]:
        """Return the values of some documents, and which of them meet the condition. A rank calls this alone."""
        attached = {name: self._attach(snapshot, name) for name in self._blocks}
        values = _Values(snapshot, attached, self._defaults, self._styles)
        self._seen |= values.present
        if where := run_filter(snapshot, values, self._options.where, ValueMode(is_quiet=True)):
            lacking = [np.isnan(values.column(known_name(name, values.names))) for name in self._asked]
            self._lacking += int((np.any(lacking, axis=0) & ~where.allowed).sum())
        return values, where

    def finish(self) -> None:
        """Refuse a condition on a value that no document had, and tell of those that lacked one."""
        seen, lacking = world().union(self._seen), world().total(self._lacking)
        styles = world().union({(name, style) for name, own in self._styles.items() for style in own})
        for name in sorted({name for name, _ in styles}):
            _require_one_reading(name, {style for other, style in styles if other == name})
        with locate_errors("--where"):
            names = " or ".join(dict.fromkeys(known_name(name, seen) for name in self._asked))
        if lacking and world().rank == 0:
            documents = count_noun(lacking, "document")
            notes.warning(f"--where leaves out {documents} with no {names}; --missing gives a default.")
