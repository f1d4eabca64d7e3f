"""`route` delivers new documents to routing profiles. Under MPI, all ranks make the same calls.

Files are shared among the ranks as they are for indexing. Pipes are read by the first rank, which deals out what has
arrived in rounds. A score depends on the profile alone, so no division of the documents shows in the results.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from time import monotonic
from typing import IO, Any

import numpy as np

from testbed.api.profile_runs import describe_profiles, load_profiles
from testbed.api.router import Routed, Router, join_routed
from testbed.api.writing import open_sources, reading_from, tell_what_was_read
from testbed.errors import UserError
from testbed.formats.documents.arrivals import ArrivalReader
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import PAUSE
from testbed.formats.documents.listing import list_once
from testbed.formats.outputs import Output
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.ranked_lists import ResultRows, rank
from testbed.formats.run import Run
from testbed.formats.run_writer import arrival_lines
from testbed.inputs import PathLike, is_path, job
from testbed.learning.routing.applying import note_silent_topics
from testbed.learning.routing.deliveries import Deliveries, DocnoPlaces, join_deliveries, pass_in_order
from testbed.machine.garbage import pause_collector
from testbed.machine.progress import progress
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.records import make_record
from testbed.storage.building import budget_of, check_keep, describe_repeat

Show = Callable[[float, float], None]

_SETTINGS = ("model", "position", "values", "missing", "where", "tag")
_STANDARD_INPUT = "/dev/stdin"
_GATHERING = 0.02  # While a pipe has more, it is read for this many seconds, or for twice the time of the last round.
_MEMORY_WITH_VECTORS = "4M"
_BUFFER_BYTES = 4  # A byte of text costs about this many while it is indexed.


def _is_pipe(path: PathLike) -> bool:
    return path == _STANDARD_INPUT or Path(path).is_fifo() or Path(path).is_char_device()


def _find_pipes(sources: Any) -> tuple[Any, bool]:
    """Return the sources with a path in the place of "-", and whether only the first rank can read them."""
    paths = [sources] if is_path(sources) else sources
    if not isinstance(paths, list | tuple) or not all(map(is_path, paths)):
        return sources, False
    paths = [_STANDARD_INPUT if path == "-" else path for path in paths]
    return paths, world().on_root(lambda: any(map(_is_pipe, paths)))


class Delivery:
    """The profiles have been read and the sources found. Call `collect` or `write` once."""

    @pause_collector()
    def __init__(self, profiles: Any, sources: Any, options: Mapping[str, Any]) -> None:
        reading = reading_from({key: value for key, value in options.items() if key not in _SETTINGS}, route)
        self._profiles, pipeline = load_profiles(profiles, {key: options[key] for key in _SETTINGS if key in options})
        note_silent_topics(self._profiles)
        if self._profiles.embedding:  # Each document then has a score for every topic, so a round must be small.
            reading = reading._replace(memory=_MEMORY_WITH_VECTORS)
        self._topics, self._tag, self._budget = list(self._profiles), pipeline.options.tag, budget_of(reading.memory)
        self._stopwatch, self._sent_before = Stopwatch(), world().bytes_sent
        self._seen, self._keeps_last = DocnoPlaces(check_keep(reading.duplicates)), reading.duplicates == "last"
        self._router = Router(self._profiles, pipeline, self._budget, self._stopwatch)
        sources, self._has_pipes = _find_pipes(sources)
        self._is_shared = world().size > 1 and not (self._has_pipes or self._router.needs_all)
        own = list_once(sources) if self._is_shared else [] if world().rank else sources
        vectors = self._profiles.analysis.is_exact or None
        self._reader = open_sources(own, self._profiles.only_fields, reading, kind=ArrivalReader, vectors=vectors)
        self._has_ended, self._fault, self._dropped = False, list[UserError](), 0
        self.documents = self.deliveries = self._words = 0

    def _gather(self, batches: Iterator[DocumentBatch], seconds: float) -> Iterator[DocumentBatch]:
        """Yield the batches of one round. A fault in the input is kept until those before it have been delivered."""
        room, deadline = self._budget // _BUFFER_BYTES, math.inf
        try:
            for batch in batches:
                if batch is not PAUSE:
                    room, deadline = room - len(batch.text), min(deadline, monotonic() + seconds)
                    yield batch
                has_waited = self._has_pipes and (monotonic() > deadline or (batch is PAUSE and deadline < math.inf))
                if (room <= 0 or has_waited) and not self._router.needs_all:
                    return
        except UserError as fault:
            if self._is_shared:
                raise
            self._fault.append(fault)
        self._has_ended = True

    def _route_own_share(self, show: Show) -> Iterator[Routed]:
        ranks, parts = world(), []
        with ranks.local_section(), self._reader.dealing():
            batches = self._reader.batches(ranks.rank, ranks.size)
            while not self._has_ended:
                for batch in self._gather(batches, math.inf):
                    ranks.stop_if_another_failed()
                    self._router.add(batch)
                    show(self._reader.bytes_done, self._reader.total_bytes)
                parts.append(self._router.route())
        yield join_routed(parts)

    def _route_in_rounds(self, show: Show) -> Iterator[Routed]:
        ranks, arrivals, seconds = world(), self._reader.arrivals(), 0.0
        while not ranks.on_root(lambda: self._has_ended):
            batches: Iterable[DocumentBatch] = self._gather(arrivals, max(_GATHERING, 2 * seconds))
            if ranks.size > 1 and not self._router.needs_all:
                with ranks.local_section():
                    batches = list(batches)
                batches = ranks.exchange([batches[rank :: ranks.size] for rank in range(ranks.size)])[0]
            with ranks.local_section():
                for batch in batches:
                    self._router.add(batch)
                    show(self._reader.bytes_done, self._reader.total_bytes)
                started = monotonic()
                routed = self._router.route()
                seconds = monotonic() - started
            yield routed

    def _rounds(self) -> Iterator[Routed]:
        with nullcontext(lambda done, total: None) if self._has_pipes else progress("Routing", "B") as show:
            yield from self._route_own_share(show) if self._is_shared else self._route_in_rounds(show)

    def _found(self) -> Iterator[Deliveries]:
        """Yield this rank's deliveries, round by round."""
        ranks, rounds = world(), self._rounds()
        for docnos, places, found in [join_routed(list(rounds))] if self._keeps_last else rounds:
            repeats = self._seen.find_repeats(docnos, places)
            self._dropped += len(repeats.places)
            yield found.take(np.flatnonzero(~np.isin(found.places, repeats.places))) if len(repeats.places) else found
            if repeats.first:
                again, first, docno = repeats.first
                raise UserError(describe_repeat(self._reader, docno.decode(), (0, first), (0, again)))
        with ranks.local_section():
            for fault in self._fault:
                raise fault
        self._words, dropped = ranks.sum(np.array([self._router.words, self._dropped])).tolist()
        report = tell_what_was_read(self._reader, self._words, dropped, adding=True, use="searched")
        self.documents = report.documents - dropped
        self._router.finish()

    def _record(self) -> dict[str, Any]:
        profiles, sent = self._profiles, world().bytes_sent - self._sent_before
        index = {"documents": self.documents, "words": self._words, **profiles.analysis.options()}
        batch = TopicBatch(self._topics, [""] * len(self._topics), None, None, self._stopwatch)
        return describe_profiles(make_record(self._router.prepared, index, None, batch, world().size, sent), profiles)

    def _rank(self, found: Deliveries) -> Run:
        self.deliveries += len(found.scores)
        return Run(*rank(ResultRows(self._topics, found.topics, found.docnos, found.scores)), self._tag)

    def collect(self) -> Run:
        """Return the deliveries as a run, on every rank."""
        found = join_deliveries(world().allgather(join_deliveries(list(self._found()))))
        return Run(*self._rank(found).lists, self._tag, self._record())

    def write(self, out: PathLike | None) -> None:
        """Write a run to a file. To a pipe, or with None to standard output, write each delivery as it is found."""
        record: dict[str, Any] = {}
        with ExitStack() as held:
            if out is not None and not world().on_root(lambda: Output(out).is_stream):
                append = held.enter_context(RunOutput(out).stream(lambda: record))
                found = join_deliveries(list(self._found()))
                found = found.take(np.argsort(found.topics))
                for part in pass_in_order(found, found.topics):
                    append(lambda: self._rank(part).lines())  # noqa: B023 (it is called at once)
                record |= self._record()
                return
            with world().local_section():
                file = held.enter_context(Output(out).open()) if out and world().rank == 0 else sys.stdout.buffer
            counts = np.zeros(len(self._topics), np.int64)
            for found in self._found():
                for part in pass_in_order(found, found.places):
                    world().on_root(partial(self._print, part, counts, file))

    def _print(self, found: Deliveries, counts: np.ndarray, file: IO[bytes]) -> None:
        if world().size > 1:
            found = found.take(np.argsort(found.places, kind="stable"))
        file.writelines(
            arrival_lines(ResultRows(self._topics, found.topics, found.docnos, found.scores), counts, self._tag)
        )
        file.flush()
        self.deliveries += len(found.scores)


@job()
def route(
    profiles: Any,
    sources: Any,
    *,
    model: Any = None,
    position: Any = None,
    values: Any = None,
    missing: Any = None,
    where: str | None = None,
    tag: str = "testbed",
    **reading: Any,
) -> Run:
    """Return, for each topic, all the new documents that score above its threshold.

    `sources` and the keywords for reading them are those of `testbed.build`. `tag` names the run. `model` and
    `position` name the user's own code, if the profiles were trained with some. The others are as in `Index.run`.

    From a pipe, SGML, JSON Lines, TSV and CSV are delivered record by record, and other or compressed input a block at
    a time. CSV on standard input needs `format`. Each docno is remembered, at about 130 bytes, so that a repeat is
    found. `duplicates="last"` holds all deliveries until the input ends.
    """
    settings = {"model": model, "position": position, "values": values, "missing": missing, "where": where, "tag": tag}
    return Delivery(profiles, sources, reading | settings).collect()
