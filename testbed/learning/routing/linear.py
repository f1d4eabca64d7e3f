"""The methods that fit weights share their examples, and set their thresholds from held-out scores."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from testbed.engine.docnos import find_own
from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.learning.idf import idf
from testbed.learning.routing.features import Features, Zones, features, linear_model
from testbed.learning.routing.profiles import Profile
from testbed.learning.routing.sampling import HashSampler, Sample, samples, send_to_owners
from testbed.learning.routing.thresholds import FOLDS, Folds, ScoredDocuments
from testbed.learning.routing.training import Topic, Training, heaviest_first, round_to_digits
from testbed.learning.routing.vectors import stack_vectors
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.query.tree import Node


class Examples(NamedTuple):
    """Each document is a row. Each term of a relevant document or of the topic's statement is a column."""

    matrix: csc_array
    relevant: np.ndarray  # This marks the relevant rows.
    stated: np.ndarray  # Each column has this count in the statement.
    kinds: np.ndarray  # A column is a word (0), a word in a title (1), a word in a lead (2) or a phrase (3).

    @property
    def df(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @property
    def relevant_df(self) -> np.ndarray:
        return np.diff(self.matrix[self.relevant].indptr)

    @property
    def idf(self) -> np.ndarray:
        return idf(self.df, len(self.relevant))


# A fit returns each column's weight, and an offset that makes scores from different fits comparable.
Fit = Callable[[Examples], tuple[np.ndarray, float]]
# This one is given the documents' dense vectors, and marks for the relevant ones.
VectorFit = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, float]]


class _Fitted(NamedTuple):
    terms: dict[Node, float]
    offset: float
    vector: list[float] | None = None


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.sqrt(np.square(vector).sum()) or 1)


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` largest positive values, in ascending order."""
    best = np.argsort(-values, kind="stable")[:count]
    return np.sort(best[values[best] > 0])


def examples_of(found: Features, topic: Topic, documents: np.ndarray) -> tuple[Examples, np.ndarray]:
    """Return a topic's examples and the keys of their columns."""
    matrix, relevant = found.matrix[np.searchsorted(found.documents, documents)], np.isin(documents, topic.relevant)
    stated = np.zeros(len(found.keys))
    for node, count in topic.terms.items():
        for key in found.feature_keys.keys(node):
            at = np.searchsorted(found.keys, key)
            stated[at : at + 1] += count * (found.keys[at : at + 1] == key)
    wanted = (stated != 0) & (np.bincount(matrix.indices, minlength=len(stated)) > 0)
    wanted[matrix[relevant].indices] = True
    columns = np.flatnonzero(wanted)
    matrix, keys = matrix[:, columns].tocsc().astype(np.float64), found.keys[columns]
    return Examples(matrix, relevant, stated[columns], found.feature_keys.kinds(keys)), keys


def _fit_examples(fit: Fit, found: Features, topic: Topic, documents: np.ndarray) -> _Fitted:
    examples, keys = examples_of(found, topic, documents)
    if not len(keys) or examples.relevant.all() or not examples.relevant.any():
        return _Fitted({}, 0.0)
    weights, offset = fit(examples)
    kept = zip(keys[weights != 0].tolist(), weights[weights != 0].tolist(), strict=True)
    return _Fitted({found.feature_keys.node(key): round_to_digits(weight) for key, weight in kept}, offset)


def _sampled_vectors(training: Training, group: list[Sample], documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return those of the documents that this rank's topics have sampled, and their dense vectors."""
    is_own, local = find_own(training.corpus.shard, documents)
    with world().local_section():
        vectors = training.snapshot.dense.local_vectors(local)
    rows, vectors = send_to_owners(group, documents, np.flatnonzero(is_own), vectors)
    return documents[rows], vectors


def _add_vector(fit: VectorFit, held: np.ndarray, vectors: np.ndarray, job: Sample, fitted: _Fitted) -> _Fitted:
    if not fitted.terms:
        return fitted
    topic, documents = job
    weights, offset = fit(vectors[np.searchsorted(held, documents)], np.isin(documents, topic.relevant))
    return _Fitted(fitted.terms, fitted.offset + offset, list(map(round_to_digits, weights.tolist())))


def _share_out(work: Callable[[int], _Fitted], count: int) -> list[_Fitted]:
    """Each topic's owner does its fits."""
    ranks = world()
    with ranks.local_section():
        mine = {job: work(job) for job in range(count) if job // (FOLDS + 1) % ranks.size == ranks.rank}
    fits = ranks.reduce(mine, operator.or_)
    return [fits[job] for job in range(count)]


def _thresholds(
    training: Training, group: list[Sample], folds: list[Folds], fits: list[_Fitted], dimensions: int = 0
) -> Iterator[float | None]:
    """Yield each topic's threshold for its last fit, from the scores that its other fits give to unseen documents."""
    trials = [fitted for job, fitted in enumerate(fits) if job % (FOLDS + 1) < FOLDS]
    depths = [topic.depth for topic, _ in group for _ in range(FOLDS)]
    vectors = stack_vectors([fitted.vector for fitted in trials], dimensions) if dimensions else None
    results = training.retrieve([fitted.terms for fitted in trials], depths, vectors)
    shifted = (
        ScoredDocuments(found.documents, found.scores + one.offset) for found, one in zip(results, trials, strict=True)
    )
    for (topic, _), dealt, last in zip(group, folds, fits[FOLDS :: FOLDS + 1], strict=True):
        cut = training.cut(topic, dealt.held_out(list(islice(shifted, FOLDS))))
        yield None if cut is None else cut - last.offset


def _profiles(
    training: Training,
    fit: Fit,
    fit_vector: VectorFit | None,
    found: Features,
    sampler: HashSampler,
    group: list[Sample],
) -> list[Profile]:
    folds = [Folds(sampler.hashes, topic.relevant) for topic, _ in group]
    # Each topic has one fit without each fold, and one with all the examples.
    jobs = []
    for (topic, documents), dealt in zip(group, folds, strict=True):
        in_fold = dealt.of(documents)
        jobs += [Sample(topic, documents[in_fold != fold]) for fold in range(FOLDS + 1)]
    fits = _share_out(lambda job: _fit_examples(fit, found, *jobs[job]), len(jobs))
    terms = [fitted.terms for fitted in fits[FOLDS :: FOLDS + 1]]
    profiles = list(map(Profile, terms, _thresholds(training, group, folds, fits)))
    if not fit_vector:
        return profiles
    held, vectors = _sampled_vectors(training, group, found.documents)
    both = _share_out(lambda job: _add_vector(fit_vector, held, vectors, jobs[job], fits[job]), len(jobs))
    thresholds = _thresholds(training, group, folds, both, vectors.shape[1])
    for profile, fitted, threshold in zip(profiles, both[FOLDS :: FOLDS + 1], thresholds, strict=True):
        if fitted.vector and None not in (threshold, profile.threshold):
            profile.vector, profile.threshold_without_vector = fitted.vector, profile.threshold
            profile.threshold = threshold
    return profiles


def _statement(training: Training, topic: Topic) -> dict[Node, float]:
    df = term_statistics(training.corpus, list(topic.terms))[:, DF]
    factors = idf(df, training.corpus.collection.size).tolist()
    return {
        node: round_to_digits(count * factor)
        for (node, count), factor in zip(topic.terms.items(), factors, strict=True)
    }


def _complete(training: Training, topic: Topic, profile: Profile) -> Profile:
    """Use the statement if nothing was fitted, and set the threshold on the examples if none could be held out."""
    terms, threshold = heaviest_first(profile.terms or _statement(training, topic)), profile.threshold
    if len(topic.relevant) and (threshold is None or not profile.terms):
        threshold = training.cut(topic, training.retrieve([terms], [topic.depth])[0])
    return replace(profile, terms=terms, threshold=threshold)


def fit_profiles(training: Training, fit: Fit, zones: Zones, fit_vector: VectorFit | None = None) -> list[Profile]:
    """The examples are whole documents, as they are in feedback, even if the profiles will score passages."""
    of_documents = training._replace(scoring=training.scoring._replace(passages=None))
    bound, sampler = linear_model(of_documents), HashSampler(training.corpus)
    profiles: list[Profile] = []
    with progress("Learning", " topics") as show:
        for group in samples(training, sampler):
            found = features(of_documents, bound, group, zones)
            profiles += _profiles(training, fit, fit_vector, found, sampler, group)
            show(len(profiles), len(training.topics))
    return [_complete(training, topic, profile) for topic, profile in zip(training.topics, profiles, strict=True)]
