"""What the methods that fit weights to example documents share: the examples, and thresholds from held-out scores."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from testbed.engine.counting import DF, term_statistics
from testbed.learning.routing.features import Features, features, linear_model
from testbed.learning.routing.profiles import Profile
from testbed.learning.routing.sampling import Lottery, Sample, samples
from testbed.learning.routing.training import Results, Topic, Training, best_cut, heaviest_first, rounded
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.query.tree import Node

FOLDS = 3


class Examples(NamedTuple):
    """A row for each document. A column for each term of a relevant one, or of the topic's statement."""

    matrix: csc_array
    relevant: np.ndarray  # for each row
    stated: np.ndarray  # for each column, its count in the statement
    kinds: np.ndarray  # for each column: 0 for a word, 1 for a word in a title, 2 for a phrase

    @property
    def df(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @property
    def relevant_df(self) -> np.ndarray:
        return np.diff(self.matrix[self.relevant].indptr)

    @property
    def idf(self) -> np.ndarray:
        return np.log((len(self.relevant) + 1) / (self.df + 0.5))


# Gives each column's weight, and what to add to a score so that fits to different examples can be compared.
Fit = Callable[[Examples], tuple[np.ndarray, float]]


class _Fitted(NamedTuple):
    terms: dict[Node, float]
    offset: float


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.sqrt(np.square(vector).sum()) or 1)


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of that many of the positive values, ascending."""
    best = np.argsort(-values, kind="stable")[:count]
    return np.sort(best[values[best] > 0])


def examples_of(found: Features, topic: Topic, documents: np.ndarray) -> tuple[Examples, np.ndarray]:
    """Also the keys of the columns."""
    matrix, relevant = found.matrix[np.searchsorted(found.documents, documents)], np.isin(documents, topic.relevant)
    stated = np.zeros(len(found.keys))
    for node, count in topic.terms.items():
        for key in found.vocabulary.keys(node):
            at = np.searchsorted(found.keys, key)
            stated[at : at + 1] += count * (found.keys[at : at + 1] == key)
    wanted = (stated != 0) & (np.bincount(matrix.indices, minlength=len(stated)) > 0)
    wanted[matrix[relevant].indices] = True
    columns = np.flatnonzero(wanted)
    matrix, keys = matrix[:, columns].tocsc().astype(np.float64), found.keys[columns]
    return Examples(matrix, relevant, stated[columns], found.vocabulary.kinds(keys)), keys


def _fitted(fit: Fit, found: Features, topic: Topic, documents: np.ndarray) -> _Fitted:
    examples, keys = examples_of(found, topic, documents)
    if not len(keys) or examples.relevant.all() or not examples.relevant.any():
        return _Fitted({}, 0.0)
    weights, offset = fit(examples)
    kept = zip(keys[weights != 0].tolist(), weights[weights != 0].tolist(), strict=True)
    return _Fitted({found.vocabulary.node(key): rounded(weight) for key, weight in kept}, offset)


class _Folds:
    """A topic's relevant documents are dealt out in turn, so that a rare topic has some in every fold."""

    def __init__(self, lottery: Lottery, topic: Topic) -> None:
        self._lottery, self._relevant = lottery, lottery.shuffled(topic.relevant)

    def of(self, documents: np.ndarray) -> np.ndarray:
        folds = self._lottery.lots(documents) % FOLDS
        for fold in range(FOLDS):
            folds[np.isin(documents, self._relevant[fold::FOLDS])] = fold
        return folds


def _threshold(topic: Topic, folds: _Folds, fits: list[_Fitted], results: list[Results]) -> float | None:
    """A fit scores its own examples far too well. So each document is scored by the fit that left it out."""
    unseen = [folds.of(documents) == fold for fold, (documents, _) in enumerate(results[:FOLDS])]
    documents = np.concatenate([found.documents[keep] for found, keep in zip(results, unseen, strict=False)])
    scores = [found.scores[keep] + fit.offset for found, keep, fit in zip(results, unseen, fits, strict=False)]
    cut = best_cut(np.concatenate(scores), np.isin(documents, topic.relevant), len(topic.relevant))
    return None if cut is None else cut - fits[FOLDS].offset


def _profiles(training: Training, fit: Fit, found: Features, lottery: Lottery, group: list[Sample]) -> list[Profile]:
    ranks, folds = world(), [_Folds(lottery, topic) for topic, _ in group]
    # For each topic: a fit without each fold, and one with all the examples.
    jobs = []
    for (topic, documents), dealt in zip(group, folds, strict=True):
        in_fold = dealt.of(documents)
        jobs += [(topic, documents[in_fold != fold]) for fold in range(FOLDS + 1)]
    with ranks.alone():
        mine = [_fitted(fit, found, *job) for job in jobs[ranks.rank :: ranks.size]]
    shares = ranks.gather(mine)
    fits = [shares[job % ranks.size][job // ranks.size] for job in range(len(jobs))]
    by_topic = [fits[start : start + FOLDS + 1] for start in range(0, len(fits), FOLDS + 1)]
    trials = [
        (fitted.terms, topic.depth) for (topic, _), own in zip(group, by_topic, strict=True) for fitted in own[:FOLDS]
    ]
    results = training.retrieve([terms for terms, _ in trials], [depth for _, depth in trials])
    return [
        Profile(own[FOLDS].terms, _threshold(topic, folds[at], own, results[at * FOLDS : (at + 1) * FOLDS]))
        for at, ((topic, _), own) in enumerate(zip(group, by_topic, strict=True))
    ]


def _statement(training: Training, topic: Topic) -> dict[Node, float]:
    df = term_statistics(training.corpus, list(topic.terms))[:, DF].tolist()
    size = training.corpus.collection.size
    weighed = zip(topic.terms.items(), df, strict=True)
    return {node: rounded(count * math.log((size + 1) / (df + 0.5))) for (node, count), df in weighed}


def _completed(training: Training, topic: Topic, profile: Profile) -> Profile:
    """With nothing to fit, the statement serves. With too little to hold any out, the examples set the threshold."""
    terms, threshold = heaviest_first(profile.terms or _statement(training, topic)), profile.threshold
    if len(topic.relevant) and (threshold is None or not profile.terms):
        threshold = topic.cut(training.retrieve([terms], [topic.depth])[0])
    return Profile(terms, threshold)


def fit_profiles(training: Training, fit: Fit, titles: bool = False) -> list[Profile]:
    bound, lottery = linear_model(training), Lottery(training.corpus)
    profiles: list[Profile] = []
    with progress("Learning", " topics") as show:
        for group in samples(training, lottery):
            profiles += _profiles(training, fit, features(training, bound, group, titles), lottery, group)
            show(len(profiles), len(training.topics))
    return [_completed(training, topic, profile) for topic, profile in zip(training.topics, profiles, strict=True)]
