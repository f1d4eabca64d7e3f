"""A run's document values and its filter come from --values, --missing and --where.

The engine keeps its work under the identity of these objects, so they are kept for as long as nothing changes.
"""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import values_of
from testbed.engine.options import DocumentFilter, DocumentValues
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, count_noun, notes
from testbed.formats.value_files import GivenValues
from testbed.formats.values import Value, is_free_name
from testbed.inputs import job_inputs, note_input
from testbed.learning.filters import keep_rows
from testbed.machine.world import world
from testbed.pipeline.fingerprints import digest_source
from testbed.pipeline.run_options import RunOptions
from testbed.query.where import TRUE, UNKNOWN, Condition, Name, comparisons_in, evaluate, parse_where, where_error
from testbed.reader.attached_values import read_column
from testbed.reader.snapshot import Snapshot
from testbed.reader.values import known_name
from testbed.storage.shard import Shard

_LAST_YEAR = 10_000


class _WithColumns(DocumentValues):
    """These columns are added to other values, and replace any of the same name."""

    def __init__(self, others: DocumentValues, columns: Mapping[str, np.ndarray], dated: Mapping[str, bool]) -> None:
        self._others, self._columns, self._dated = others, columns, dated
        self.names = others.names.union(columns)

    def column(self, name: str) -> np.ndarray:
        return self._columns[name] if name in self._columns else self._others.column(name)

    def has_dates(self, name: str) -> bool:
        return self._dated[name] if name in self._dated else self._others.has_dates(name)


class ValueMode(NamedTuple):
    is_quiet: bool = False  # The user has had the notes already.
    is_routing: bool = False  # It is then no mistake if no document has a value for which there is a default.


def _version(source: str | GivenValues) -> Hashable:
    """Return what changes with a source's content. A pipe can be read only once, so it lasts for one job."""
    with world().local_section():
        if isinstance(source, GivenValues):
            return source.digest
        note_input(source)
    return world().on_root(lambda: digest_source(source)) or (source, job_inputs())


def _with_defaults(
    values: DocumentValues, shard: Shard, defaults: Mapping[str, float], value_mode: ValueMode
) -> _WithColumns:
    columns = {}
    for written, default in defaults.items():
        try:
            name = known_name(written, values.names)
        except UserError as error:
            if not (value_mode.is_routing and is_free_name(written)):
                raise UserError(f"--missing: {error}") from None
            columns[written] = np.full(shard.size, default)
            continue
        with world().local_section():
            columns[name] = np.nan_to_num(values.column(name), nan=default)
    return _WithColumns(values, columns, {})


def run_values(snapshot: Snapshot, options: RunOptions, value_mode: ValueMode) -> DocumentValues:
    """Return the stored values, with those that the options attach and with their defaults. All ranks call this."""
    values: DocumentValues = snapshot.values
    shard, kept, decoding = snapshot.shard, snapshot.derived_values, options.decoding

    def attach() -> DocumentValues:
        sources, is_quiet = options.values.items(), value_mode.is_quiet
        read = {name: read_column(shard, name, source, decoding, is_quiet) for name, source in sources}
        dated = {name: column.has_dates for name, column in read.items()}
        return _WithColumns(values, {name: column.numbers for name, column in read.items()}, dated)

    if options.values:
        values = kept((decoding, *options.values, *map(_version, options.values.values())), attach)
    if options.missing:
        key = values, value_mode.is_routing, *options.missing.items()
        values = kept(key, lambda: _with_defaults(values, shard, options.missing, value_mode))
    return values


def _names_in(condition: Condition, text: str, values: DocumentValues) -> dict[Name, str]:
    names = {}
    for left, _, right in comparisons_in(condition):
        for side in (side for side in (left, right) if isinstance(side, Name)):
            try:
                names[side] = known_name(side.text, values.names)
            except UserError as error:
                raise where_error(text, side.column, str(error)) from None
    return names


def _check_dates(
    live: np.ndarray, values: DocumentValues, condition: Condition, text: str, names: dict[Name, str]
) -> None:
    """A date counts in years, so comparing one with a number such as 20200131 gives every document the same answer."""
    pairs = (pair for left, _, right in comparisons_in(condition) for pair in ((left, right), (right, left)))
    for name, other in pairs:
        if isinstance(name, Name) and isinstance(other, Value) and (other.is_date or other.number >= _LAST_YEAR):
            with world().local_section():
                own = values.column(names[name])
                has_dates = not other.is_date and values.has_dates(names[name])
                found = [(live & (own < _LAST_YEAR)).any(), (live & (own >= _LAST_YEAR)).any(), has_dates]
            small, large, dates = world().sum(np.array(found, np.int64)).tolist()
            if other.is_date and large and not small:
                problem = f"{name.text} holds no dates, only numbers from {_LAST_YEAR} up; compare it with a number"
                raise where_error(text, name.column, problem)
            if dates and not large:
                problem = f"{name.text} holds dates; compare it with a year or a date such as 2020-01-31"
                raise where_error(text, name.column, problem)


def _make_filter(snapshot: Snapshot, values: DocumentValues, text: str, is_quiet: bool) -> DocumentFilter:
    condition, column, live = parse_where(text), cache(values.column), snapshot.shard.live
    _check_dates(live, values, condition, text, names := _names_in(condition, text, values))
    with world().local_section():
        truth = evaluate(condition, lambda name: column(names[name]))
        counts = [np.count_nonzero(live & (truth == wanted)) for wanted in (TRUE, UNKNOWN)]
    allowed, unknown = world().sum(np.array(counts)).tolist()
    if world().rank == 0 and not is_quiet:
        if unknown:
            lacking = " or ".join(dict.fromkeys(names.values()))
            notes.warning(
                f"--where leaves out {count_noun(unknown, 'document')} with no {lacking}; --missing gives a default."
            )
        if not allowed:
            notes.warning("No document meets the condition of --where.")
    return DocumentFilter(live & (truth == TRUE))


def run_filter(
    snapshot: Snapshot, values: DocumentValues, text: str | None, value_mode: ValueMode
) -> DocumentFilter | None:
    """Return the filter for a condition over these values. All ranks call this."""
    if text is None:
        return None
    return snapshot.derived_values((values, text), lambda: _make_filter(snapshot, values, text, value_mode.is_quiet))


def keep_allowed(corpus: Corpus, where: DocumentFilter | None, ranking: Ranking) -> Ranking:
    """Drop the results that the filter does not allow. A stage that brings in documents calls this on all ranks."""
    return ranking if where is None else keep_rows(ranking, values_of(corpus, where.allowed, ranking.documents) > 0)
