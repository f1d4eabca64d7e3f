"""Documents and topics may both give their terms with weights."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

from testbed.errors import UserError
from testbed.formats.json_values import Decimal

VECTOR_KEYS = ("vector", "toks", "query_toks")  # Anserini has the first name, and PyTerrier the others.
_PLAIN = frozenset([int, float])


def plain_weights(vector: Mapping[Any, Any]) -> Collection[float]:
    """Return the weights as numbers that a float can hold. Raise ValueError for one that is no number."""
    weights = vector.values()
    if _PLAIN.issuperset(map(type, weights)):
        try:
            sum(weights, 0.0)
            return weights
        except OverflowError:
            pass
    return [_as_float(term, weight) for term, weight in vector.items()]


def query_weights(vector: Any, place: str) -> dict[str, float]:
    """Check a topic's terms. Its weights may be negative, and one that is zero leaves its term out."""
    if not isinstance(vector, Mapping) or not all(isinstance(term, str) for term in vector):
        raise UserError(f'{place}: a vector is like {{"rain": 2.5}}, not {vector!r:.60}')
    try:
        weights = dict(zip(vector, map(float, plain_weights(vector)), strict=True))
    except ValueError as error:
        raise UserError(f"{place}: {error}") from None
    for term, weight in weights.items():
        if not abs(weight) < 1e30:
            raise UserError(f"{place}: the weight of {term!r:.60} must be a finite number below 1e30, not {weight:g}")
    return {term: weight for term, weight in weights.items() if weight}


def _as_float(term: Any, weight: Any) -> float:
    if isinstance(weight, bool) or not isinstance(weight, Real | Decimal):
        raise ValueError(f"the weight of {term!r:.60} must be a number, not {weight!r:.60}")
    try:
        return float(weight)
    except OverflowError:
        return math.inf
