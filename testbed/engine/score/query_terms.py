"""The terms of a batch's queries, and their weights."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.statistics.counts import DF
from testbed.errors import UserError
from testbed.models.statistics import Term
from testbed.native.jit import kernel
from testbed.native.logarithms import log
from testbed.query.tree import Node
from testbed.strings import offsets_of
from testbed.user_code import explain_errors, file_of


class QueryTerms(NamedTuple):
    """Query i has the terms starts[i]:starts[i + 1]."""

    starts: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray

    def where(self, keep: np.ndarray) -> "QueryTerms":
        return QueryTerms(offsets_of(keep)[self.starts], self.nodes[keep], self.weights[keep])


@kernel
def _reach(members: QueryTerms, statistics: np.ndarray, size: float, threshold: float, keep: np.ndarray) -> None:
    for index in range(len(keep)):
        keep[index] = abs(members.weights[index]) * log(size / statistics[members.nodes[index], DF]) >= threshold


def _from_hook(members: QueryTerms, statistics: np.ndarray, bound: BoundModel) -> np.ndarray:
    counts, of_node = members.weights.tolist(), list(map(Term._make, statistics.tolist()))
    terms, hook = [of_node[node] for node in members.nodes.tolist()], bound.model.with_parameters("query_weights")
    weights: list[float] = []
    for start, end in pairwise(members.starts.tolist()):
        with explain_errors(file_of(bound.model.parts["query_weights"])):
            weights += map(float, hook(counts[start:end], terms[start:end], bound.collection) if start < end else ())
        if len(weights) != end:
            raise UserError(f"{bound.model.name}: query_weights must return one weight for each term")
    return np.array(weights, np.float64)


def weigh_query_terms(
    members: QueryTerms, nodes: list[Node], statistics: np.ndarray, bound: BoundModel, threshold: float | None
) -> QueryTerms:
    """Drop the terms that no document holds, or whose count times idf is below the threshold. Then apply the hook."""
    members = members.where(statistics[members.nodes, DF] > 0)
    if threshold is not None:
        keep = np.empty(len(members.nodes), bool)
        _reach(members, statistics, bound.collection.size, float(threshold), keep)
        members = members.where(keep)
    if "query_weights" in bound.model.parts:
        members = members._replace(weights=_from_hook(members, statistics, bound))
        if not np.isfinite(members.weights).all():
            node = members.nodes[np.argmin(np.isfinite(members.weights))]
            term = f"{nodes[node]} (cf {statistics[node, 0]:.0f}, df {statistics[node, DF]:.0f})"
            raise UserError(f"the model {bound.model} gives the term {term} a weight that is not finite")
    return members
