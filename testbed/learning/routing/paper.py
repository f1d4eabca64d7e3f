"""This is the routing method of Masand and Stanfill (TREC-2, 1993).

Each term of the topic retrieves 100 training documents alone, and weighs as many as are relevant among them. A
threshold on that weight is then raised step by step, and the topic keeps the step that ranks best.
"""

from itertools import islice

import numpy as np

from testbed.learning.routing.profiles import Profile
from testbed.learning.routing.sampling import HashSampler
from testbed.learning.routing.thresholds import FOLDS, Folds, ScoredDocuments
from testbed.learning.routing.training import Topic, Training, check_counts, heaviest_first
from testbed.query.tree import Node

SETTINGS = {"model": "tfidf", "phrases": True}
_TOPICS_AT_ONCE = 64


def _average_precision(results: ScoredDocuments, topic: Topic) -> float:
    ranks = np.flatnonzero(np.isin(results.documents, topic.relevant)) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum()) / max(len(topic.relevant), 1)


def _weigh_terms(topic: Topic, alone: dict[Node, ScoredDocuments], relevant: np.ndarray) -> dict[Node, float]:
    """If only some of the relevant documents are given, the counts are scaled up to stand for all."""
    known, scale = set(relevant.tolist()), len(topic.relevant) / max(len(relevant), 1)
    counts = {node: len(known.intersection(alone[node].documents.tolist())) for node in topic.terms}
    return heaviest_first({node: scale * count for node, count in counts.items() if count})


def _steps(weights: dict[Node, float], most: int) -> list[dict[Node, float]]:
    """Return the terms that are left at each of at most so many thresholds, spread over the distinct weights."""
    levels = sorted(set(weights.values()))
    if len(levels) > most:
        levels = [levels[round(at)] for at in np.linspace(0, len(levels) - 1, most)]
    return [{node: weight for node, weight in weights.items() if weight >= level} for level in levels]


def _retrieve_each(
    training: Training, topics: list[Topic], tried: list[list[dict[Node, float]]]
) -> list[list[ScoredDocuments]]:
    depths = [topic.depth for topic, queries in zip(topics, tried, strict=True) for _ in queries]
    ranked = iter(training.retrieve([terms for queries in tried for terms in queries], depths))
    return [list(islice(ranked, len(queries))) for queries in tried]


def _profiles(training: Training, sampler: HashSampler, topics: list[Topic], depth: int, steps: int) -> list[Profile]:
    nodes = list(dict.fromkeys(node for topic in topics for node in topic.terms))
    alone = dict(zip(nodes, training.retrieve([{node: 1.0} for node in nodes], [depth] * len(nodes)), strict=True))
    # A topic none of whose terms finds a relevant document keeps its statement as it is.
    tried = [
        _steps(_weigh_terms(topic, alone, topic.relevant), steps) or [heaviest_first(topic.terms)] for topic in topics
    ]
    profiles, refitted = [], []
    folds = [Folds(sampler.hashes, topic.relevant) for topic in topics]
    for topic, dealt, queries, results in zip(
        topics, folds, tried, _retrieve_each(training, topics, tried), strict=True
    ):
        best = int(np.argmax([_average_precision(found, topic) for found in results]))
        profiles.append(Profile(queries[best], training.cut(topic, results[best])))
        # The terms are weighed again without each fold, and as many are kept.
        without = (_weigh_terms(topic, alone, dealt.relevant_outside(fold)) for fold in range(FOLDS))
        refitted.append([dict(islice(weights.items(), len(queries[best]))) for weights in without])
    unseen = map(Folds.held_out, folds, _retrieve_each(training, topics, refitted))
    for topic, profile, held_out in zip(topics, profiles, unseen, strict=True):
        if (threshold := training.cut(topic, held_out)) is not None:
            profile.threshold = threshold
    return profiles


def check(**counts: int) -> None:
    check_counts("paper", 1, **counts)


def paper(training: Training, depth: int = 100, steps: int = 20) -> list[Profile]:
    sampler, topics = HashSampler(training.corpus), training.topics
    return [
        profile
        for start in range(0, len(topics), _TOPICS_AT_ONCE)
        for profile in _profiles(training, sampler, topics[start : start + _TOPICS_AT_ONCE], depth, steps)
    ]
