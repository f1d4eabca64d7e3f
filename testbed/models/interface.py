"""Every model is written through the `@testbed.weighting` interface.

A document's score for a query is

    sum over the query's terms in it of (query weight * weight) / norm + (sum of query weights) * addend
    + positions + prior
"""

import copy
import inspect
import math
import pickle
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, overload

from testbed.errors import UserError
from testbed.keywords import checks_keywords
from testbed.machine.shipping import pickle_with_code
from testbed.methods import Method, convert_values, defaults_of
from testbed.query.tree import Node, Operator, Query
from testbed.user_code import explain_errors, file_of

Function = Callable[..., Any]
Ranges = Mapping[str, tuple[float, float]]

# Each part of a model is given these, and then its parameters.
ARGUMENTS = {
    "weight": ("tf", "doc", "term", "collection"),
    "bound": ("tf", "doc", "term", "collection"),
    "bound_factor": ("doc", "collection"),
    "addend": ("doc", "collection"),
    "norm": ("doc", "collection"),
    "field_frequency": ("tf", "field", "doc", "collection"),
    "prior": ("doc", "collection"),
    "occurrence": ("place", "doc"),
    "positions": ("matches", "doc", "collection"),
    "positions_bound": ("tf", "weight", "doc", "term", "collection"),
    "query_weights": ("counts", "terms", "collection"),
    "query_terms": ("words", "pairs"),
}
COMPILED_PARTS = tuple(part for part in ARGUMENTS if not part.startswith("query_"))
OF_WHOLE_DOCUMENTS = ("occurrence", "prior")  # These parts see the document, even if passages are scored.


class Weighting:
    """A model has a weight function, optional hooks, and values for its parameters."""

    def __init__(self, weight: Function, monotone: bool = False, ranges: Ranges | None = None) -> None:
        self.name: str = getattr(weight, "__name__", "model")
        self.file: str | None = None
        self.monotone = monotone
        self.ranges = dict(ranges or {})
        self.parts: dict[str, Function] = {}
        self.limits: dict[str, float] = {}  # These hooks are declared never to give more.
        self.decay = 0.0  # The bound of the `positions` hook falls with this power of the distance.
        self.parameters: dict[str, Any] = {}
        self.parameter_names: dict[str, list[str]] = {}
        self.fixed = False  # Nothing that the functions of a fixed model refer to can change.
        self.__doc__ = weight.__doc__
        self._add("weight", weight)

    def _add(self, part: str, function: Function) -> Function:
        plain = getattr(function, "py_func", function)
        if not inspect.isfunction(plain):
            raise UserError(f"a model is a name or a plain Python function, not {function!r}")
        # A parameter that is a Python keyword, as lambda is, has an underscore in the code only.
        names, fixed = [name.removesuffix("_") for name in inspect.signature(plain).parameters], ARGUMENTS[part]
        defaults = {name.removesuffix("_"): value for name, value in defaults_of(plain).items()}
        defaults = {name: value for name, value in defaults.items() if name in names[len(fixed) :]}
        self.parameters = defaults | self.parameters
        if len(names) < len(fixed) or not self.parameters.keys() >= set(names[len(fixed) :]):
            raise UserError(f"{plain.__name__} must take ({', '.join(fixed)}), and then parameters that have defaults")
        for name, value in defaults.items():
            if not isinstance(value, int | float):
                raise UserError(f"{plain.__name__}: the parameter {name} must be a number, not {value!r}")
        self.parts[part], self.parameter_names[part] = plain, names[len(fixed) :]
        self.fixed = False  # A copy of a built-in model is the user's own once it has a part of theirs.
        return function

    def bound(self, function: Function) -> Function:
        """`f(tf, doc, term, collection)` is monotone and never below the weight. The screen uses it."""
        return self._add("bound", function)

    def bound_factor(self, function: Function) -> Function:
        """`f(doc, collection)` multiplies the bound. It may read any statistic of the document, as `bound` may not."""
        return self._add("bound_factor", function)

    def addend(self, function: Function) -> Function:
        """`f(doc, collection)` is added once for each unit of query weight, as in Dirichlet smoothing."""
        return self._add("addend", function)

    def norm(self, function: Function) -> Function:
        """`f(doc, collection)` divides the document's sum. The cosine norm is `doc.vector_length`."""
        return self._add("norm", function)

    def field_frequency(self, function: Function) -> Function:
        """`f(tf, field, doc, collection)` is what a term's count in one field adds to its tf, as in BM25F."""
        return self._add("field_frequency", function)

    def prior(self, function: Function) -> Function:
        """`f(doc, collection)` is added once to the score of each document that matches."""
        return self._add("prior", function)

    def occurrence(self, function: Function | None = None, /, *, bound: float | None = None) -> Function:
        """`f(place, doc)` is what one occurrence adds to its term's tf. It is zero or more, and at most `bound`."""
        return self._add_bounded("occurrence", function, bound)

    def positions(
        self, function: Function | None = None, /, *, bound: float | Function | None = None, decay: float = 0
    ) -> Function:
        """`f(matches, doc, collection)` is added once, and sees all the query's words in the document.

        `bound` is the most that it gives. It may instead be a monotone function of (tf, weight, doc, term, collection),
        whose sum over the words in the document is the most. `weight` is the word's weight in the query.
        With a `decay` p, an occurrence adds only (l ** -p + r ** -p) / 2 to that function's tf, where l and r are its
        distances to the matches before and after it.
        """
        if function is None:
            return partial(self.positions, bound=bound, decay=decay)
        if not (isinstance(decay, int | float) and 0 <= decay <= 8) or (decay and not callable(bound)):
            raise UserError("the decay of the positions hook is a power from 0 to 8, for a bound that is a function")
        self._add_bounded("positions", function, bound)
        self.decay = float(decay)
        return function

    def _add_bounded(self, part: str, function: Function | None, bound: Any) -> Function:
        if function is None:
            return partial(self._add_bounded, part, bound=bound)
        self._add(part, function)
        self.limits = {other: limit for other, limit in self.limits.items() if other != part}
        self.parts.pop(f"{part}_bound", None)
        if callable(bound) and part == "positions":
            self._add("positions_bound", bound)
        elif isinstance(bound, int | float) and math.isfinite(bound):
            self.limits[part] = float(bound)
        elif bound is not None:
            raise UserError(f"the bound of the {part} hook must be a number{' or a function' * (part == 'positions')}")
        return function

    def query_weights(self, function: Function) -> Function:
        """`f(counts, terms, collection)` gives the weights of a query's terms. It runs as plain Python."""
        return self._add("query_weights", function)

    def query_terms(self, function: Function) -> Function:
        """`f(words, pairs)` makes {node: count} of {word: count} and the adjacent pairs. It runs as plain Python."""
        return self._add("query_terms", function)

    def using(self, **values: Any) -> "Weighting":
        """Return a copy of this model with other values for some parameters."""
        changed = copy.copy(self)
        changed.parts, changed.parameter_names = dict(self.parts), dict(self.parameter_names)
        changed.parameters = self.parameters | convert_values(values, self.parameters, self.name)
        for name, (low, high) in self.ranges.items():
            if not low <= changed.parameters[name] <= high:
                allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
                raise UserError(f"{self.name}: {name} must be {allowed}, not {changed.parameters[name]:g}")
        return changed

    def values_for(self, part: str) -> dict[str, float]:
        return {name: self.parameters[name] for name in self.parameter_names[part]}

    def with_parameters(self, part: str) -> Function:
        """Return the part as a function of its fixed arguments alone."""
        function = self.parts[part]
        names = function.__code__.co_varnames[len(ARGUMENTS[part]) :]
        return partial(function, **dict(zip(names, self.values_for(part).values(), strict=False)))

    def call(self, part: str, *arguments: Any) -> Any:
        return self.with_parameters(part)(*arguments)

    def rewrite_terms(self, query: Query) -> dict[Node, float]:
        with explain_errors(file_of(self.parts["query_terms"])):
            terms = self.call("query_terms", dict(query.terms), query.pairs)
            if not isinstance(terms, Mapping) or not all(isinstance(node, str | Operator) for node in terms):
                raise UserError("query_terms must return {word or query node: count}")
            return {node: float(count) for node, count in terms.items()}

    def __call__(self, *arguments: Any, **values: Any) -> Any:
        """Return the weight, computed in plain Python. With parameters alone, do as `using` does."""
        return self.using(**values).call("weight", *arguments) if arguments else self.using(**values)

    def __copy__(self) -> "Weighting":
        copied = object.__new__(Weighting)
        vars(copied).update(vars(self))
        return copied

    def __reduce__(self) -> tuple[Any, ...]:
        """Its functions travel by value. Their names belong to the model, or to a file that is not imported."""
        return _from_pickle, (pickle_with_code(vars(self)),)

    def __str__(self) -> str:
        return str(Method(self.name, self.parameters, self.file))

    def __repr__(self) -> str:
        return f"<Weighting {self}>"


def _from_pickle(attributes: bytes) -> Weighting:
    model = object.__new__(Weighting)
    vars(model).update(pickle.loads(attributes))
    return model


@overload
def weighting(function: Function, /) -> Weighting: ...
@overload
def weighting(*, monotone: bool = False, ranges: Ranges | None = None) -> Callable[[Function], Weighting]: ...
@checks_keywords
def weighting(function: Function | None = None, /, *, monotone: bool = False, ranges: Ranges | None = None) -> Any:
    """Make `f(tf, doc, term, collection, parameter=default, ...)` a model.

    `monotone=True` declares that the weight never falls as tf grows, nor rises as `doc.length` grows. The engine may
    then skip documents that cannot reach the top k; the run is the same. `ranges` gives parameters' least and
    greatest values.

    >>> @testbed.weighting
    ... def pivoted(tf, doc, term, collection, slope=0.2):
    ...     norm = 1 - slope + slope * doc.length / collection.mean_length
    ...     return math.log1p(tf) / norm * math.log((collection.size + 1) / term.df)
    """
    return Weighting(function) if function else lambda function: Weighting(function, monotone, ranges)
