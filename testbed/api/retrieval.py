"""The stages of a run: topics -> queries -> ranking -> run."""

import os
from functools import partial
from typing import Any

from testbed.api.fingerprints import digest_files, digest_value
from testbed.api.scoring import scoring_for
from testbed.api.settings import Settings
from testbed.api.snapshot import Snapshot
from testbed.api.terms import resolve_rewritten
from testbed.engine.batch import search
from testbed.engine.ranking import Ranking
from testbed.errors import UserError, notes, some_of
from testbed.formats.outputs import Output
from testbed.formats.run import Run
from testbed.formats.topics import read_topics
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.methods import recorded_name
from testbed.query.analyzer import Analyzer, stop_words
from testbed.query.tree import Listed, Phrase, Query
from testbed.version import __version__


class Retrieval:
    """A snapshot with a run's settings. Under MPI, all ranks make the same calls."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.stopwatch = Stopwatch()
        self._sent_before = world().bytes_sent
        self.snapshot, self.settings = snapshot, settings
        self.corpus = snapshot.corpus(settings.case, settings.stem)
        self.scoring = scoring_for(settings, self.corpus)
        stop = world().once(lambda: stop_words(settings.stop, settings.decoding, self.corpus.analysis))
        self.analyzer = Analyzer(self.corpus.analysis, stop, settings.numbers)

    def topics(self, source: Any) -> dict[str, str]:
        topics = world().once(lambda: read_topics(source, **self.settings.topic_options))
        self.stopwatch.lap("read")
        return topics

    def queries(self, topics: dict[str, str]) -> list[Query]:
        settings, model = self.settings, self.scoring.model
        rewrites = "query_terms" in model.parts
        with_pairs = rewrites or bool(settings.phrases)
        if settings.syntax:
            from testbed.query.parser import parse_queries

            queries = parse_queries(topics, self.analyzer, with_pairs)
        else:
            queries = self.analyzer.queries(list(topics.values()), with_pairs)
        if rewrites:
            queries = [resolve_rewritten(self.corpus, query, model.rewritten(query)) for query in queries]
        if settings.phrases:
            if settings.phrase_budget is not None:
                from testbed.learning.pairs import limit_pairs

                queries = limit_pairs(self.corpus, queries, settings.phrase_budget)
            for query in queries:
                for phrase in map(Phrase, query.pairs):
                    query.terms[phrase] = query.terms.get(phrase, 0.0) + float(settings.phrases)
        if settings.thesaurus is not None:
            from testbed.api.thesaurus import expanded

            queries = expanded(queries, list(topics.values()), settings, self.analyzer)
        if settings.rerank is not None:
            queries = self._restricted_to_run(list(topics), queries)
        if settings.clusters is not None:
            from testbed.api.clustering import restricted_to_clusters

            queries = restricted_to_clusters(self.corpus, queries, settings)
        self.stopwatch.lap("analyse")
        return queries

    def _restricted_to_run(self, topics: list[str], queries: list[Query]) -> list[Query]:
        from testbed.engine.docnos import local_numbers, numbers_of
        from testbed.formats.run_reader import read_run

        def read() -> list[tuple[str, ...]]:
            settings = self.settings
            run = read_run(settings.rerank, encoding=settings.encoding, encoding_errors=settings.encoding_errors)
            if topics and not run.keys() & set(topics):
                raise UserError(f"--rerank: the run has topics {some_of(run)}, and none of {some_of(topics)}")
            return [tuple(docno for docno, _ in run.get(topic, ())) for topic in topics]

        listed = world().once(read)
        docnos = list(dict.fromkeys(docno for docnos in listed for docno in docnos))
        if missing := [docnos[at] for at in (numbers_of(self.corpus, docnos) < 0).nonzero()[0]]:
            raise UserError(f"--rerank: the run has documents that the index does not: {some_of(missing)}")
        groups = (local_numbers(self.corpus, numbers_of(self.corpus, list(docnos))) for docnos in listed)
        nodes = (Listed((), (group,), len(docnos)) for group, docnos in zip(groups, listed, strict=True))
        return list(map(Query.restricted_to, queries, nodes))

    def retrieve(self, topics: dict[str, str]) -> tuple[list[Query], Ranking]:
        """The queries as they were finally asked, and their results."""
        queries = self.queries(topics)
        if self.settings.feedback:
            queries = self._fed_back(dict(zip(topics, queries, strict=True)))
        return queries, self.rank(queries)

    def _fed_back(self, queries: dict[str, Query]) -> list[Query]:
        from testbed.api.feedback import fed_back

        # A user judges the list that a run would show. Smoothing it for pseudo feedback would only cost time.
        first_search = partial(self._search if self.settings.judgments is None else self.rank, list(queries.values()))
        logarithmic = "addend" in self.scoring.model.parts  # as query likelihood has
        expanded = fed_back(self.corpus, queries, self.settings, first_search, self.analyzer.stop, logarithmic)
        self.stopwatch.lap("feedback")
        return expanded

    def rank(self, queries: list[Query], k: int | None = None) -> Ranking:
        k = k or self.settings.k
        if not self.settings.smooth:
            return self._search(queries, k)
        from testbed.learning.smoothing import find_smoothing, smooth

        smoothing = find_smoothing(self.settings.smooth)
        ranking = smooth(self.corpus, self._search(queries, max(k, smoothing.docs)), smoothing, self.analyzer.stop, k)
        self.stopwatch.lap("smooth")
        return ranking

    def _search(self, queries: list[Query], k: int) -> Ranking:
        return search(self.corpus, queries, self.scoring, k, self.stopwatch)

    @property
    def model_name(self) -> str:
        """With all its parameters."""
        model = self.scoring.model
        return str(model) if isinstance(self.settings.model, str) else recorded_name(model)

    def as_run(self, topics: list[str], ranking: Ranking, source: Any = None) -> Run:
        settings = self.settings._replace(model=self.model_name).recorded()
        record = {
            "version": __version__,
            "index": self.snapshot.description,
            "topics": _recorded_topics(source),
            "settings": settings,
            "fingerprints": {"files": digest_files(settings)},
            "ranks": world().size,
            "seconds": self.stopwatch.seconds,
            "bytes_sent": world().bytes_sent - self._sent_before,
        }
        return Run(topics, ranking.offsets, ranking.scores, ranking.docnos, self.settings.tag, record)

    def run(self, source: Any) -> Run:
        topics = self.topics(source)
        if self.settings.save_queries is not None:
            world().once(Output(self.settings.save_queries, "queries").check)
        queries, ranking = self.retrieve(topics)
        run = self.as_run(list(topics), ranking, source)
        if isinstance(source, str | os.PathLike):  # other topics are in the record whole
            run.record["fingerprints"]["topics"] = digest_value(topics)
        if self.settings.save_queries is not None:
            from testbed.api.saved_queries import save_queries

            save_queries(dict(zip(topics, queries, strict=True)), self.settings.save_queries)
        _note_empty_topics(run)
        return run


def _recorded_topics(source: Any) -> str | dict[str, Any] | None:
    if isinstance(source, list | tuple):
        source = dict(enumerate(source, 1))
    if isinstance(source, dict):
        return dict(zip(map(str, source), source.values(), strict=True))
    return str(source) if isinstance(source, str | os.PathLike) else None


def _note_empty_topics(run: Run) -> None:
    empty = (run.offsets[1:] == run.offsets[:-1]).nonzero()[0]
    if len(empty) and world().rank == 0:
        names = some_of(run.topics[number] for number in empty)
        notes.warning(
            f"No results for topic{'s' * (len(empty) > 1)} {names}: no search word is left, or nothing matches."
        )
