"""Dense makes a ranking from the topics' dense vectors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from testbed.pipeline.option import SWITCH, option
from testbed.pipeline.stage import EVERY, Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class Dense(Stage):
    """Rank the collection by the exact product of each topic's vector and each document's.

    A query's terms have no part in this, but its restriction to some documents has.
    """

    ranks_documents: ClassVar[bool] = True

    dense: bool = option(True, SWITCH, "Rank by the vectors that `testbed embed` made, instead of a model.")

    @property
    def needs_ranking(self) -> bool:
        return False

    @property
    def uses_vectors(self) -> bool:
        return True

    def depth_needed(self, depth: int) -> int:
        return 0

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.engine.batch import split_queries
        from testbed.engine.match.terms import MatchedTerms
        from testbed.engine.ranking import concatenate
        from testbed.pipeline.dense import query_vectors
        from testbed.pipeline.search_costs import most_results, search_costs
        from testbed.query.tree import Query

        corpus, index = context.corpus, context.snapshot.dense
        search = index.searcher(context.where)

        def apply(batch: "TopicBatch") -> "TopicBatch":
            vectors, rankings, start = query_vectors(context, batch), [], 0
            batch.stopwatch.lap("encode")
            k = depth if depth < EVERY else most_results(corpus, batch.queries, depth)
            for some in split_queries(corpus, [Query({}, (), query.select) for query in batch.queries], k):
                selections = {}
                if any(query.select is not None for query in some):
                    matched = MatchedTerms(corpus, some, False)
                    selections = {query: matched.list_selected(query) for query in matched.selections}
                rankings.append(search(vectors[start : (start := start + len(some))], k, selections))
            return batch.with_ranking(concatenate(rankings), False)

        return Step(apply, lambda batch: search_costs(corpus, batch.queries, depth), "score")
