"""Profiles as queries for the ordinary engine, on documents that training never saw."""

from dataclasses import replace

import numpy as np

from testbed.engine.batch import batches
from testbed.engine.corpus import Corpus, field_names
from testbed.engine.options import OtherStatistics, Scoring
from testbed.engine.ranking import Ranking, concatenated
from testbed.learning.filters import apply_thresholds
from testbed.learning.routing.profiles import Profiles
from testbed.machine.stopwatch import Stopwatch
from testbed.query.tree import InField, Node, Query


def absent_fields(profiles: Profiles, corpus: Corpus) -> set[str]:
    """Return the training fields that these documents lack. That is no mistake: a day's news may have no titles."""
    return set(profiles.fields) - set(field_names(corpus))


def _without(fields: set[str], node: Node) -> Node:
    """Replace each search in one of these fields by a term that matches nothing, because it has a space in it."""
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


def deliver(
    corpus: Corpus, queries: list[Query], scoring: Scoring, thresholds: list[float | None], stopwatch: Stopwatch
) -> Ranking:
    """Return every document that scores above its topic's threshold, however many there are."""
    limits = np.array([np.inf if threshold is None else threshold for threshold in thresholds])
    everything, done, parts = max(int(corpus.collection.size), 1), 0, []
    for batch in batches(corpus, queries, scoring, everything, stopwatch):
        parts.append(apply_thresholds(batch.rank(everything), limits[done : done + len(batch.queries)]))
        done += len(batch.queries)
    return concatenated(parts)
