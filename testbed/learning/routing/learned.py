"""Each topic gets a linear support vector machine over words, words of the title and the lead, and phrases.

Features are scaled by their idf and by how much commoner they are in the relevant documents (after Lan, Tan, Su and
Lu's tf.rf), which makes the machine's penalty lighter on the likelier terms. scripts/cross_validate_routing.py repeats
the comparisons behind the defaults.
"""

import threading
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from testbed.engine.bound_model import bind
from testbed.errors import UserError
from testbed.learning.routing.features import Zones
from testbed.learning.routing.linear import Examples, fit_profiles, largest, unit
from testbed.learning.routing.profiles import Profile
from testbed.learning.routing.training import Training, check_counts

SETTINGS = {"model": "smart:scheme=lnp.nnn", "phrases": True}
_CANDIDATES = 3000
_SMOOTHING = 5  # This is added to a term's count among the documents that are not relevant.
_FITTING = threading.Lock()  # The random generator of liblinear and the warning filters belong to the whole process.


def _fit_machine(rows: Any, relevant: np.ndarray, **settings: Any) -> tuple[np.ndarray, float]:
    machine = LinearSVC(dual=True, random_state=0, **settings)
    with _FITTING, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        machine.fit(rows, relevant)
    return machine.coef_[0], float(machine.intercept_[0])


def check(c: float, terms: int, ratio: float, **factors: float) -> None:
    check_counts("learned", 1, terms=terms)
    if not (1e-6 <= c <= 1e3 and 0 <= ratio <= 1 and all(0 <= value <= 100 for value in factors.values())):
        raise UserError("learned: c is from 1e-6 to 1000, ratio from 0 to 1, and the other factors from 0 to 100")


def learned(
    training: Training,
    c: float = 1.5,
    terms: int = 1000,
    ratio: float = 0.6,
    title: float = 0.5,
    lead: float = 0.6,
    phrase: float = 0.7,
    stated: float = 0.5,
    prior: float = 0.15,
    dense: float = 0.4,
) -> list[Profile]:
    """`ratio` is the relevance ratio's share of a feature's scale, against idf. `title`, `lead`, `phrase` and
    1 + `stated` multiply the scale of those kinds of term. `prior` is how much of the statement is added to the fit.
    If the index has dense vectors, a second machine is fitted to those, and `dense` times its score is added.
    """
    # A pivoted norm is near 1, where the cosine's is near the mean vector length.
    pivot = np.nan_to_num(bind(training.corpus, training.scoring).collection.mean_vector_length) or 1.0

    def fit(examples: Examples) -> tuple[np.ndarray, float]:
        relevant, df, hits, is_stated = examples.relevant, examples.df, examples.relevant_df, examples.stated > 0
        odds = np.log1p(hits / relevant.sum() / ((df - hits + _SMOOTHING) / (~relevant).sum()))
        by_kind = np.array([1, title, lead, phrase])[examples.kinds]
        # The divisors bring both near 1, so that c means the same at any ratio.
        scales = (examples.idf / 5) ** (1 - ratio) * (odds / 2) ** ratio * by_kind * (1 + stated * is_stated) / pivot
        chosen = largest(np.where(is_stated, np.inf, hits * odds * (df > 1)), max(_CANDIDATES, terms))
        weights = np.zeros(len(df))
        if not len(chosen):
            return weights, 0.0
        fitted, offset = _fit_machine((examples.matrix[:, chosen] * scales[chosen]).tocsr(), relevant, C=c, tol=0.01)
        weights[chosen] = fitted * scales[chosen]
        weights += prior * np.sqrt(np.square(weights).sum()) * unit(is_stated * examples.idf * by_kind)
        # A common term moves more scores than a rare one of the same weight.
        kept = largest(np.abs(weights) * df**0.25, terms)
        return weights * np.isin(np.arange(len(df)), kept), offset

    def fit_vector(vectors: np.ndarray, relevant: np.ndarray) -> tuple[np.ndarray, float]:
        length = np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=1).mean()) or 1.0
        weights, offset = _fit_machine(vectors / length, relevant, C=0.3, tol=0.1, class_weight={True: 3})
        return dense * weights / length, dense * offset

    return fit_profiles(
        training, fit, Zones(title > 0, lead > 0), fit_vector if dense and training.snapshot.embedding else None
    )
