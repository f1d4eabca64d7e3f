"""Blend joins a dense search to the ranking so far."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from testbed.pipeline.option import SWITCH, number, option
from testbed.pipeline.stage import Stage, Step, prepare_steps
from testbed.pipeline.stages.dense import Dense
from testbed.pipeline.stages.exclude import Exclude

if TYPE_CHECKING:
    from testbed.engine.ranking import Ranking
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class Blend(Stage):
    """Add the standardised scores of a dense search to those of the ranking. Then do so again, with dense feedback.

    A document outside the model's top 1,000 gets nothing from the model, but its dense score is always exact. The
    topic's vector gains `feedback` times a difference: the mean of the top ten results' vectors, weighted by 1 / rank,
    less the mean of the next 90. A blend that comes before pseudo feedback does no dense feedback.
    """

    ranks_documents: ClassVar[bool] = True

    blend: bool = option(True, SWITCH, "Add the scores of a dense search to the model's.")
    weight: float = option(
        0.5,
        number(0, 1, "a share from 0 to 1"),
        "The dense scores' share of the blend.  [default: 0.5]",
        "W",
        setting="blend_weight",
    )
    feedback: float = option(
        1.0,
        number(0, 1000, "a weight from 0 to 1,000"),
        "The weight of dense feedback in the blend.  [default: 1]",
        "W",
        setting="blend_feedback",
    )

    @property
    def uses_vectors(self) -> bool:
        return True

    @property
    def is_on(self) -> bool:
        """With no dense share, all that the model did not rank high would tie, and k would decide which are seen."""
        return self.blend and self.weight > 0

    def depth_needed(self, depth: int) -> int:
        from testbed.learning.blending import POOL

        return max(depth, POOL)

    def for_feedback(self) -> "Blend":
        return replace(self, feedback=0)

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.blending import BACKGROUND, blend, move_vectors
        from testbed.learning.filters import cut
        from testbed.pipeline.batch import flow_whole
        from testbed.pipeline.dense import query_vectors, with_vectors
        from testbed.pipeline.search_costs import search_costs

        if not self.is_on:
            return Step(lambda batch: batch.with_ranking(cut(batch.ranking, depth)))
        index, deepest = context.snapshot.dense, self.depth_needed(depth)
        search = prepare_steps([Dense(), *[Exclude()] * bool(context.options.exclude_self)], context, deepest)

        def search_and_blend(batch: "TopicBatch") -> "Ranking":
            dense = flow_whole(search, batch).ranking
            return blend(index, batch.ranking, dense, query_vectors(context, batch), self.weight)

        def apply(batch: "TopicBatch") -> "TopicBatch":
            ranking = search_and_blend(batch := with_vectors(context, batch))
            if self.feedback:
                moved = move_vectors(index, ranking, query_vectors(context, batch), self.feedback)
                ranking = search_and_blend(batch._replace(vectors=moved))
            return batch.with_ranking(cut(ranking, depth), False)

        def costs(batch: "TopicBatch") -> list[int]:
            """Both searches' results are held with their union, and six numbers of a vector count as one result."""
            found = search_costs(context.corpus, batch.queries, deepest)
            found = found if isinstance(found, list) else [found] * len(batch.topics)
            return [4 * count + BACKGROUND * index.embedding.dimensions // 6 for count in found]

        return Step(apply, costs, "blend")
