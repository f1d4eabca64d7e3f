"""The terms of a batch's queries, weighted and put in the order in which they will be added."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.statistics.counts import DF
from testbed.errors import UserError
from testbed.methods import in_users_terms
from testbed.models.statistics import Term
from testbed.native.jit import kernel
from testbed.native.logarithms import log


class QueryTerms(NamedTuple):
    """There is one row for each term of each query."""

    queries: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray

    def where(self, keep: np.ndarray) -> "QueryTerms":
        return QueryTerms(self.queries[keep], self.nodes[keep], self.weights[keep])


@kernel
def _reach(members: QueryTerms, statistics: np.ndarray, size: float, threshold: float, keep: np.ndarray) -> None:
    for index in range(len(keep)):
        keep[index] = abs(members.weights[index]) * log(size / statistics[members.nodes[index], DF]) >= threshold


def _from_hook(members: QueryTerms, statistics: np.ndarray, bound: BoundModel) -> np.ndarray:
    counts, terms = members.weights.tolist(), [Term(*row) for row in statistics[members.nodes].tolist()]
    firsts = np.flatnonzero(np.diff(members.queries, prepend=-1)).tolist()
    weights: list[float] = []
    for start, end in pairwise([*firsts, len(counts)]):
        try:
            weights += map(
                float, bound.model.call("query_weights", counts[start:end], terms[start:end], bound.collection)
            )
        except Exception as error:
            raise in_users_terms(error, bound.model.parts["query_weights"].__code__.co_filename) from None
        if len(weights) != end:
            raise UserError(f"{bound.model.name}: query_weights must return one weight for each term")
    return np.array(weights, np.float64)


def weigh_query_terms(
    members: QueryTerms, statistics: np.ndarray, bound: BoundModel, threshold: float | None
) -> QueryTerms:
    """Terms that no document holds are dropped, as are those whose count times idf is below the threshold."""
    members = members.where(statistics[members.nodes, DF] > 0)
    if threshold is not None:
        keep = np.empty(len(members.nodes), bool)
        _reach(members, statistics, bound.collection.size, float(threshold), keep)
        members = members.where(keep)
    if "query_weights" in bound.model.parts:
        members = members._replace(weights=_from_hook(members, statistics, bound))
    return members


def in_adding_order(members: QueryTerms, statistics: np.ndarray) -> np.ndarray:
    """Return the order in which terms are added. It depends on neither the rank nor the batch.

    Those with no positive weight come first, and the others follow by df over weight.
    """
    cost = statistics[members.nodes, DF] / np.maximum(members.weights, 1e-30) * (members.weights > 0)
    return np.lexsort((cost, members.queries))
