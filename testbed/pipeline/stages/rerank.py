"""Rerank restricts queries to the documents of another run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from testbed.pipeline.option import DATA, REQUIRED, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class Rerank(Stage):
    """Make each query rank the documents that a run has for its topic, and no others."""

    run: Any = option(REQUIRED, DATA, "Rank only the documents of this run.", "RUN", setting="rerank")

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.pipeline.batch import LISTED_PER_RESULT, QUERY_COST
        from testbed.reader.run_documents import RunDocuments

        listed = RunDocuments(context.corpus, context.topics(), self.run, context.options.decoding)
        return Step(
            lambda batch: batch.with_queries(listed.restrict(batch.topics, batch.queries)),
            lambda batch: [QUERY_COST + listed.count(topic) // LISTED_PER_RESULT for topic in batch.topics],
            "analyse",
        )
