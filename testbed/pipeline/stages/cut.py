"""Cut keeps the best results."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from testbed.pipeline.option import option, whole_number
from testbed.pipeline.stage import USUAL_DEPTH, Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class Cut(Stage):
    """Keep each topic's best k results. The stages before it find no more than that needs."""

    ranks_documents: ClassVar[bool] = True

    k: int = option(
        USUAL_DEPTH, whole_number(1), "How many results each topic gets.  [default: 1000; with --rerank, all]"
    )

    def depth_needed(self, depth: int) -> int:
        return min(depth, self.k)

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.filters import cut

        def apply(batch: "TopicBatch") -> "TopicBatch":
            return batch if len(batch.ranking.scores) <= self.k else batch.with_ranking(cut(batch.ranking, self.k))

        return Step(apply)
