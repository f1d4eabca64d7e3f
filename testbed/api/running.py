"""Python collects a run's batches into a `Run`, and the command writes each one and lets it go."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from testbed.engine.match.arrays import NO_DOCUMENTS
from testbed.engine.ranking import Ranking, concatenate
from testbed.errors import notes, some_of
from testbed.formats.outputs.appending import stream_file, stream_printed
from testbed.formats.ranked_lists import RankedLists
from testbed.formats.run import Run
from testbed.inputs import PathLike
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.pipeline.batch import MOST_RESULTS, QUERY_COST, TopicBatch, flow, topics_without_results
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.records import make_record
from testbed.reader.snapshot import Snapshot
from testbed.strings import strings_of

_TOO_FEW_FOR_PROGRESS = 16  # So few topics are one batch, unless they are ranked very deeply.
_FEWEST_STREAMED = 1 << 17  # A batch that is written at once may always have this many results.
_NO_RESULTS = Ranking(NO_DOCUMENTS, NO_DOCUMENTS, NO_DOCUMENTS, lambda: strings_of([]))


class Written(NamedTuple):
    topics: int
    results: int


def _join(rankings: list[Ranking]) -> Ranking:
    """A Run has no use for the documents' numbers, which would be two thirds of the copying."""
    return concatenate([ranking._replace(documents=NO_DOCUMENTS) for ranking in rankings])


class PlannedRun:
    """The stages have been prepared and the topics read. Call `collect` or `write` once, on all ranks."""

    def __init__(self, snapshot: Snapshot, prepared: Prepared, batch: TopicBatch, source: Any = None) -> None:
        self._snapshot, self._prepared, self._batch, self._source = snapshot, prepared, batch, source
        self._ranks = world()
        self._sent_before = self._ranks.bytes_sent

    def _record_maker(self) -> Callable[[], dict[str, Any]]:
        """Call this after the last batch. What it returns holds nothing that the user could change meanwhile."""
        source = self._source.copy() if type(self._source) in (dict, list) else self._source
        ranks, sent = self._ranks.size, self._ranks.bytes_sent - self._sent_before
        return partial(make_record, self._prepared, self._snapshot.description, source, self._batch, ranks, sent)

    def _note_empty(self, empty: list[str]) -> None:
        if empty and self._ranks.rank == 0:
            names = f"topic{'s' * (len(empty) > 1)} {some_of(empty)}"
            notes.warning(f"No results for {names}: no search word is left, or nothing matches.")

    def _flow(self, consume: Callable[[list[str], Ranking], object], most: int = MOST_RESULTS) -> None:
        """Give each batch's results to `consume`, save its queries, and tell the user how the run goes."""
        path, total, done, empty = self._prepared.options.save_queries, len(self._batch.topics), 0, list[str]()

        def deliver(batch: TopicBatch) -> None:
            nonlocal done
            if save:
                save(lambda: query_lines(batch.topics, batch.queries))
            empty.extend(topics_without_results(batch))
            show(done := done + len(batch.topics), total)
            consume(batch.topics, batch.ranking)

        with (
            progress("Searching", " topics") as show,
            nullcontext() if path is None else stream_file(path, "queries") as save,
        ):
            flow(self._prepared.steps, self._batch, deliver, most)
        self._prepared.finish()
        self._note_empty(empty)

    def collect(self) -> Run:
        prepared, batch = self._prepared, self._batch
        if len(batch.topics) <= _TOO_FEW_FOR_PROGRESS and prepared.options.save_queries is None:
            ranking = (batch := prepared.answer(batch)).ranking
            if len(batch.topics) > 1 or not len(ranking.scores):
                self._note_empty(topics_without_results(batch))
        else:
            rankings: list[Ranking] = []
            self._flow(lambda topics, ranking: rankings.append(ranking))
            ranking = _join(rankings)
        return self._run_of(ranking)

    def collect_for_caller(self) -> Run:
        """Do what `collect` does, on the ranks of a team. Only the first is sure to get the whole run."""
        from testbed.machine.socket_world import SocketWorld
        from testbed.pipeline.topic_shares import are_topics_divisible, rank_in_shares

        ranks, prepared, batch = self._ranks, self._prepared, self._batch
        if not isinstance(ranks, SocketWorld) or not are_topics_divisible(prepared, len(batch.topics), ranks.size):
            return self.collect()
        with progress("Searching", " topics") as show:
            rankings = rank_in_shares(ranks, prepared, batch, show)
        if ranks.rank:
            return self._run_of(_NO_RESULTS)
        self._note_empty(topics_without_results(batch.with_ranking(ranking := _join(rankings))))
        return self._run_of(ranking)

    def _run_of(self, ranking: Ranking) -> Run:
        prepared, batch, record = self._prepared, self._batch, self._record_maker()
        is_lazy = prepared.is_kept and not batch.weights  # Files and weights could change before it is asked for.
        return Run(
            batch.topics,
            ranking.offsets,
            ranking.scores,
            ranking.docnos,
            prepared.options.tag,
            record if is_lazy else record(),
        )

    def write(self, out: PathLike | None, review: Callable[[dict[str, Any]], None] | None = None) -> Written:
        """Write the run and its record, or with None print the run. Only one batch is in memory at a time.

        `review` sees the record, with the run's checksum, before any of the run appears. It may add to it, or raise.
        """
        from testbed.formats.outputs.runs import RunOutput
        from testbed.formats.run_writer import run_lines

        prepared, results, record, checksum = self._prepared, 0, dict[str, Any](), ""
        tag = prepared.options.tag
        # Queries of one batch share the work of reading lists, which matters more the larger the collection is.
        most = min(max(self._snapshot.documents, _FEWEST_STREAMED), MOST_RESULTS)

        def consume(topics: list[str], ranking: Ranking) -> None:
            nonlocal results, checksum
            checksum = append(lambda: run_lines(RankedLists(topics, *ranking[:2], ranking.docnos()), tag))
            results += len(ranking.scores)
            self._batch.stopwatch.lap("write")

        if out is None and not review and prepared.options.syntax and len(self._batch.topics) * QUERY_COST > most:
            flow(prepared.steps[:1], self._batch, bool, most)  # Every query is parsed, as printing cannot be undone.
        with stream_printed(bool(review)) if out is None else RunOutput(out).stream(lambda: record) as append:
            self._flow(consume, most)
            record |= self._record_maker()()
            if review:
                record["checksum"] = checksum
                review(record)
        return Written(len(self._batch.topics), results)


def query_lines(topics: Iterable[str], queries: Iterable[object]) -> Iterator[bytes]:
    """Yield queries as a topic file in the query language."""
    return (f"{topic}\t{query}\n".encode() for topic, query in zip(topics, queries, strict=True))
