"""This is the routing method of Masand and Stanfill (TREC-2, 1993).

Each term of the topic retrieves 100 training documents alone, and weighs as many as are relevant among them. A
threshold on that weight is then raised step by step, and the topic keeps the step that ranks best.
"""

from itertools import islice

import numpy as np

from testbed.learning.routing.profiles import Profile
from testbed.learning.routing.training import Results, Topic, Training, check_counts, heaviest_first
from testbed.query.tree import Node

SETTINGS = {"model": "tfidf", "phrases": True}
_TOPICS_AT_ONCE = 64


def _average_precision(results: Results, topic: Topic) -> float:
    ranks = np.flatnonzero(np.isin(results.documents, topic.relevant)) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum()) / max(len(topic.relevant), 1)


def _weigh_terms(training: Training, topics: list[Topic], depth: int) -> list[dict[Node, float]]:
    nodes = list(dict.fromkeys(node for topic in topics for node in topic.terms))
    alone = dict(zip(nodes, training.retrieve([{node: 1.0} for node in nodes], [depth] * len(nodes)), strict=True))
    weighed = []
    for topic in topics:
        relevant = set(topic.relevant.tolist())
        weighed.append({node: len(relevant.intersection(alone[node].documents.tolist())) for node in topic.terms})
    return [heaviest_first({node: float(count) for node, count in counts.items() if count}) for counts in weighed]


def _steps(weights: dict[Node, float], most: int) -> list[dict[Node, float]]:
    """Return the terms that are left at each of at most so many thresholds, spread over the distinct weights."""
    levels = sorted(set(weights.values()))
    if len(levels) > most:
        levels = [levels[round(at)] for at in np.linspace(0, len(levels) - 1, most)]
    return [{node: weight for node, weight in weights.items() if weight >= level} for level in levels]


def _profiles(training: Training, topics: list[Topic], depth: int, steps: int) -> list[Profile]:
    # A topic none of whose terms finds a relevant document keeps its statement as it is.
    tried = [
        _steps(weights, steps) or [heaviest_first(topic.terms)]
        for topic, weights in zip(topics, _weigh_terms(training, topics, depth), strict=True)
    ]
    depths = [topic.depth for topic, queries in zip(topics, tried, strict=True) for _ in queries]
    ranked = iter(training.retrieve([terms for queries in tried for terms in queries], depths))
    profiles = []
    for topic, queries in zip(topics, tried, strict=True):
        results = list(islice(ranked, len(queries)))
        best = int(np.argmax([_average_precision(found, topic) for found in results]))
        profiles.append(Profile(queries[best], topic.cut(results[best])))
    return profiles


def paper(training: Training, depth: int = 100, steps: int = 20) -> list[Profile]:
    check_counts("paper", 1, depth=depth, steps=steps)
    return [
        profile
        for start in range(0, len(training.topics), _TOPICS_AT_ONCE)
        for profile in _profiles(training, training.topics[start : start + _TOPICS_AT_ONCE], depth, steps)
    ]
