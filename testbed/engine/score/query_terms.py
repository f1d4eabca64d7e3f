"""A batch's query terms are pruned by --threshold, and weighted by the model's `query_weights` hook."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.bound_model import BoundModel
from testbed.engine.statistics.counts import DF
from testbed.errors import UserError
from testbed.machine.garbage import pause_collector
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
def _reach(query_terms: QueryTerms, statistics: np.ndarray, size: float, threshold: float, keep: np.ndarray) -> None:
    for index in range(len(keep)):
        df = statistics[query_terms.nodes[index], DF]
        keep[index] = df > 0 and abs(query_terms.weights[index]) * log(size / df) >= threshold


def reach_threshold(query_terms: QueryTerms, statistics: np.ndarray, size: float, threshold: float) -> np.ndarray:
    """Mark the terms that some document has, and for which |count| * ln(N / df) >= threshold."""
    _reach(query_terms, statistics, float(size), float(threshold), keep := np.empty(len(query_terms.nodes), bool))
    return keep


@pause_collector()
def _from_hook(query_terms: QueryTerms, statistics: np.ndarray, bound: BoundModel) -> np.ndarray:
    counts, of_node = query_terms.weights.tolist(), list(map(Term._make, statistics.tolist()))
    terms, hook = [of_node[node] for node in query_terms.nodes.tolist()], bound.model.with_parameters("query_weights")
    weights: list[float] = []
    for start, end in pairwise(query_terms.starts.tolist()):
        with explain_errors(file_of(bound.model.parts["query_weights"])):
            weights += map(float, hook(counts[start:end], terms[start:end], bound.collection) if start < end else ())
        if len(weights) != end:
            raise UserError(f"{bound.model.name}: query_weights must return one weight for each term")
    return np.array(weights, np.float64)


def weigh_query_terms(
    query_terms: QueryTerms, nodes: list[Node], statistics: np.ndarray, bound: BoundModel, threshold: float | None
) -> QueryTerms:
    """Drop the terms that no document holds, or whose count times idf is below the threshold. Then apply the hook."""
    query_terms = query_terms.where(statistics[query_terms.nodes, DF] > 0)
    if threshold is not None:
        query_terms = query_terms.where(reach_threshold(query_terms, statistics, bound.collection.size, threshold))
    if "query_weights" in bound.model.parts:
        query_terms = query_terms._replace(weights=_from_hook(query_terms, statistics, bound))
        if not np.isfinite(query_terms.weights).all():
            node = query_terms.nodes[np.argmin(np.isfinite(query_terms.weights))]
            term = f"{nodes[node]} (cf {statistics[node, 0]:.0f}, df {statistics[node, DF]:.0f})"
            raise UserError(f"the model {bound.model} gives the term {term} a weight that is not finite")
    return query_terms
