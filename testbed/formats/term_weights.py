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


def is_vector(cell: Any) -> bool:
    """Tell whether a table's cell has weighted terms. Parquet's maps come as lists of pairs."""
    return isinstance(cell, Mapping) or (
        isinstance(cell, list) and {type(one) is tuple and len(one) for one in cell} == {2}
    )


def as_vector(cell: Any) -> Any:
    """Return a table's cell as {term: weight} if it can be. A struct has nulls for other rows' terms."""
    if not (is_vector(cell) or (isinstance(cell, list) and not cell)):
        return cell
    if len(vector := dict(cell)) < len(cell):
        raise UserError("a term comes twice in this vector. Keep one of its weights.")
    return {term: weight for term, weight in vector.items() if weight is not None}


def check_weights(terms: Any) -> dict[str, float]:
    """Return a query's terms, whose weights may be negative."""
    if not isinstance(terms, Mapping) or not all(isinstance(term, str) for term in terms):
        raise UserError(f"a query must be {{term: weight}}, not {terms!r:.60}")
    try:
        "".join(terms).encode()
        weights = dict(zip(terms, map(float, plain_weights(terms)), strict=True))
    except ValueError as error:
        raise UserError(str(error)) from None
    for term, weight in weights.items():
        if not abs(weight) < 1e30:
            raise UserError(f"the weight of {term!r:.60} must be a finite number, not {weight:g}")
    return weights


def _as_float(term: Any, weight: Any) -> float:
    if isinstance(weight, bool) or not isinstance(weight, Real | Decimal):
        raise ValueError(f"the weight of {term!r:.60} must be a finite number, not {weight!r:.60}")
    try:
        return float(weight)
    except OverflowError:
        return math.inf
