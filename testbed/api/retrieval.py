"""The stages of a run: topics -> queries -> rankings. Topics pass through them a batch at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from testbed.api.scoring import scoring_for
from testbed.api.settings import Settings
from testbed.engine.batch import batches
from testbed.engine.docnos import numbers_of
from testbed.engine.match.checks import check_queries
from testbed.engine.ranking import Ranking, concatenate
from testbed.errors import UserError
from testbed.formats.topics import read_topics_and_ids
from testbed.learning.batching import split_by_size
from testbed.learning.filters import exclude_documents
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.methods import recorded_name
from testbed.query.analyzer import Analyzer, stop_words
from testbed.query.tree import Listed, Phrase, Query, walk
from testbed.reader.snapshot import Snapshot
from testbed.reader.terms import resolve_rewritten

# A batch's memory is measured in results, each of which takes about 50 bytes on its way to a file.
MOST_RESULTS = 1 << 21
_QUERY_COST = 128  # A query, with what feedback adds to it, counts as this many results.
_LISTED_PER_RESULT = 8  # This many documents that a query is restricted to count as one result.


class Answers(NamedTuple):
    """These are some consecutive topics, their queries as they were finally asked, and their results."""

    topics: list[str]
    queries: list[Query]
    ranking: Ranking


def _listed_counts(query: Query) -> list[int]:
    return [] if query.select is None else [part.count for part in walk(query.select) if isinstance(part, Listed)]


def _part(own: np.ndarray | None, part: slice) -> np.ndarray | None:
    return None if own is None else own[part]


class Retrieval:
    """It holds a snapshot and the settings of one run. Under MPI, all ranks make the same calls."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.stopwatch = Stopwatch()
        self.bytes_sent_before = world().bytes_sent
        self.snapshot, self.settings = snapshot, settings
        self.corpus = snapshot.corpus(settings.case, settings.stem)
        self.scoring = scoring_for(settings, self.corpus)
        stop = world().on_root(lambda: stop_words(settings.stop, settings.decoding, self.corpus.analysis))
        self.analyzer = Analyzer(self.corpus.analysis, stop, bool(settings.numbers))
        self.most_results = MOST_RESULTS  # A caller that keeps only one batch at a time may lower this.
        self._smoothing = None
        if settings.smooth:
            from testbed.learning.smoothing import find_smoothing

            self._smoothing = find_smoothing(settings.smooth)

    @property
    def model_name(self) -> str:
        """The name includes the values of all the model's parameters."""
        model = self.scoring.model
        return str(model) if isinstance(self.settings.model, str) else recorded_name(model)

    def read_topics(self, source: Any) -> tuple[dict[str, str], dict[str, str]]:
        """Return each topic's text and, if the run excludes it, the docno of the topic's own document."""
        settings = self.settings

        def read() -> tuple[dict[str, str], dict[str, str]]:
            topics, ids = read_topics_and_ids(source, **settings.topic_options)
            if not settings.excludes_self(source):
                return topics, {}
            if ids is None:
                raise UserError("--exclude-self compares each topic's id with the docnos, and these topics have no ids")
            # A run renumbers its topics or drops their leading zeros, but a docno stays as it was written.
            return topics, {topic: str(written).strip() for topic, written in zip(topics, ids, strict=True)}

        found = world().on_root(read)
        self.stopwatch.lap("read")
        return found

    def topics(self, source: Any) -> dict[str, str]:
        return self.read_topics(source)[0]

    def own_documents(self, topics: list[str], own_docnos: Mapping[str, str]) -> np.ndarray | None:
        """Return the document that each topic excludes, with -1 for none. Return None if no topic excludes one."""
        if not own_docnos:
            return None
        numbers = numbers_of(self.corpus, [own_docnos[topic] for topic in topics])
        return numbers if (numbers >= 0).any() else None

    def _parse(self, topics: dict[str, str], with_pairs: bool) -> list[Query]:
        if not self.settings.syntax:
            return self.analyzer.queries(list(topics.values()), with_pairs)
        from testbed.query.parser import parse_queries

        return parse_queries(topics, self.analyzer, with_pairs)

    def check_syntax(self, topics: dict[str, str]) -> None:
        """Find a mistake in any query before the first batch is answered."""
        if self.settings.syntax and len(groups := self._groups(len(topics), _QUERY_COST)) > 1:
            pairs = list(topics.items())
            for group in groups:
                check_queries(self.corpus, self._parse(dict(pairs[group]), False))

    @cached_property
    def _expand_from_thesaurus(self) -> Callable[[list[Query], list[str]], list[Query]]:
        from testbed.api.thesaurus import query_expander

        return query_expander(self.settings, self.analyzer)

    def _analyse(self, topics: dict[str, str]) -> list[Query]:
        settings, model = self.settings, self.scoring.model
        rewrites = "query_terms" in model.parts
        with_pairs = rewrites or bool(settings.phrases)
        queries = self._parse(topics, with_pairs)
        if with_pairs and settings.phrase_budget is not None:
            from testbed.learning.pairs import limit_pairs

            queries = limit_pairs(self.corpus, queries, settings.phrase_budget)
        if rewrites:
            queries = [resolve_rewritten(self.corpus, query, model.rewritten(query)) for query in queries]
        if settings.phrases:
            for query in queries:
                for phrase in map(Phrase, query.pairs):
                    query.terms[phrase] = query.terms.get(phrase, 0.0) + float(settings.phrases)
        if settings.thesaurus is not None:
            queries = self._expand_from_thesaurus(queries, list(topics.values()))
        return queries

    def _query_maker(self, ids: list[str]) -> tuple[Callable[[dict[str, str]], list[Query]], np.ndarray | int]:
        """Read what restricts these topics. Return a function that makes any batch's queries, and each one's cost."""
        settings, candidates, clusters = self.settings, None, None
        if settings.rerank is not None:
            from testbed.api.reranking import Candidates

            candidates = Candidates(self.corpus, ids, settings.rerank, settings.decoding)
        if settings.clusters is not None:
            from testbed.api.cluster_search import ClusterSearch

            clusters = ClusterSearch(self.corpus, settings.clusters, settings.decoding)

        def make_queries(topics: dict[str, str]) -> list[Query]:
            queries = self._analyse(topics)
            if candidates:
                queries = candidates.restrict(list(topics), queries)
            if clusters:
                queries = clusters.restrict(queries)
            self.stopwatch.lap("analyse")
            return queries

        return make_queries, _QUERY_COST + (candidates.sizes // _LISTED_PER_RESULT if candidates else 0)

    def queries(self, topics: dict[str, str]) -> list[Query]:
        """Return all the topics' queries, as they are before feedback."""
        return self._query_maker(list(topics))[0](topics)

    def _groups(self, count: int, costs: np.ndarray | int) -> list[slice]:
        """Divide so many queries into one or more batches, given the cost of each or of all alike."""
        if isinstance(costs, int):
            step = max(self.most_results // costs, 1)
            return [slice(start, start + step) for start in range(0, max(count, 1), step)]
        return list(split_by_size(costs.tolist(), self.most_results)) or [slice(0, 0)]

    def depth(self, queries: list[Query]) -> int:
        """Return k or, if a run is reranked whole, the most results that any of these queries can have."""
        return self.settings.k or max([1, *(min(_listed_counts(query)) for query in queries)])

    def _search_groups(self, queries: list[Query], k: int | None) -> list[slice]:
        """Divide queries into batches that can be searched to depth k, or to their own depth if k is None."""
        size = int(self.corpus.collection.size) + 1
        if self.settings.rerank is None and self.settings.clusters is None:
            return self._groups(len(queries), min(k or size, size))
        listed = list(map(_listed_counts, queries))
        costs = [min(k or min(counts), size) + sum(counts) // _LISTED_PER_RESULT for counts in listed]
        return self._groups(len(queries), np.array(costs, np.int64))

    def _search(self, queries: list[Query], own: np.ndarray | None, k: int) -> Ranking:
        deeper, rankings = k + (own is not None), []
        for group in self._search_groups(queries, k):
            for batch in batches(self.corpus, queries[group], self.scoring, deeper, self.stopwatch):
                rankings.append(batch.rank(deeper))
        return concatenate(rankings) if own is None else exclude_documents(concatenate(rankings), own, k)

    def _rank(self, queries: list[Query], own: np.ndarray | None, k: int) -> Ranking:
        if not (smoothing := self._smoothing):
            return self._search(queries, own, k)
        from testbed.learning.smoothing import smooth

        ranking = self._search(queries, own, max(k, smoothing.docs))
        ranking = smooth(self.corpus, ranking, smoothing, self.analyzer.stop, k)
        self.stopwatch.lap("smooth")
        return ranking

    def rank_batches(self, topics: list[str], queries: list[Query], own: np.ndarray | None = None) -> Iterator[Answers]:
        """Rank final queries, and yield one or more batches."""
        k = self.settings.k
        for part in self._search_groups(queries, k and max(k, self._smoothing.docs if self._smoothing else 0)):
            some = queries[part]
            yield Answers(topics[part], some, self._rank(some, _part(own, part), self.depth(some)))

    def answer_batches(self, topics: dict[str, str], own_docnos: Mapping[str, str]) -> Iterator[Answers]:
        """Take topics through every stage, and yield one or more batches."""
        ids, feedback = list(topics), None
        make_queries, costs = self._query_maker(ids)
        if self.settings.feedback:
            from testbed.api.feedback import Feedback

            feedback = Feedback(self.corpus, ids, self.settings, self.scoring.model, self.analyzer.stop)
            costs = costs + max(feedback.depth - _QUERY_COST, 0)
        for group in self._groups(len(ids), costs):
            some = ids[group]
            queries = make_queries({topic: topics[topic] for topic in some})
            own = self.own_documents(some, own_docnos)
            if feedback:
                # A user judges the list that a run would show. Smoothing it for pseudo feedback would only cost time.
                first_search = self._search if self.settings.judgments is None else self._rank
                queries = feedback.expand(some, queries, partial(first_search, queries, own))
                self.stopwatch.lap("feedback")
            yield from self.rank_batches(some, queries, own)
        if feedback:
            feedback.report()

    def retrieve(self, topics: dict[str, str], own_docnos: Mapping[str, str]) -> tuple[list[Query], Ranking]:
        """Return all the queries as they were finally asked, and their results."""
        answers = list(self.answer_batches(topics, own_docnos))
        return [query for batch in answers for query in batch.queries], concatenate([part.ranking for part in answers])
