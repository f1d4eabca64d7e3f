"""Carrying out a run. Python collects its batches into a `Run`, and the command writes each one and lets it go."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

from xxhash import xxh3_128

from testbed.api.records import as_run, make_record
from testbed.api.retrieval import MOST_RESULTS, Answers, Retrieval
from testbed.api.saved_queries import query_writer
from testbed.api.settings import settings_from
from testbed.engine.match.checks import check_queries
from testbed.engine.ranking import Ranking, concatenate
from testbed.errors import UserError, notes, some_of
from testbed.formats.files import PathLike
from testbed.formats.run import Run
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.reader.snapshot import Snapshot

_FEWEST_STREAMED = 1 << 17  # A batch that is written at once may always have this many results.


class Written(NamedTuple):
    topics: int
    results: int


class PlannedRun(NamedTuple):
    """The settings have been checked and the topics read. Call `collect` or `write` once, on all ranks."""

    retrieval: Retrieval
    topics: list[str]
    answer_batches: Callable[[], Iterator[Answers]]
    make_record: Callable[[], dict[str, Any]]
    check: Callable[[], None]  # It looks ahead for mistakes that a later batch would meet.

    def _batches(self) -> Generator[Answers, None, None]:
        """Yield the batches, save their queries, and tell the user how the run goes."""
        path, done, empty = self.retrieval.settings.save_queries, 0, list[str]()
        with progress("Searching", " topics") as show, nullcontext() if path is None else query_writer(path) as save:
            for answers in self.answer_batches():
                if save:
                    save(zip(answers.topics, answers.queries, strict=True))
                offsets = answers.ranking.offsets
                empty += compress(answers.topics, (offsets[1:] == offsets[:-1]).tolist())
                show(done := done + len(answers.topics), len(self.topics))
                yield answers
                del answers  # Otherwise it would be held while the next batch is made.
        if empty and world().rank == 0:
            names = f"topic{'s' * (len(empty) > 1)} {some_of(empty)}"
            notes.warning(f"No results for {names}: no search word is left, or nothing matches.")

    def collect(self) -> Run:
        ranking = concatenate([answers.ranking for answers in self._batches()])
        return as_run(self.topics, ranking, self.retrieval.settings.tag, self.make_record())

    def write(self, out: PathLike | None, review: Callable[[dict[str, Any]], None] | None = None) -> Written:
        """Write the run and its record, or with None print the run. Only one batch is in memory at a time.

        `review` sees the record, with the run's checksum, before any of the run appears. It may add to it, or raise.
        """
        from testbed.formats.outputs.runs import RunOutput
        from testbed.formats.run_writer import run_lines

        retrieval, results, record, checksum = self.retrieval, 0, dict[str, Any](), xxh3_128()
        # Queries of one batch share the work of reading lists, which matters more the larger the collection is.
        retrieval.most_results = min(max(retrieval.snapshot.documents, _FEWEST_STREAMED), MOST_RESULTS)

        def lines(topics: list[str], ranking: Ranking) -> Iterator[memoryview]:
            for chunk in run_lines(as_run(topics, ranking, retrieval.settings.tag)):
                if review:
                    checksum.update(chunk)
                yield chunk

        if out is None and not review:
            self.check()  # What has been printed cannot be taken back.
        output = _printer(hold_back=bool(review)) if out is None else RunOutput(out).stream(lambda: record)
        with output as append, closing(self._batches()) as batches:
            for topics, _, ranking in batches:
                append(partial(lines, topics, ranking))
                results += len(ranking.scores)
                del ranking
                retrieval.stopwatch.lap("write")
            record |= self.make_record()
            if review:
                record["checksum"] = world().on_root(checksum.hexdigest)
                review(record)
        return Written(len(self.topics), results)


@contextmanager
def _printer(hold_back: bool) -> Iterator[Callable[[Callable[[], Any]], None]]:
    """Give `append(make_lines)` for standard output. Lines that are held back wait in a temporary file."""
    with tempfile.TemporaryFile() if hold_back else nullcontext(sys.stdout.buffer) as file:
        yield lambda make_lines: world().on_root(lambda: file.writelines(make_lines()))
        if hold_back:
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout.buffer)


def plan_run(snapshot: Snapshot, source: Any, profiles: Any, options: Mapping[str, Any]) -> PlannedRun:
    if (source is None) == (profiles is None):
        raise UserError("give either topics (--topics) or routing profiles (--profiles)")
    if profiles is not None:
        from testbed.api.routing import prepare_run

        retrieval, ids, queries, describe = prepare_run(snapshot, profiles, options)
        return PlannedRun(
            retrieval,
            ids,
            partial(retrieval.rank_batches, ids, queries),
            describe,
            partial(check_queries, retrieval.corpus, queries),
        )
    retrieval = Retrieval(snapshot, settings_from(options))
    topics, own_docnos = retrieval.read_topics(source)
    return PlannedRun(
        retrieval,
        list(topics),
        partial(retrieval.answer_batches, topics, own_docnos),
        partial(make_record, retrieval, source, topics),
        partial(retrieval.check_syntax, topics),
    )
