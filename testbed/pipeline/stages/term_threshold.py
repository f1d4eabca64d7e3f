"""TermThreshold applies --threshold to the topic's own terms, before feedback replaces their counts by weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from testbed.pipeline.option import INDEX, NUMBER, REQUIRED, option
from testbed.pipeline.stage import Stage, Step
from testbed.pipeline.stages.retrieve import Retrieve

if TYPE_CHECKING:
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class TermThreshold(Stage):
    """Drop the query terms whose count times idf is below the threshold. The pipeline puts this before Feedback."""

    threshold: float = option(REQUIRED, NUMBER, setting="threshold")
    idf_from: Any = option(None, INDEX, setting="idf_from")

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.query_pruning import drop_common_terms

        corpus, other = context.corpus, Retrieve(idf_from=self.idf_from).scoring(context).statistics
        return Step(
            lambda batch: batch.with_queries(drop_common_terms(corpus, batch.queries, self.threshold, other)),
            phase="analyse",
        )
