"""Users derive their own stages from these classes, whose methods see one topic at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.errors import UserError
from testbed.pipeline.function_options import read_count
from testbed.pipeline.stage import USUAL_DEPTH, Stage, Step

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
