"""Users write stages that see one topic at a time, and functions that built-in stages call."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.errors import UserError
from testbed.methods import convert_values, defaults_of, parse_method
from testbed.pipeline.option import whole_number
from testbed.pipeline.stage import USUAL_DEPTH, Stage, Step
from testbed.user_code import load_once

if TYPE_CHECKING:
    from testbed.pipeline.context import Context
    from testbed.pipeline.views import Candidates, QueryView


@dataclass(frozen=True)
class QueryStage(Stage):
    """Derive a frozen dataclass from this to change queries. Its fields are its options.

    >>> @dataclass(frozen=True)
    ... class Rarest(QueryStage):
    ...     count: int = 3
    ...     def rewrite(self, query):
    ...         return {term: query.terms[term] for term in sorted(query.terms, key=query.df().get)[: self.count]}
    """

    def rewrite(self, query: "QueryView") -> Mapping[str, float]:
        """Return the new query as {term: weight}."""
        raise UserError(f"{type(self).__name__} needs a method rewrite(self, query)")

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.pipeline.user_functions import rewrite_by_function

        return Step(
            lambda batch: batch.with_queries(rewrite_by_function(context, batch, self.rewrite)), phase="analyse"
        )


@dataclass(frozen=True)
class RankingStage(Stage):
    """Derive a frozen dataclass from this to change results. It sees at least 1,000, or its own field `depth`.

    >>> @dataclass(frozen=True)
    ... class Long(RankingStage):
    ...     letters: int = 200
    ...     def rerank(self, query, candidates):
    ...         rows = zip(candidates.docnos, candidates.scores, candidates.texts)
    ...         return {docno: score for docno, score, text in rows if len(text) >= self.letters}
    """

    ranks_documents: ClassVar[bool] = True

    @property
    def uses_pairs(self) -> bool:
        return True  # It may ask for the scores of any model.

    @property
    def uses_vectors(self) -> bool:
        return True

    def rerank(self, query: "QueryView", candidates: "Candidates") -> Any:
        """Return a score for each candidate, or {docno: score} for any documents of the index."""
        raise UserError(f"{type(self).__name__} needs a method rerank(self, query, candidates)")

    def depth_needed(self, depth: int) -> int:
        return max(depth, read_count(getattr(self, "depth", USUAL_DEPTH), f"{type(self).__name__}: depth"))

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.filters import cut
        from testbed.pipeline.user_functions import rank_by_function

        seen = self.depth_needed(depth)

        def apply(batch: Any) -> Any:
            ranking = rank_by_function(context, batch.with_ranking(cut(batch.ranking, seen)), self.rerank)
            return batch.with_ranking(ranking, False)

        return Step(apply, phase="rescore")


def read_count(given: Any, name: str, least: int = 1) -> int:
    count = int(given) if isinstance(given, str) and given.isdecimal() else given
    if not whole_number(least).accepts(count):
        raise UserError(f"{name} must be a whole number from {least} up, not {given!r:.60}")
    return int(count)


def find_function(method: Any, option: str) -> tuple[Any, dict[str, Any]]:
    """Return the user's function that a method is or names, or None if it is built in, and the values that it gives."""
    function, values = method if callable(method) else None, dict[str, Any]()
    if isinstance(method, str) and ("=" in method or ".py" in method):
        name, values, file = parse_method(method, option)
        function = file and load_once(file, name)
    if isinstance(function, type) and issubclass(function, Stage):
        raise UserError(f"{option} takes a function, and {function.__name__} is a stage; give it with --stage")
    return function, dict(values)


def bind_function(
    function: Callable[..., Any], values: dict[str, Any], count: str, usual: int, least: int = 1
) -> tuple[partial[Any], int]:
    """Give a user's function its parameters. `count` names one that the stage reads, whether or not it has that."""
    if isinstance(function, partial) and count in function.keywords:
        function = partial(function)  # This is a copy.
        values = {count: function.keywords.pop(count)} | values
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    defaults = {count: usual} | (own := {} if inspect.isbuiltin(function) else defaults_of(function))
    values = convert_values(values, defaults, name)
    number = read_count(values.pop(count, defaults[count]), f"{name}: {count}", least)
    return partial(function, **values, **{count: number} if count in own else {}), number
