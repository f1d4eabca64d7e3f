"""Profiles as queries for the ordinary engine, on documents that training never saw."""

from dataclasses import replace

import numpy as np

from testbed.engine.batch import batches
from testbed.engine.corpus import Corpus, field_names
from testbed.engine.options import OtherStatistics, Scoring
from testbed.engine.ranking import Ranking, concatenated
from testbed.learning.routing.profiles import Profiles
from testbed.machine.stopwatch import Stopwatch
from testbed.query.tree import InField, Node, Query
from testbed.storage.strings import offsets_of


def absent_fields(profiles: Profiles, corpus: Corpus) -> set[str]:
    """A day's arrivals may have no titles. That is no mistake, as a field that training never saw would be."""
    return set(profiles.fields) - set(field_names(corpus))


def _without(fields: set[str], node: Node) -> Node:
    """What is sought in those fields becomes a term that no document has, as none has a space in it."""
    if isinstance(node, str) or not fields:
        return node
    if isinstance(node, InField) and node.field in fields:
        return f"absent {node}"
    return replace(node, parts=tuple(_without(fields, part) for part in node.parts))


def as_queries(profiles: Profiles, absent: set[str]) -> tuple[list[Query], OtherStatistics]:
    queries = [
        Query({_without(absent, node): weight for node, weight in profile.terms.items()})
        for profile in profiles.values()
    ]
    counts = {_without(absent, node): row for node, row in profiles.statistics.items()}

    def of_nodes(nodes: list[Node]) -> np.ndarray:
        return np.array([counts.get(node, (0, 0, 0)) for node in nodes], np.int64).reshape(-1, 3)

    return queries, OtherStatistics(profiles.collection, of_nodes)


def _above(ranking: Ranking, thresholds: np.ndarray) -> Ranking:
    keep = ranking.scores > np.repeat(thresholds, np.diff(ranking.offsets))
    docnos = ranking.docnos().take(np.flatnonzero(keep))
    return Ranking(offsets_of(keep)[ranking.offsets], ranking.scores[keep], ranking.documents[keep], lambda: docnos)


def deliver(
    corpus: Corpus, queries: list[Query], scoring: Scoring, thresholds: list[float | None], stopwatch: Stopwatch
) -> Ranking:
    """Every document above its topic's threshold, however many there are."""
    limits = np.array([np.inf if threshold is None else threshold for threshold in thresholds])
    everything, done, parts = max(int(corpus.collection.size), 1), 0, []
    for batch in batches(corpus, queries, scoring, everything, stopwatch):
        parts.append(_above(batch.rank(everything), limits[done : done + len(batch.queries)]))
        done += len(batch.queries)
    return concatenated(parts)
